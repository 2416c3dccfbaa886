"""Lists of stop words as people write them: with comments, contractions and phrases."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import regex

from narrows.errors import InputError
from narrows.io.words.languages import HAN_OR_KANA, is_one_han
from narrows.wording import counted

# Snowball's lists start a comment with |, and Solr's with #. A #hashtag or c# is an entry.
_COMMENT = re.compile(r"^(?:\||#+(?:\s|$)).*|\s[|#].*")
_CURLY = "\N{RIGHT SINGLE QUOTATION MARK}"
_CONTRACTION = regex.compile(rf"\b\w++(?:['{_CURLY}]\w++)++")
_BETWEEN_ENTRIES = re.compile(r"[,;\t\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")
_AROUND_ENTRY = " \"'[]"
_SPACED_LETTER = rf"[\w--[{HAN_OR_KANA}]]"
_WORD_EDGE = f"(?:(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER}))"
LONGEST_PHRASE = 5  # words. A longer line may as well be a list with spaces between its entries.
_ENGLISH_DIGEST = "40e0a284c5b9a220efffd18d4d739fbd3270091d6ce2c75b6effe289d3be5487"


def english_stop_words() -> frozenset[str]:
    """Return scikit-learn's list of English stop words.

    Importing scikit-learn takes as long as a whole small sweep. So the list is cached as the
    kernels are, and the copy is used only if it has the list's known SHA-256.
    """
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).with_name("__pycache__"))
    copy = folder / "narrows-english-stop-words.txt"
    with suppress(OSError):
        if hashlib.sha256(content := copy.read_bytes()).hexdigest() == _ENGLISH_DIGEST:
            return frozenset(content.decode().split())
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        copy.write_bytes("\n".join(sorted(ENGLISH_STOP_WORDS)).encode())
    return frozenset(ENGLISH_STOP_WORDS)


class StopList(NamedTuple):
    """The entries of a list of stop words, in lower case, with notes for the user."""

    entries: frozenset[str]
    contractions: frozenset[str]  # the entries with an apostrophe inside, which is made straight
    phrases: frozenset[str]  # the other entries that are cut into tokens, such as new york
    notes: list[str]


def _entries_of(line: str) -> list[str]:
    """Return the entries of a line, which may have commas between them and quotes around them."""
    entries = [entry.strip(_AROUND_ENTRY) for entry in _BETWEEN_ENTRIES.split(line)]
    for entry in entries:
        if len(entry.split()) > LONGEST_PHRASE:
            raise InputError(
                f"`stop_words` has the entry {entry[:60]!r}, which may be one phrase or many "
                f"words. Give one word a line, or a phrase of at most {LONGEST_PHRASE} words."
            )
    return [*filter(None, entries)]


def parse_stop_list(
    lines: Iterable[str], split: Callable[[str], list[str]], has_phrases: bool
) -> StopList:
    """Remove the comments from the lines of a list, and report the entries that cannot match.

    The lines are in lower case, and `split` returns the tokens of a text in lower case. Without
    `has_phrases`, as in the first `word_rules`, a line is one entry and matches only one token.
    """

    def is_token(entry: str) -> bool:
        return entry in split(entry) or entry in split(entry.title())

    comments = 0
    entries: set[str] = set()
    for line in map(str.strip, lines):
        if _COMMENT.search(line) and not is_token(line):
            comments += 1
            line = _COMMENT.sub("", line).strip()
        if has_phrases and len(line) > 1 and not is_token(line):
            entries.update(_entries_of(line) or [line])
        elif line:
            entries.add(line)

    def has_counted_part(entry: str) -> bool:
        return any(len(part) > 1 or is_one_han(part) for part in {*split(entry)} - entries)

    contractions = set(filter(_CONTRACTION.fullmatch, entries))
    unmatched = {
        entry for entry in entries - contractions if len(entry) > 1 and not is_token(entry)
    }
    phrases = frozenset(filter(has_counted_part, unmatched) if has_phrases else ())
    unused = unmatched - phrases
    notes = []
    if comments:
        notes.append(f"Skipped {counted(comments, 'comment')} in `stop_words`.")
    if unused:
        number = counted(len(unused), "entry", "entries")
        notes.append(f"{number} of `stop_words` can match no token, such as {min(unused)[:60]!r}.")
    straight = frozenset(word.replace(_CURLY, "'") for word in contractions)
    return StopList(frozenset(entries), straight, phrases, notes)


def phrase_pattern(phrases: Iterable[str]) -> regex.Pattern[str]:
    """Return a pattern for any of some phrases as whole words, which prefers the longest."""
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    choices = (r"\s++".join(map(regex.escape, phrase.split())) for phrase in longest_first)
    return regex.compile(f"(?iV1){_WORD_EDGE}(?:{'|'.join(choices)}){_WORD_EDGE}")


def without_contractions(text: str, contractions: frozenset[str]) -> str:
    """Remove whole stop words such as won't, which a tokeniser would cut into other words."""
    if "'" not in text and _CURLY not in text:
        return text

    def replacement(match: regex.Match[str]) -> str:
        return " " if match[0].lower().replace(_CURLY, "'") in contractions else str(match[0])

    return str(_CONTRACTION.sub(replacement, text))

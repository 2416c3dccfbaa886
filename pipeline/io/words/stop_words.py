"""Lists of stop words as people write them: with comments, contractions and stray entries."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import regex

from narrows.wording import counted

# Snowball's lists start a comment with |, and Solr's with #. A #hashtag or c# is an entry.
_COMMENT = re.compile(r"^(?:\||#+(?:\s|$)).*|\s[|#].*")
_CURLY = "\N{RIGHT SINGLE QUOTATION MARK}"
_CONTRACTION = regex.compile(rf"\b\w++(?:['{_CURLY}]\w++)++")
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
    notes: list[str]


def parse_stop_list(lines: Iterable[str], split: Callable[[str], list[str]]) -> StopList:
    """Remove the comments from the lines of a list, and report the entries that cannot match.

    The lines are in lower case, and `split` returns the tokens of a text in lower case.
    """

    def is_token(entry: str) -> bool:
        return entry in split(entry) or entry in split(entry.title())

    comments, entries, notes = 0, set(), []
    for line in map(str.strip, lines):
        if _COMMENT.search(line) and not is_token(line):
            comments += 1
            line = _COMMENT.sub("", line).strip()
        if line:
            entries.add(line)
    if comments:
        notes.append(f"Skipped {counted(comments, 'comment')} in `stop_words`.")
    contractions = set(filter(_CONTRACTION.fullmatch, entries))
    unused = sorted(e for e in entries - contractions if len(e) > 1 and not is_token(e))
    in_parts = [e for e in unused if any(len(p) > 1 and p not in entries for p in split(e))]
    unmatched = f"{counted(len(unused), 'entry', 'entries')} of `stop_words` can match no token"
    if in_parts:
        notes.append(
            f"Warning: {unmatched}. For example, {in_parts[0][:60]!r} is split into "
            f"{split(in_parts[0])[:5]}, and such parts are still counted. Give one word a line, "
            "or a `token_pattern` that keeps the entries whole."
        )
    elif unused:
        notes.append(f"{unmatched}, such as {unused[0][:60]!r}.")
    straight = frozenset(word.replace(_CURLY, "'") for word in contractions)
    return StopList(frozenset(entries), straight, notes)


def without_contractions(text: str, contractions: frozenset[str]) -> str:
    """Remove whole stop words such as won't, which a tokeniser would cut into other words."""
    if "'" not in text and _CURLY not in text:
        return text

    def replacement(match: regex.Match[str]) -> str:
        return " " if match[0].lower().replace(_CURLY, "'") in contractions else str(match[0])

    return str(_CONTRACTION.sub(replacement, text))

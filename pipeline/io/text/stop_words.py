"""Lists of stop words as people write them: with comments, contractions and stray entries."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import regex

from narrows.wording import counted

# Snowball's lists start a comment with |, and Solr's with #. A #hashtag or c# is an entry.
_COMMENT = re.compile(r"^(?:\||#+(?:\s|$)).*|\s[|#].*")
_CURLY = "\N{RIGHT SINGLE QUOTATION MARK}"
_CONTRACTION = regex.compile(rf"\b\w++(?:['{_CURLY}]\w++)++")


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

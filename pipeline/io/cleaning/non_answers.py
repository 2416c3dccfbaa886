"""Recognising the texts that say nothing, such as "n/a" and "No, nothing to add"."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

_APOSTROPHE = re.compile("['\N{RIGHT SINGLE QUOTATION MARK}]")
_WORD = re.compile(r"[^\W_]+")


def _words(text: str) -> list[str]:
    return _WORD.findall(_APOSTROPHE.sub("", unicodedata.normalize("NFC", text).lower()))


class NonAnswers:
    """The phrases that say nothing in a language. A text of only those is a non-answer."""

    def __init__(
        self, language: str | None, keep_words: frozenset[str], own: Sequence[str]
    ) -> None:
        lists = tomllib.loads(files(__package__).joinpath("non_answers.toml").read_text("utf-8"))
        entries = f"{lists['english']},{lists.get(language or '', '')}".split(",")
        entries = [entry for entry in entries if keep_words.isdisjoint(_words(entry))]
        entries += own
        phrases = {" ".join(words) for words in map(_words, entries) if words}
        self.spellings = [*entries, *phrases]  # with and without apostrophes
        one = "|".join(sorted(map(re.escape, phrases), key=len, reverse=True))
        self._pattern = re.compile(rf"(?:(?>(?:{one}) ))*+")

    def __contains__(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(" ".join([*_words(text), ""])))


@cache
def non_answers(
    language: str | None, keep_words: frozenset[str], own: tuple[str, ...]
) -> NonAnswers:
    return NonAnswers(language, keep_words, own)

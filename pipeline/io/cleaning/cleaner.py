"""Cleaning texts in two steps: by fixed rules, and then by a corpus's own boilerplate."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from narrows.io.cleaning import mail
from narrows.io.cleaning.boilerplate import boilerplate_words
from narrows.io.cleaning.markup import HtmlReader, without_addresses
from narrows.io.cleaning.non_answers import non_answers
from narrows.io.cleaning.passages import HashedTexts, is_among
from narrows.kernels.arrays import Hashes, Mask

MARKUP, ADDRESS, HEADER, QUOTE = "markup", "address", "mail header", "quoted reply"
SIGNATURE, BOILERPLATE, NON_ANSWER = "signature", "boilerplate", "non-answer"
KINDS = BOILERPLATE, SIGNATURE, NON_ANSWER, MARKUP, ADDRESS, HEADER, QUOTE

_SIGN_OF_MESS = re.compile(r"[\n<&@/\x1b]|www\.")
_ATTACHED = re.compile(r"\S{0,8}")  # the punctuation that goes with a word


class Excerpt(NamedTuple):
    """Something that was taken out of a text."""

    row: int
    kind: str
    text: str  # It is empty for markup.


class Cleaned(NamedTuple):
    texts: list[str]
    hashed: HashedTexts  # their words


def _without_mail(text: str, removed: dict[str, list[str]]) -> str:
    text = text.replace("\r\n", "\n")
    subject = ""
    if ":" in text:
        subject, text = mail.without_headers(text, removed[HEADER], removed[QUOTE])
    if ":\n" in text or ": \n" in text or ">" in text:
        text = mail.without_quotes(text, removed[QUOTE])
    return subject + mail.without_signature(text, removed[SIGNATURE])


def tidied(texts: Sequence[str], removals: list[Excerpt]) -> list[str]:
    """Return texts without their markup, addresses and parts of mails, which go into `removals`."""
    reader = HtmlReader()
    tidy = [unicodedata.normalize("NFC", text) for text in texts]
    removed: dict[str, list[str]] = {kind: [] for kind in (HEADER, QUOTE, SIGNATURE, ADDRESS)}
    for row, written in enumerate(tidy):
        if not _SIGN_OF_MESS.search(written):
            continue
        text = reader.plain(written, removed[QUOTE])
        if text != written:
            removals.append(Excerpt(row, MARKUP, ""))
        if "\n" in text:
            text = _without_mail(text, removed)
        tidy[row] = without_addresses(text, removed[ADDRESS]).strip()
        for kind, pieces in removed.items():
            if pieces:
                removals += [Excerpt(row, kind, piece) for piece in pieces]
                pieces.clear()
    return tidy


def _cuts(hashed: HashedTexts, is_removed: Mask) -> Iterator[tuple[int, ...]]:
    """Yield each run's text, its start and stop, and the ends of the words around it, or -1."""
    first, stop = hashed.runs(is_removed)
    rows = hashed.text_of_word[first]
    starts, stops = hashed.words.starts, hashed.words.stops
    before = np.where(first > hashed.cuts[rows], stops[first - 1], -1)
    after = np.where(stop < hashed.cuts[rows + 1], starts.take(stop, mode="clip"), -1)
    columns = rows, starts[first], stops[stop - 1], before, after
    return zip(*(column.tolist() for column in columns), strict=True)


def _without_runs(
    texts: Sequence[str], hashed: HashedTexts, is_removed: Mask, removals: list[Excerpt]
) -> list[str]:
    """Return texts without the marked words and their punctuation."""
    kept: dict[int, list[str]] = {}
    done: dict[int, int] = {}
    for row, start, stop, before, after in _cuts(hashed, is_removed):
        text = texts[row]
        removals.append(Excerpt(row, BOILERPLATE, text[start:stop]))
        pieces = kept.setdefault(row, [])
        if before >= 0 and (attached := _ATTACHED.match(text, before, start)):
            pieces.append(text[done.get(row, 0) : attached.end()])
        done[row] = len(text) if after < 0 else after
    shorter = list(texts)
    for row, pieces in kept.items():
        shorter[row] = "\n".join([*pieces, texts[row][done[row] :]]).strip()
    return shorter


class Cleaner(NamedTuple):
    """The rules by which the texts of one corpus are cleaned."""

    boilerplate: Hashes
    language: str | None
    keep_words: frozenset[str]
    missing: Sequence[str] | None  # the user's own non-answers. If there are none, no text is one.

    @classmethod
    def stored(cls, settings: Mapping[str, Any], boilerplate: Hashes) -> "Cleaner":
        """Return the cleaner for a data set, given the settings of its tokeniser."""
        keep_words = frozenset(word.lower() for word in settings["keep_words"])
        return cls(boilerplate, settings["language"], keep_words, settings["missing_text"])

    def _non_answers(self, texts: Sequence[str], hashed: HashedTexts) -> Mask:
        """Only the texts that have nothing but the words of non-answers are looked at."""
        is_non_answer = np.zeros(len(texts), bool)
        if self.missing is not None and len(self.missing) == 0:
            return is_non_answer
        phrases = non_answers(self.language, self.keep_words, tuple(self.missing or ()))
        known = np.unique(HashedTexts.of(phrases.spellings).words.hashes)
        other_words = hashed.count_by_text(~is_among(hashed.words.hashes, known))
        for row in np.flatnonzero(other_words == 0).tolist():
            is_non_answer[row] = texts[row] in phrases
        return is_non_answer

    def finish(self, tidy: Sequence[str], removals: list[Excerpt]) -> Cleaned:
        """Take the boilerplate out of texts that are `tidied`, and empty the non-answers."""
        hashed = HashedTexts.of(tidy)
        texts = list(tidy)
        is_boilerplate = boilerplate_words(hashed, self.boilerplate)
        if is_boilerplate.any():
            texts = _without_runs(tidy, hashed, is_boilerplate, removals)
            hashed = hashed.without(is_boilerplate)
        for row in np.flatnonzero(self._non_answers(texts, hashed)).tolist():
            if texts[row].strip():
                removals.append(Excerpt(row, NON_ANSWER, texts[row]))
            texts[row] = ""
        return Cleaned(texts, hashed)

    def clean(self, texts: Sequence[str], removals: list[Excerpt] | None = None) -> list[str]:
        removals = [] if removals is None else removals
        return self.finish(tidied(texts, removals), removals).texts

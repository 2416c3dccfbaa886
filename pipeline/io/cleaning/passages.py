"""Texts as arrays of hashed words, and the passages by which boilerplate is known.

A passage is a whole clause, any run of five words, or a short tail of a text that starts with a
capital. Letter case, punctuation, line breaks and the values of numbers make no difference to it.
"""

import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.kernels import passages as kernels
from narrows.kernels.arrays import Hashes, Ints, Mask
from narrows.kernels.passages import Passages, Words

_STOPS = ".,;!?()[]{}|*-\N{EN DASH}\N{EM DASH}\N{HORIZONTAL ELLIPSIS}\N{BULLET}\N{DEVANAGARI DANDA}"
_WIDE_STOPS = "\u3001\u3002\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f\u3010\u3011"
_UNSPACED_SCRIPTS = "CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR"
_FILTER_BITS = 18


def _role(character: str) -> int:
    if character in "\n\r\v\f\x85\u2028\u2029":
        return kernels.NEWLINE
    if character.isspace():
        return kernels.SPACE
    if character == ":":
        return kernels.COLON
    if character in _STOPS:
        return kernels.STOP
    if character in _WIDE_STOPS:
        return kernels.WIDE_STOP
    if character.isdecimal():
        return kernels.DIGIT
    if unicodedata.category(character)[0] not in "LMN":
        return kernels.OTHER
    if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return kernels.IDEOGRAPH
    return kernels.CAPITAL if character.isupper() else kernels.SMALL


def _character_table(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Return the role and the lower-case form of ASCII, and of the other characters that occur."""
    is_present = np.zeros(sys.maxunicode + 1, bool)
    is_present[:128] = True
    is_present[codes[codes >= 128]] = True
    table = np.zeros(len(is_present), np.uint32)
    for code in np.flatnonzero(is_present).tolist():
        table[code] = _role(chr(code)) << kernels.ROLE_SHIFT | ord(chr(code).lower()[0])
    return table


def is_among(hashes: Hashes, known: Hashes) -> Mask:
    """Mark the hashes that are among some sorted ones. Their low bits rule out most others."""
    low_bits = np.uint64(2**_FILTER_BITS - 1)
    is_taken = np.zeros(2**_FILTER_BITS, bool)
    is_taken[(known & low_bits).view(np.int64)] = True
    is_known = is_taken[(hashes & low_bits).view(np.int64)]
    likely = hashes[is_known]
    is_known[is_known.copy()] = known[np.searchsorted(known[:-1], likely)] == likely
    return np.asarray(is_known)


def only_passages(passages: Passages, chosen: Any) -> Passages:
    return Passages._make(values[chosen] for values in passages)


@dataclass(frozen=True)
class HashedTexts:
    """The words of some texts. Those of text i lie from `cuts[i]` to `cuts[i + 1]`."""

    words: Words
    cuts: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> "HashedTexts":
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
        ends = np.zeros(len(texts) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=ends[1:])
        kinds = np.uint64, np.int32, np.int32, np.uint8
        words = Words._make(np.empty(len(codes), kind) for kind in kinds)
        cuts = np.zeros_like(ends)
        kernels.hash_words(codes, ends, _character_table(codes), words, cuts)
        return cls(Words._make(values[: cuts[-1]] for values in words), cuts)

    def __len__(self) -> int:
        return len(self.cuts) - 1

    @cached_property
    def text_of_word(self) -> NDArray[np.int32]:
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.cuts))

    def flagged(self, flags: int) -> Mask:
        return np.asarray(self.words.flags & flags != 0)

    def count_by_text(self, is_counted: Mask) -> Ints:
        return np.bincount(self.text_of_word[is_counted], minlength=len(self))

    def without(self, is_removed: Mask) -> "HashedTexts":
        """Return the other words. Their places are still those in the whole texts."""
        cuts = self.cuts - np.append(0, np.cumsum(self.count_by_text(is_removed)))
        return HashedTexts(Words._make(values[~is_removed] for values in self.words), cuts)

    def passages(self) -> Passages:
        most = 2 * int(self.cuts[-1]) + len(kernels.TAILS) * len(self) + 1
        passages = Passages(np.empty(most, np.uint64), *np.empty((2, most), np.int32))
        return only_passages(
            passages, slice(kernels.list_passages(self.words, self.cuts, passages))
        )

    def highest(self, passages: Passages, values: Any) -> NDArray[np.int32]:
        """Return for each word the highest value of any of the passages that hold it, or else 0."""
        highest = np.zeros(self.cuts[-1], np.int32)
        values = np.full(len(passages.starts), values, np.int32)
        kernels.cover(passages.starts, passages.stops, values, highest)
        return highest

    def covered(self, passages: Passages) -> Mask:
        return self.highest(passages, 1) > 0

    def runs(self, is_marked: Mask, ends_at: int = 0) -> tuple[Ints, Ints]:
        """Return where each run of marked words starts and stops.

        A run ends with its text, and before a word that has one of the flags `ends_at`.
        """
        is_joined = np.zeros(len(is_marked) + 1, bool)  # whether a word follows on in a run
        is_joined[1:-1] = is_marked[1:] & is_marked[:-1] & ~self.flagged(ends_at)[1:]
        is_joined[self.cuts] = False
        starts = np.flatnonzero(is_marked & ~is_joined[:-1])
        stops = np.flatnonzero(is_marked & ~is_joined[1:]) + 1
        return starts, stops

    def marked(self, starts: Ints, stops: Ints) -> Mask:
        """Mark the words of some runs."""
        return self.covered(Passages(None, starts.astype(np.int32), stops.astype(np.int32)))

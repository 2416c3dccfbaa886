"""A table of some words with their frequencies and spellings, which jobs add up and divide."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.io.words.tokens import BatchCounts
from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.exchange import concatenated, members
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.strings import StringColumn

Strings = NDArray[np.object_]


def _numbered(strings: Strings) -> tuple[Strings, Ints]:
    """Return the distinct strings in order of first appearance, and each string's index there."""
    number: dict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(number.__getitem__, strings.tolist()), np.int64, len(strings))
    return np.array([*number], object), numbers


def _sums(numbers: Ints, values: Ints) -> Ints:
    return np.bincount(numbers, values).astype(np.int64)


def commonest(words: Strings, counts: Ints, most: int) -> Ints:
    """Return the indices of the `most` commonest words. A tie goes to the first in the alphabet."""
    if len(words) <= most:
        return np.arange(len(words))
    least = np.partition(counts, -most)[-most]
    above = np.flatnonzero(counts > least)
    tied = alphabetical(words, np.flatnonzero(counts == least))
    return np.append(above, tied[: most - len(above)])


def alphabetical(words: Strings, chosen: Ints) -> Ints:
    """Return some indices in the order of their words."""
    return np.array(sorted(chosen.tolist(), key=words.tolist().__getitem__), np.int64)


class WordCounts(NamedTuple):
    """Distinct words, which are stems if there is a language. Only then do they have spellings."""

    words: Strings
    totals: Ints
    document_frequency: Ints
    spellings: Strings  # the distinct ways in which they were written
    spelling_counts: Ints
    word_of_spelling: Ints

    @classmethod
    def of(cls, batch: BatchCounts) -> "WordCounts":
        kept = batch.spellings.kept if batch.spellings else {}
        word_of = batch.spellings.word_of if batch.spellings else {}
        return cls(
            np.array(batch.words, object),
            batch.totals.astype(np.int64),
            batch.document_frequency.astype(np.int64),
            np.array([*kept], object),
            np.fromiter(kept.values(), np.int64, len(kept)),
            np.fromiter(map(word_of.__getitem__, kept), np.int64, len(kept)),
        )

    def packed(self) -> Arrays:
        words = *StringColumn.pack(self.words), self.totals, self.document_frequency
        spellings = *StringColumn.pack(self.spellings), self.spelling_counts, self.word_of_spelling
        return [*words, *spellings]

    @classmethod
    def unpacked(cls, arrays: Arrays) -> "WordCounts":
        spellings = StringColumn.unpack(arrays[4:6])
        return cls(cls.words_in(arrays), arrays[2], arrays[3], spellings, arrays[6], arrays[7])

    @staticmethod
    def words_in(packed: Arrays) -> Strings:
        return StringColumn.unpack(packed[:2])

    def _part(self, words: Ints, spellings: Any) -> "WordCounts":
        """Return some ascending words, given all their spellings."""
        return WordCounts(
            self.words[words],
            self.totals[words],
            self.document_frequency[words],
            self.spellings[spellings],
            self.spelling_counts[spellings],
            np.searchsorted(words, self.word_of_spelling[spellings]),
        )

    def only(self, is_kept: NDArray[np.bool_]) -> "WordCounts":
        return self._part(np.flatnonzero(is_kept), is_kept[self.word_of_spelling])

    def dealt(self, buckets: int) -> Iterator["WordCounts"]:
        """Divide the words among some buckets, by a hash that is the same in every process."""
        if buckets == 1:
            return iter([self])
        checksums = map(zlib.crc32, map(str.encode, self.words.tolist()))
        bucket_of = np.fromiter(checksums, np.int64, len(self.words)) % buckets
        spellings = members(bucket_of[self.word_of_spelling], buckets)
        return map(self._part, members(bucket_of, buckets), spellings)

    def names(self) -> Strings:
        """Return the commonest spelling of each word. A tie goes to the first in the alphabet."""
        highest = np.zeros(len(self.words), np.int64)
        np.maximum.at(highest, self.word_of_spelling, self.spelling_counts)
        best = np.flatnonzero(self.spelling_counts == highest[self.word_of_spelling])
        names = self.words.copy()
        for spelling in alphabetical(self.spellings, best)[::-1].tolist():
            names[self.word_of_spelling[spelling]] = self.spellings[spelling]
        return names


def added_up(tables: Iterable[WordCounts]) -> WordCounts:
    """Return the sum of one or more tables."""
    shifted = []
    earlier_words = 0
    for table in tables:
        shifted.append(table._replace(word_of_spelling=table.word_of_spelling + earlier_words))
        earlier_words += len(table.words)
    if len(shifted) == 1:
        return shifted[0]
    every = WordCounts(*concatenated(map(list, shifted)))
    words, word_numbers = _numbered(every.words)
    spellings, spelling_numbers = _numbered(every.spellings)
    word_of_spelling = np.empty(len(spellings), np.int64)
    word_of_spelling[spelling_numbers] = word_numbers[every.word_of_spelling]
    return WordCounts(
        words,
        _sums(word_numbers, every.totals),
        _sums(word_numbers, every.document_frequency),
        spellings,
        _sums(spelling_numbers, every.spelling_counts),
        word_of_spelling,
    )

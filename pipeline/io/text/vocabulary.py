"""The words of a corpus: numbering them as they come, and choosing which to keep."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np

from narrows.io.options import TextOptions
from narrows.kernels.arrays import Ints, Labels
from narrows.wording import counted

MIN_COUNT = {"documents": 1, "words": 10}
_LONG_NUMBER = re.compile(r"\d{7}")


class Vocabulary:
    """The words of a corpus, indexed in order of first appearance, with their frequencies."""

    def __init__(self) -> None:
        self._number: dict[str, int] = defaultdict(count().__next__)
        self._sums = np.zeros((2, 1024), np.int64)  # each word's count and document frequency
        self.forms: dict[str, str] = {}  # the word that stands for each stem
        self.protected: list[str] = []  # No limit drops these.

    def _is_protected(self) -> Any:
        marks = np.zeros(len(self), bool)
        marks[[self._number[word] for word in self.protected if word in self._number]] = True
        return marks

    def __len__(self) -> int:
        return len(self._number)

    def add(self, words: list[str], totals: Ints, document_frequency: Ints) -> Labels:
        """Add the frequencies of some distinct words, and return the index of each."""
        numbers = np.fromiter(map(self._number.__getitem__, words), np.int32, len(words))
        if len(self) > self._sums.shape[1]:
            self._sums = np.pad(self._sums, ((0, 0), (0, len(self))))
        self._sums[:, numbers] += [totals, document_frequency]
        return numbers

    def subtract(self, words: Ints, totals: Ints, document_frequency: Ints) -> None:
        self._sums[:, words] -= [totals, document_frequency]

    def within_limits(self, options: TextOptions, documents: int, notes: list[str]) -> Ints:
        """Return the indices of the words within `min_count`, `min_df` and `max_df`.

        They are in the alphabetical order of the words. What is dropped is reported in `notes`.
        """
        totals, document_frequency = self._sums[:, : len(self)]
        limits = options.min_df, options.max_df
        fewest, most = (n if isinstance(n, int) else n * documents for n in limits)
        least = options.min_count or MIN_COUNT[options.rows]
        kept = totals > 0  # The others occur only in repeats.
        may_go = ~self._is_protected()
        for fails, reason in (
            (totals < least, f"with a count under {least:,} (`min_count`)"),
            (document_frequency < fewest, f"in fewer than {fewest:,g} documents (`min_df`)"),
            (document_frequency > most, f"in more than {most:,g} documents (`max_df`)"),
        ):
            if dropped := np.count_nonzero(kept & fails & may_go):
                notes.append(f"Left out {counted(dropped, 'word')} {reason}.")
            kept &= ~(fails & may_go)
        alphabetical = sorted(np.flatnonzero(kept).tolist(), key=list(self._number).__getitem__)
        return np.array(alphabetical, int)

    def shared(self, words: Ints, known: Collection[str], notes: list[str]) -> Ints:
        """Return some words without those that would give away a text that is not stored.

        Those are the words of a single row, and long numbers, unless the store has them already.
        """
        every = list(self._number)
        is_kept = self._sums[1, words] > 1
        is_kept &= np.array([not _LONG_NUMBER.search(every[j]) for j in words.tolist()], bool)
        is_kept |= np.array([every[j] in known for j in words.tolist()], bool)
        is_kept |= self._is_protected()[words]
        if dropped := np.count_nonzero(~is_kept):
            notes.append(
                f"No text is stored, so left out {counted(dropped, 'word')}: those of a single "
                "row, and long numbers."
            )
        return np.asarray(words[is_kept])

    def commonest(self, words: Ints, most: int, notes: list[str]) -> Ints:
        """Return the `most` most frequent of `words`, or all of them if `most` is 0.

        They keep their order, and a tie goes to the earlier word.
        """
        if not 0 < most < len(words):
            return words
        notes.append(
            f"Kept the {most:,} commonest of {len(words):,} words as columns (`max_features`)."
        )
        order = np.lexsort((-self._sums[0, words], ~self._is_protected()[words]))
        return words[np.sort(order[:most])]

    def names(self, words: Ints) -> list[str]:
        """Return the words that have the given indices."""
        every = list(self._number)
        return [self.forms.get(every[j], every[j]) for j in words.tolist()]

    def places(self, words: Ints) -> Ints:
        """Return the position in `words` of each word of the vocabulary, or -1 if it is absent."""
        places = np.full(len(self), -1)
        places[words] = np.arange(len(words))
        return places

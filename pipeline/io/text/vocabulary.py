"""The words of a corpus: numbering them as they come, and choosing which to keep."""

from collections import defaultdict
from itertools import count

import numpy as np

from narrows.io.options import TextOptions
from narrows.io.text.tokens import Counted
from narrows.kernels.arrays import Ints
from narrows.wording import counted

MIN_COUNT = {"documents": 1, "words": 10}


def english_stop_words() -> frozenset[str]:
    """Return scikit-learn's list of English stop words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # This is slow to import.

    return frozenset(ENGLISH_STOP_WORDS)


class Vocabulary:
    def __init__(self) -> None:
        self._number: dict[str, int] = defaultdict(count().__next__)
        self._sums = np.zeros((2, 1024), np.int64)  # each word's total, and its documents

    def __len__(self) -> int:
        return len(self._number)

    def add(self, batch: Counted) -> Ints:
        """Returns the number of each of the batch's words."""
        numbers = np.fromiter(map(self._number.__getitem__, batch.words), int, len(batch.words))
        if len(self) > self._sums.shape[1]:
            self._sums = np.pad(self._sums, ((0, 0), (0, len(self))))
        self._sums[:, numbers] += [batch.totals, batch.document_frequency]
        return numbers

    def within_limits(self, options: TextOptions, documents: int, notes: list[str]) -> Ints:
        """The words that are neither too rare nor too common, in alphabetical order."""
        totals, document_frequency = self._sums[:, : len(self)]
        fewest, most = (
            n if isinstance(n, int) else n * documents for n in (options.min_df, options.max_df)
        )
        least = options.min_count or MIN_COUNT[options.rows]
        kept = np.ones(len(self), bool)
        for fails, reason in (
            (totals < least, f"with a count under {least:,} (`min_count`)"),
            (document_frequency < fewest, f"in fewer than {fewest:,g} documents (`min_df`)"),
            (document_frequency > most, f"in more than {most:,g} documents (`max_df`)"),
        ):
            if dropped := np.count_nonzero(kept & fails):
                notes.append(f"Left out {counted(dropped, 'word')} {reason}.")
            kept &= ~fails
        return np.array(
            sorted(np.flatnonzero(kept).tolist(), key=list(self._number).__getitem__), int
        )

    def commonest(self, words: Ints, most: int, notes: list[str]) -> Ints:
        """`most` of them, or all if that is 0. Their order stays, and breaks ties."""
        if not 0 < most < len(words):
            return words
        notes.append(
            f"Kept the {most:,} commonest of {len(words):,} words as columns (`max_features`)."
        )
        return words[np.sort(np.argsort(-self._sums[0, words], kind="stable")[:most])]

    def names(self, words: Ints) -> list[str]:
        every = list(self._number)
        return [every[j] for j in words.tolist()]

    def places(self, words: Ints) -> Ints:
        """Where each word of the corpus is among these, or -1."""
        places = np.full(len(self), -1)
        places[words] = np.arange(len(words))
        return places

"""The words of a corpus: numbering them as they come, and choosing which to keep."""

import runpy
from collections import defaultdict
from importlib.metadata import distribution
from itertools import count
from pathlib import Path

import numpy as np

from narrows.io.options import TextOptions
from narrows.io.tokens import Counted
from narrows.kernels.arrays import Ints
from narrows.model.words import counted

MIN_COUNT = {"documents": 1, "words": 10}
_STOP_WORDS_FILE = "sklearn/feature_extraction/_stop_words.py"


def english_stop_words() -> frozenset[str]:
    """scikit-learn's list, from its own small file if that is there: the package takes a second."""
    file = Path(str(distribution("scikit-learn").locate_file(_STOP_WORDS_FILE)))
    if file.is_file():
        return frozenset(runpy.run_path(str(file))["ENGLISH_STOP_WORDS"])
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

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
        self._sums[:, numbers] += [batch.totals, batch.holders]
        return numbers

    def within_limits(self, options: TextOptions, documents: int, notes: list[str]) -> Ints:
        """The words that are neither too rare nor too common, in alphabetical order."""
        totals, holders = self._sums[:, : len(self)]
        fewest, most = (
            n if isinstance(n, int) else n * documents for n in (options.min_df, options.max_df)
        )
        least = options.min_count or MIN_COUNT[options.rows]
        kept = np.ones(len(self), bool)
        for fails, reason in (
            (totals < least, f"with a count under {least:,} (--min-count)"),
            (holders < fewest, f"in fewer than {fewest:,g} documents (--min-df)"),
            (holders > most, f"in more than {most:,g} documents (--max-df)"),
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
            f"Kept the {most:,} commonest of {len(words):,} words as columns (--max-features)."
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

"""The search of all rows, by BM25. Words are read as the store reads them, but none is too rare."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Float32Array, Mask

SATURATION, LENGTH_WEIGHT = 1.2, 0.75  # k1 and b
SHORTEST_STEM, LONGEST_ENDING = 5, 6  # letters
MOST_WORDS = 32  # of a query


def postings_of(counts: csr_array, words: Sequence[str]) -> pa.Table:
    """Return each of a block's words in order, with its rows and its weight in each."""
    lengths = counts.sum(axis=1)
    relative = lengths / max(lengths.mean(), 1e-9)
    order = sorted(range(len(words)), key=words.__getitem__)
    by_word = counts.tocsc()[:, order]
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative[by_word.indices])
    weights = by_word.data / (by_word.data + damping)
    starts = pa.array(by_word.indptr, pa.int32())
    return pa.table({
        "word": pa.array([words[column] for column in order], pa.string()),
        "rows": pa.ListArray.from_arrays(starts, by_word.indices.astype(np.int32)),
        "weights": pa.ListArray.from_arrays(starts, weights.astype(np.float32)),
    })  # fmt: skip


class Hits(NamedTuple):
    is_hit: Mask
    scores: Float32Array
    note: str


class Postings:
    """The tables of all the blocks, with the place of each block's first row, and then the end."""

    def __init__(self, tables: list[pa.Table], starts: list[int], tokeniser: Tokeniser) -> None:
        self._tables = tables
        self._starts = starts
        self._tokeniser = tokeniser

    def _weights(self, word: str, after: str) -> Float32Array:
        """Return each row's weight of the words that sort from one to before another."""
        weights = np.zeros(self._starts[-1], np.float32)
        for table, start in zip(self._tables, self._starts, strict=False):
            first, last = (bisect_left(table["word"], end, key=str) for end in (word, after))
            if last > first:
                found = table.slice(first, last - first).to_batches()[0]
                rows = found["rows"].flatten().to_numpy()
                weights[start + rows] = found["weights"].flatten().to_numpy()
        return weights

    def _weights_of(self, word: str) -> Float32Array:
        """An unknown word may be half typed. It then starts a stem, or goes a little beyond one."""
        lengths = range(len(word) - 1, max(SHORTEST_STEM, len(word) - LONGEST_ENDING) - 1, -1)
        stems = ((word[:length], "\0") for length in lengths)
        for start, after in (word, "\0"), (word, "\U0010ffff"), *stems:
            weights = self._weights(start, start + after)
            if weights.any():
                break
        return weights

    def search(self, query: str, among: Mask) -> Hits:
        """Find the rows that have the most of its words."""
        words = self._tokeniser.count_words([query]).words[:MOST_WORDS]
        scores = np.zeros(self._starts[-1], np.float32)
        matched = np.zeros(self._starts[-1], np.uint8)
        for word in words:
            weights = self._weights_of(word)
            rows = np.count_nonzero(weights)
            scores += weights * np.float32(np.log1p((len(scores) - rows + 0.5) / (rows + 0.5)))
            matched += weights > 0
        matched *= among
        most = int(matched.max())
        note = ""
        if not words:
            note = "Function words and single letters are not searched."
        elif 0 < most < len(words):
            note = f"No row has all {len(words)} words, and these have {most}."
        return Hits(matched == max(1, most), scores, note)

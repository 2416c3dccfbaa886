"""Placing rows among the themes, a block at a time, and scoring how well they fit there."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.kinds import LENGTH
from narrows.model.taxonomy import RANKS, Placement
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.mixture import Mixture
from narrows.taxonomy.vocabulary import column_keys


class Rows(NamedTuple):
    """Some rows, in the columns of a taxonomy."""

    counts: csr_array
    unknown: Floats  # each row's counts in other columns

    @classmethod
    def of(cls, values: csr_array, places: Ints, width: int) -> "Rows":
        if len(places) == width and (places == np.arange(width)).all():
            return cls(values, np.zeros(values.shape[0]))
        return cls(aligned(values, places, width), values @ (places < 0))

    def only(self, rows: Any) -> "Rows":
        return Rows(self.counts[rows], self.unknown[rows])


# It gives the theme of each row of a block, from the block's stored span and its rows.
Labelling = Callable[[slice, Rows], Labels]


class Alignment(NamedTuple):
    """A data set, with the taxonomy's column for each of its own, or -1."""

    dataset: StoredDataset
    places: Ints
    width: int

    @classmethod
    def of(cls, dataset: StoredDataset, fitted: StoredDataset, names: Any) -> "Alignment":
        if dataset.key == fitted.key:
            return cls(dataset, np.arange(len(dataset.columns)), len(names))
        words = column_keys(fitted, dataset.columns[: dataset.own_columns])
        places = places_among(words, column_keys(fitted, names))
        landmarks = np.arange(len(names))[fitted.landmark_columns]
        return cls(dataset, np.append(places, landmarks), len(names))

    def rows(self, block: int) -> Rows:
        values = self.dataset.block(block)
        rows = Rows.of(values, self.places, self.width)
        lengths = self.dataset.annotation_in(LENGTH, self.dataset.spans[block])
        if lengths is None:
            return rows
        is_word = np.arange(values.shape[1]) < self.dataset.own_columns
        too_rare = np.array([length or 0 for length in lengths], float) - values @ is_word
        return rows._replace(unknown=rows.unknown + too_rare.clip(min=0))


class Placer:
    """The one way in which rows of counts are placed: by the mixture of some themes' sums."""

    def __init__(self, ids: Sequence[int] | Labels, weights: csr_array, length: float) -> None:
        self._mixture = Mixture(weights)
        self._length = length
        self._ids = np.append(ids, -1).astype(np.int32)
        self._index = np.full(self._ids.max() + 2, -1, np.int32)
        self._index[self._ids[:-1]] = np.arange(len(ids))

    def best(self, rows: Rows) -> Labels:
        return np.asarray(self._ids[self._mixture.choose(rows.counts).best])

    def place(self, rows: Rows, themes: Labels | None = None, are_held: bool = False) -> Placement:
        """Rank the themes for each row, and score its fit in the first.

        Given `themes` come first. With `are_held`, those hold the rows, and each row is taken out
        of its theme while it is scored, so that old and new rows are judged alike.
        """
        given = None if themes is None else self._index[themes]
        holders = given if are_held and given is not None else np.full(len(rows.unknown), -1)
        ranked = self._mixture.choose(rows.counts, holders, RANKS).ranked
        if given is not None:
            others_first = np.argsort(ranked == given[:, None], axis=1, kind="stable")
            others = np.take_along_axis(ranked, others_first[:, :-1], axis=1)
            ranked = np.where(given[:, None] < 0, -1, np.column_stack([given, others]))
        fit = self._mixture.fit(rows.counts, rows.unknown, ranked[:, 0], holders, self._length)
        return Placement(self._ids[ranked], fit.astype(np.float32))

    def held_out_fit(self, rows: Rows, themes: Labels) -> Floats:
        """Return the fit that each row of some themes would have in its best one, were it new."""
        holders = self._index[themes]
        best = self._mixture.choose(rows.counts, holders).best
        return self._mixture.fit(rows.counts, rows.unknown, best, holders, self._length)

"""Placing rows among the themes, a block at a time, and scoring how well they fit there."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.correction import corrected
from narrows.matrix.kinds import LENGTH
from narrows.model.taxonomy import RANKS, Placement, Sums
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.layers import Lessons
from narrows.taxonomy.mixture import Choice, Favour, Mixture, background_of, summed
from narrows.taxonomy.steering.lessons import WEIGHT, favour_of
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
        rows = self.uncorrected_rows(block)
        return rows._replace(counts=corrected(rows.counts, self.dataset.correction))

    def first_rows(self, count: int) -> csr_array:
        blocks = [self.rows(block).counts for block in self.dataset.blocks_with(count)]
        return vstack(blocks, format="csr")[:count]

    def uncorrected_rows(self, block: int) -> Rows:
        values = self.dataset.block(block)
        rows = Rows.of(values, self.places, self.width)
        lengths = self.dataset.annotation_in(LENGTH, self.dataset.spans[block])
        if lengths is None:
            return rows
        is_word = np.arange(values.shape[1]) < self.dataset.own_columns
        too_rare = np.array([length or 0 for length in lengths], float) - values @ is_word
        return rows._replace(unknown=rows.unknown + too_rare.clip(min=0))


class Placer:
    """The one way in which rows of counts are placed: by the rows that founded each theme.

    Any lessons count too. Later rows do not change it, and neither does a merge. So it gives the
    ids that the themes had when they were founded, which `State.merged` translates.
    """

    def __init__(
        self, ids: Labels, founders: Sums, length: float, lessons: Lessons | None = None
    ) -> None:
        self.background = background_of(
            founders.weights.sum(axis=0), length, founders.present.sum()
        )
        self._length = length
        self._ids = np.append(ids, -1).astype(np.int32)
        self._lessons = None
        weights = founders.weights
        if lessons is not None:
            self._lessons = lessons._replace(themes=self._indices(lessons.themes))
            weights = weights + WEIGHT * summed(lessons.rows, self._lessons.themes, len(ids))
        self._mixture = Mixture(weights, self.background)

    @property
    def ids(self) -> Labels:
        return self._ids[:-1]

    def favour(self, counts: csr_array) -> Favour | None:
        """Return how the lessons draw some rows, which have just the columns of `background`."""
        return None if self._lessons is None else favour_of(self._lessons, counts, self.background)

    def scores(self, rows: Rows, holders: Labels | None = None) -> Floats:
        """Return the score of a few rows in each of `ids`."""
        counts = self._in_own_columns(rows).counts
        scores = self._mixture.scores(counts, None if holders is None else self._indices(holders))
        if favour := self.favour(counts):
            favour.add_to(scores)
        return scores

    def _indices(self, themes: Labels) -> Labels:
        index = np.full(max(self._ids.max(), themes.max(initial=0)) + 2, -1, np.int32)
        index[self._ids[:-1]] = np.arange(len(self._ids) - 1)
        return index[themes]

    def _in_own_columns(self, rows: Rows) -> Rows:
        """Count as unknown the words that came after the last theme was founded."""
        width = len(self.background)
        if rows.counts.shape[1] == width:
            return rows
        return Rows(rows.counts[:, :width], rows.unknown + rows.counts[:, width:].sum(axis=1))

    def choose(self, rows: Rows, holders: Labels | None = None, ranks: int = 1) -> Choice:
        """Return each row's best themes and scores. `holders` is the theme that each founded."""
        own = None if holders is None else self._indices(holders)
        counts = self._in_own_columns(rows).counts
        choice = self._mixture.choose(counts, own, ranks, self.favour(counts))
        return choice._replace(ranked=self._ids[choice.ranked])

    def place(
        self,
        rows: Rows,
        holders: Labels | None = None,
        stays: Any = False,
        into: Labels | None = None,
    ) -> Placement:
        """Rank the themes for each row, and score its fit in the first.

        A row is taken out of its holder while it is scored, so that old and new rows are judged
        alike. Those that `stays` marks have their holder first, whatever their scores. `into`
        is the theme that a person has given each, or -1.
        """
        rows = self._in_own_columns(rows)
        own = np.full(len(rows.unknown), -1) if holders is None else self._indices(holders)
        ranked = self._mixture.choose(rows.counts, own, RANKS, self.favour(rows.counts)).ranked
        if np.any(stays):
            ranked = with_first(ranked, np.where(stays, own, ranked[:, 0]))
        if into is not None:
            ranked = with_first(ranked, np.where(into < 0, ranked[:, 0], self._indices(into)))
        fit = self._mixture.fit(rows.counts, rows.unknown, ranked[:, 0], own, self._length)
        return Placement(self._ids[ranked], fit.astype(np.float32))


def with_first(ranked: Labels, first: Labels) -> Labels:
    """Return some rows' ranked themes, with a given one in front. After -1 there is no other."""
    others_first = np.argsort(ranked == first[:, None], axis=1, kind="stable")
    others = np.take_along_axis(ranked, others_first[:, :-1], axis=1)
    return np.where(first[:, None] < 0, np.int32(-1), np.column_stack([first, others]))


def too_small(moves: csr_array, founded: Labels, fewest: int) -> Labels:
    """Return the new themes that must keep all their founders, so as to have `fewest` rows.

    `moves` counts the rows by their holder + 1 and their best theme + 1.
    """
    founders = moves.sum(axis=1)
    stays = np.zeros(moves.shape[0], bool)
    while True:
        sizes = ~stays @ moves + stays * founders
        is_short = (sizes[founded + 1] < fewest) & ~stays[founded + 1]
        if not is_short.any():
            return np.flatnonzero(stays[1:]).astype(np.int32)
        stays[founded[is_short] + 1] = True


def moves_of(holders: Labels, best: Labels, next_id: int) -> csr_array:
    cells = holders + 1, best + 1
    return csr_array((np.ones(len(best)), cells), (next_id + 1, next_id + 1))

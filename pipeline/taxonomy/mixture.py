"""Themes as distributions over the columns, by which rows are placed and their fit is scored.

    a row's score in t = sum over y of count(y) x ln(1 + ODDS x p(y | t) / background(y))

The background is p(y), as if each column had `PRIOR_COUNT` more counts. So a rare word, which
a fit can put into any theme at no cost, says little. A row that helped to define a theme is first
taken out of it (leave-one-out), so that old and new rows are scored alike.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels
from narrows.model.taxonomy import ROUNDING

ODDS = 9.0  # that a word of a row comes from its theme, and not from the background
PRIOR_COUNT = 200.0
SMOOTHING = 0.1  # the weight of p(y) in a row's fit
CELLS = 2**20  # the most scores that are held together
DENSE_CELLS = 2**22  # the most in a dense table of columns by themes
SPARSEST = 30  # A table with more cells for each nonzero is never made dense.


def distributions(rows: csr_array) -> csr_array:
    """Return the rows scaled to add up to 1. Every row weighs the same in a theme."""
    totals = np.repeat(rows.sum(axis=1), np.diff(rows.indptr))
    return csr_array((rows.data / totals, rows.indices, rows.indptr), rows.shape)


def summed(rows: csr_array, labels: Labels, k: int, scale: Floats | None = None) -> csr_array:
    """Return the sum of each of k clusters' rows, each times its `scale`. Label -1 is left out."""
    members = np.flatnonzero(labels >= 0).astype(np.int32)  # Wider ones would widen the sums'.
    factors = np.ones(len(members)) if scale is None else scale[members]
    clusters = labels[members].astype(np.int32)
    sums = csr_array((factors, (clusters, members)), (k, len(labels))) @ rows
    sums.sort_indices()
    return sums


def background_of(totals: Floats, length: float, nonzeros: float) -> Floats:
    """Return the background, from the sum of some rows' `distributions` and their mean `length`.

    Values that are not counts, such as shares, stand for at least one count each.
    """
    rows = totals.sum()
    return np.asarray(totals / rows + PRIOR_COUNT / max(rows * length, nonzeros))


class Choice(NamedTuple):
    """The best few themes for each row, and its scores in those."""

    ranked: Labels  # (rows, ranks), filled up with -1. A row that shares no column has none.
    scores: Floats

    @property
    def score(self) -> Floats:
        return self.scores[:, 0]

    @property
    def best(self) -> Labels:
        return self.ranked[:, 0]


class Favour(NamedTuple):
    """A theme for each row, whose score rises by a share of the row's best."""

    themes: Labels
    strengths: Floats

    def add_to(self, scores: Floats, some: slice = slice(None)) -> None:
        scores[np.arange(len(scores)), self.themes[some]] += self.strengths[some] * scores.max(1)


class Mixture:
    """Some themes, from the sums of their rows' `distributions`, (themes, columns)."""

    def __init__(self, sums: csr_array, background: Floats) -> None:
        self._sums = sums if sums.has_sorted_indices else sums.sorted_indices()
        self._background = background
        self.mass = sums.sum(axis=1)
        self.overall = sums.sum(axis=0) / self.mass.sum()
        masses = np.repeat(self.mass, np.diff(self._sums.indptr))
        lifts = self._lift(self._sums.data, masses, self._sums.indices)
        by_theme = csr_array((lifts, self._sums.indices, self._sums.indptr), sums.shape)
        self._lifts = by_theme.T.tocsr()

    @cached_property
    def _dense_lifts(self) -> Floats:
        return np.asarray(self._lifts.toarray())

    def _products(self, rows: csr_array) -> Floats:
        """Both ways add a row's terms in the same order. The dense one is several times quicker."""
        cells = math.prod(self._lifts.shape)
        is_worth_it = rows.nnz >= self._lifts.shape[0] and cells <= SPARSEST * self._lifts.nnz
        if cells <= DENSE_CELLS and is_worth_it:
            return np.asarray(rows @ self._dense_lifts)
        return np.asarray((rows @ self._lifts).toarray())

    def _lift(self, sums: Floats, mass: Floats, columns: Labels) -> Floats:
        shares = np.where(sums > ROUNDING, sums, 0) / np.maximum(mass, 1)
        return np.log1p(ODDS * shares / self._background[columns])

    def lifts(self, themes: Labels, columns: Labels) -> Floats:
        """Return what one count adds to a row's score, for each pair of a theme and a column."""
        return np.asarray(self._lifts[columns, themes])

    def scores(self, rows: csr_array, own: Labels | None = None) -> Floats:
        """Return the score of each row in each theme. `own` is the one that holds it, or -1."""
        scores = self._products(rows)
        if own is None:
            return np.asarray(scores)
        members = np.flatnonzero((own >= 0) & (np.diff(rows.indptr) > 0))
        if len(members):
            held = rows[members]
            cells = held.tocoo()
            themes = own[members][cells.row]
            others = self._sums[themes, cells.col] - distributions(held).data
            lifts = self._lift(others, self.mass[themes] - 1, cells.col)
            scores[members, own[members]] = np.bincount(cells.row, cells.data * lifts)
        return np.asarray(scores)

    def fit(
        self, rows: csr_array, unknown: Floats, themes: Labels, own: Labels, length: float
    ) -> Floats:
        """Return the mean of log2 p(y | t) over each row's counts, in the given theme of each.

        `unknown` are the rows' further counts, in no column. Every column is given one more count
        in the corpus, whose rows have the mean `length`, so that those have a probability too.
        `own` is the theme that holds each row, or -1.
        """
        cells, total = rows.tocoo(), self.mass.sum()
        share, theme = distributions(rows).data, np.maximum(themes, 0)[cells.row]
        is_held, is_inside = own[cells.row] >= 0, own[cells.row] == theme
        inside = np.asarray(self._sums[theme, cells.col]) if cells.nnz else share
        inside = (inside - share * is_inside).clip(min=0)
        inside /= np.maximum(self.mass[theme] - is_inside, 1)
        overall = (total * self.overall[cells.col] - share * is_held).clip(min=0)
        bits = np.log2((1 - SMOOTHING) * inside + SMOOTHING * (overall + 1 / length) / total)
        floor, counts = math.log2(SMOOTHING / length / total), rows.sum(axis=1) + unknown
        gains = np.bincount(cells.row, cells.data * (bits - floor), len(counts))
        return np.asarray(floor + gains / np.where(counts > 0, counts, 1))

    def choose(
        self,
        rows: csr_array,
        own: Labels | None = None,
        ranks: int = 1,
        favour: Favour | None = None,
    ) -> Choice:
        """Return the best themes for each row, working on a few rows at a time."""
        ranked = np.full((rows.shape[0], ranks), -1, np.int32)
        top_scores = np.zeros((rows.shape[0], ranks))
        step = max(1, CELLS // len(self.mass))
        for start in range(0, rows.shape[0], step):
            some = slice(start, start + step)
            scores = self.scores(rows[some], None if own is None else own[some])
            if favour:
                favour.add_to(scores, some)
            for rank in range(min(ranks, len(self.mass))):
                ranked[some, rank] = scores.argmax(axis=1)
                chosen = np.arange(len(scores)), ranked[some, rank]
                top_scores[some, rank] = scores[chosen]
                scores[chosen] = -np.inf
        ranked[top_scores[:, 0] <= 0] = -1
        return Choice(ranked, top_scores)

"""Similarities as pairwise clustering reads them: a graph's edges, or products of vectors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import uniforms
from narrows.matrix.blocked import Matrix, as_csr, each_entry, per_matrix, row_sums
from narrows.matrix.classes import one_hot

_POWER_STEPS = 12


@dataclass(frozen=True)
class Pairs:
    matrix: Matrix
    vectors: bool  # Are the rows vectors, whose products are the similarities?
    missing: bool  # Is an absent edge unobserved, not 0?
    active: NDArray[np.bool_]  # The other rows are similar to none, and are left out.

    @cached_property
    def pattern(self) -> Matrix:
        """Which pairs are observed, if some are missing."""
        if not self.missing:
            return self.matrix
        return self.matrix.with_values("ones", lambda _, block: np.ones(len(block.data)))

    @cached_property
    def _squares(self) -> Floats:
        return np.concatenate([row_sums(b, b.data * b.data) for _, b in self.matrix.blocks()])

    def times(self, vector: Floats) -> Floats:
        """The similarities, without their diagonal, times a vector that is 0 off `active`."""
        if not self.vectors:
            return times(self.matrix, vector)
        features = self.matrix.shape[1]
        sums = np.zeros(features)
        for span, block in self.matrix.blocks():
            sums += as_csr(block, features).T @ vector[span]
        return np.asarray((times(self.matrix, sums) - self._squares * vector) * self.active)

    def between(self, labels: Labels, k: int, observed: bool = False) -> Floats:
        """The total similarity, or the observed pairs, of each two different clusters: (k, k)."""
        members = one_hot(labels, k)
        matrix = self.pattern if observed else self.matrix
        sums = csr_array((k, matrix.shape[1]))
        for span, block in matrix.blocks():
            sums += members[span].T.tocsr() @ as_csr(block, matrix.shape[1])
        return np.asarray((sums @ (sums.T if self.vectors else members)).toarray())

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.active))

    @cached_property
    def _observed(self) -> Floats:
        """Each row's share of observed pairs."""
        if not self.missing:
            return np.ones(len(self.active))
        return np.asarray(np.maximum(np.diff(self.matrix.indptr), 1) / (self.count - 1))

    @cached_property
    def degree(self) -> Floats:
        """Each row's total similarity. With missing pairs, it is estimated from the others."""
        return self.times(self.active.astype(float)) / self._observed

    @cached_property
    def mean(self) -> float:
        pairs = math.fsum(self._observed[self.active]) * (self.count - 1)
        return math.fsum(self.degree * self._observed) / pairs

    @cached_property
    def contrast(self) -> float:
        """The largest eigenvalue, in size, of the doubly centred similarities."""

        def centred(vector: Floats) -> Floats:
            return np.asarray((vector - vector.sum() / self.count) * self.active)

        vector, length = centred(uniforms(len(self.active), 0) * self.active), 0.0
        density = float(self._observed[self.active].mean())
        for _ in range(_POWER_STEPS):
            vector = vector / (math.sqrt((vector * vector).sum()) or 1.0)
            product = self.times(vector)
            if self.missing:
                product = (product - self.mean * times(self.pattern, vector)) / density
            vector = centred(product)
            length = math.sqrt((vector * vector).sum())
        return length


def times(matrix: Matrix, vector: Floats) -> Floats:
    return np.concatenate([as_csr(block, len(vector)) @ vector for _, block in matrix.blocks()])


@per_matrix
def _strength(graph: Matrix) -> Floats:
    return np.concatenate([row_sums(b, np.abs(b.data)) for _, b in graph.blocks()])


def divided_by_degrees(graph: Matrix, root: bool, new: Matrix | None = None) -> Matrix:
    """s_ij / sqrt(d_i d_j) if `root`, else s_ij d / (d_i d_j), for degrees d_i of mean d.

    `new` holds the edges from other rows to the graph's, to be divided in its place.
    """
    mean = math.fsum(_strength(graph)) / graph.shape[0]

    def factors(strength: Floats) -> Floats:
        degree = np.where(strength > 0, strength, 1)
        return np.asarray(1 / np.sqrt(degree) if root else math.sqrt(mean) / degree)

    of_row = factors(_strength(new or graph))
    of_column = factors(_strength(graph))
    return (new or graph).with_values(
        f"over degrees {root}",
        lambda rows, b: b.data * (each_entry(b, of_row[rows]) * of_column[b.indices]),
    )


@per_matrix
def graph_pairs(graph: Matrix, missing: bool, discount_hubs: bool) -> Pairs:
    active = np.diff(graph.indptr) > 0 if missing else _strength(graph) > 0
    edges = divided_by_degrees(graph, root=False) if discount_hubs else graph
    return Pairs(edges, False, missing, active)


def among(graph: Matrix, rows: NDArray[np.bool_]) -> Matrix:
    """The graph with 0 on every edge that leaves `rows`."""
    if rows[graph.filled_rows()].all():
        return graph
    return graph.with_values(
        "among",
        lambda span, block: block.data * each_entry(block, rows[span]) * rows[block.indices],
    )


@per_matrix
def vector_pairs(vectors: Matrix) -> Pairs:
    return Pairs(vectors, True, False, shares_a_feature(vectors))


@per_matrix
def shares_a_feature(matrix: Matrix) -> NDArray[np.bool_]:
    """Whether each row has a feature that another row has too."""

    document_frequency = np.zeros(matrix.shape[1])
    for _, block in matrix.blocks():
        document_frequency += np.bincount(block.indices, block.data != 0, len(document_frequency))
    shared = (
        row_sums(b, np.abs(b.data) * (document_frequency[b.indices] > 1))
        for _, b in matrix.blocks()
    )
    return np.concatenate(list(shared)) > 0

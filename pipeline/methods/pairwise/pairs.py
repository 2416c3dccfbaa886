"""The similarities that pairwise clustering reads: a graph's edges, or dot products of vectors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import uniforms
from narrows.matrix.blocked import Matrix, as_csr, per_matrix, repeat_per_nonzero, row_sums
from narrows.matrix.classes import one_hot

_POWER_STEPS = 12


@dataclass(frozen=True)
class Pairs:
    """A symmetric matrix of similarities between rows, which is never built if they are vectors."""

    matrix: Matrix
    vectors: bool  # whether the rows are vectors, whose dot products are the similarities
    missing: bool  # whether an absent edge is unobserved, instead of 0
    active: NDArray[np.bool_]  # false for a row that is similar to no other, and so is left out

    @cached_property
    def pattern(self) -> Matrix:
        """Return a matrix with 1 for each observed pair if some are missing, else `matrix`."""
        if not self.missing:
            return self.matrix
        return self.matrix.with_values("ones", lambda _, block: np.ones(len(block.data)))

    @cached_property
    def _squares(self) -> Floats:
        return np.concatenate([row_sums(b, b.data * b.data) for _, b in self.matrix.blocks()])

    def times(self, vector: Floats) -> Floats:
        """Multiply the similarities, without their diagonal, by a vector.

        The vector must be 0 at the rows that are not active.
        """
        if not self.vectors:
            return times(self.matrix, vector)
        features = self.matrix.shape[1]
        sums = np.zeros(features)
        for span, block in self.matrix.blocks():
            sums += as_csr(block, features).T @ vector[span]
        return np.asarray((times(self.matrix, sums) - self._squares * vector) * self.active)

    def between(self, labels: Labels, k: int, observed: bool = False) -> Floats:
        """Return the total similarity between each two clusters, with shape (k, k).

        With `observed`, count the observed pairs instead. The diagonal is not meaningful.
        """
        members = one_hot(labels, k)
        matrix = self.pattern if observed else self.matrix
        sums = csr_array((k, matrix.shape[1]))
        for span, block in matrix.blocks():
            sums += members[span].T.tocsr() @ as_csr(block, matrix.shape[1])
        return np.asarray((sums @ (sums.T if self.vectors else members)).toarray())

    @cached_property
    def count(self) -> int:
        """Return the number of active rows."""
        return int(np.count_nonzero(self.active))

    @cached_property
    def _observed_share(self) -> Floats:
        """Return the share of each row's pairs that are observed."""
        if not self.missing:
            return np.ones(len(self.active))
        return np.asarray(np.maximum(np.diff(self.matrix.indptr), 1) / (self.count - 1))

    @cached_property
    def degree(self) -> Floats:
        """Return each row's total similarity, scaled up to allow for its missing pairs."""
        return self.times(self.active.astype(float)) / self._observed_share

    @cached_property
    def mean(self) -> float:
        """Return the mean similarity of the observed pairs of active rows."""
        pairs = math.fsum(self._observed_share[self.active]) * (self.count - 1)
        return math.fsum(self.degree * self._observed_share) / pairs

    @cached_property
    def contrast(self) -> float:
        """Estimate the spectral radius of the doubly centred similarities by power iteration."""

        def centred(vector: Floats) -> Floats:
            return np.asarray((vector - vector.sum() / self.count) * self.active)

        vector, length = centred(uniforms(len(self.active), 0) * self.active), 0.0
        density = float(self._observed_share[self.active].mean())
        for _ in range(_POWER_STEPS):
            vector = vector / (math.sqrt((vector * vector).sum()) or 1.0)
            product = self.times(vector)
            if self.missing:
                product = (product - self.mean * times(self.pattern, vector)) / density
            vector = centred(product)
            length = math.sqrt((vector * vector).sum())
        return length


def times(matrix: Matrix, vector: Floats) -> Floats:
    """Return the product of a matrix and a vector, reading one block at a time."""
    return np.concatenate([as_csr(block, len(vector)) @ vector for _, block in matrix.blocks()])


@per_matrix
def _absolute_degrees(graph: Matrix) -> Floats:
    return np.concatenate([row_sums(b, np.abs(b.data)) for _, b in graph.blocks()])


def divided_by_degrees(graph: Matrix, root: bool, new: Matrix | None = None) -> Matrix:
    """Return the graph with each edge s_ij divided by the degrees d_i and d_j of its rows.

    An edge becomes s_ij / sqrt(d_i d_j) if `root`, and else s_ij d / (d_i d_j), where d is the mean
    degree. If `new` is given, its edges from new rows to the graph's rows are divided and returned
    instead.
    """
    mean = math.fsum(_absolute_degrees(graph)) / graph.shape[0]

    def factors(degrees: Floats) -> Floats:
        degrees = np.where(degrees > 0, degrees, 1)
        return np.asarray(1 / np.sqrt(degrees) if root else math.sqrt(mean) / degrees)

    edges = new or graph
    of_row, of_column = factors(_absolute_degrees(edges)), factors(_absolute_degrees(graph))
    return edges.with_values(
        f"over degrees {root}",
        lambda rows, b: b.data * (repeat_per_nonzero(b, of_row[rows]) * of_column[b.indices]),
    )


@per_matrix
def graph_pairs(graph: Matrix, missing: bool, discount_hubs: bool) -> Pairs:
    """Return a graph's edges as similarities, divided by the degrees if `discount_hubs`."""
    active = np.diff(graph.indptr) > 0 if missing else _absolute_degrees(graph) > 0
    edges = divided_by_degrees(graph, root=False) if discount_hubs else graph
    return Pairs(edges, False, missing, active)


def restricted_to(graph: Matrix, rows: NDArray[np.bool_]) -> Matrix:
    """Return the graph with 0 on every edge that has an end outside the mask `rows`."""
    if rows[graph.filled_rows()].all():
        return graph
    return graph.with_values(
        "among", lambda span, b: b.data * repeat_per_nonzero(b, rows[span]) * rows[b.indices]
    )


@per_matrix
def vector_pairs(vectors: Matrix) -> Pairs:
    """Return the dot products of the rows as similarities."""
    return Pairs(vectors, True, False, shares_a_feature(vectors))


@per_matrix
def shares_a_feature(matrix: Matrix) -> NDArray[np.bool_]:
    """Return whether each row has a feature that another row has too."""
    document_frequency = np.zeros(matrix.shape[1])
    for _, block in matrix.blocks():
        document_frequency += np.bincount(block.indices, block.data != 0, len(document_frequency))
    is_shared = document_frequency > 1
    shared = [row_sums(b, np.abs(b.data) * is_shared[b.indices]) for _, b in matrix.blocks()]
    return np.concatenate(shared) > 0

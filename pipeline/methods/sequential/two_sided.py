"""Clusters of rows and of columns in turn, each side fitted to the other's clusters."""

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Float32Array, Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix, as_block, as_csr, in_memory, stored_order, to_input_order
from narrows.matrix.cache import BlockCache
from narrows.matrix.classes import one_hot
from narrows.matrix.joint import Joint, Prior, weighed
from narrows.methods.sequential.search import from_scratch
from narrows.methods.shared.hard_clusters import CERTAIN, HardClusters
from narrows.methods.shared.soft_clusters import SoftClusters, bottleneck_rule
from narrows.model.keys import derive_seed

KEPT = 2**27  # bytes of a matrix over clusters of columns; a larger one is made anew in each pass
PASSES = 3  # of one side before the other's turn


def over_clusters(matrix: Matrix, memberships: csr_array) -> Matrix:
    """The matrix times its columns' memberships: (rows, clusters of columns)."""

    def read(b: int) -> Block:
        return as_block((as_csr(matrix.block(b), matrix.shape[1]) @ memberships).sorted_indices())

    cache = BlockCache(KEPT)
    blocks = range(len(matrix.bounds) - 1)
    lengths = [np.diff(cache.get("", b, read, 0).indptr) for b in blocks]
    indptr = np.cumsum(np.concatenate([[0], *lengths]))
    return Matrix(
        matrix.kind, (matrix.shape[0], memberships.shape[1]), indptr, matrix.bounds, read, "", cache
    )


def _row_side(joint: Joint, memberships: csr_array) -> Joint:
    """The rows weigh as they did."""
    return weighed(over_clusters(joint.matrix, memberships), joint.prior, joint.scale)


def _column_side(table: Floats) -> Joint:
    """From weights, (row clusters, features). The features are shuffled, as rows always are."""
    matrix = in_memory(csr_array(table.T[stored_order(table.shape[1])]), "counts")
    return weighed(matrix, Prior(False, 1.0), np.ones(table.shape[1]))


def hard_sides(
    joint: Joint, criterion: Criterion, rows: HardClusters, k_columns: int, seed: int, rounds: int
) -> tuple[Labels, Labels, Floats, int]:
    """From one-way clusters of the rows: both sides' labels, their table and the rounds made."""
    order = stored_order(joint.matrix.shape[1])
    side = _column_side(rows.table)
    k_columns = min(k_columns, int(np.count_nonzero(side.mass)))
    columns = from_scratch(side, criterion, k_columns, derive_seed(seed, "columns"))
    for made in range(1, rounds + 1):  # noqa: B007
        before = rows.labels, columns.labels
        of_columns = one_hot(to_input_order(columns.labels, order), k_columns)
        rows = HardClusters(_row_side(joint, of_columns), rows.labels, rows.k, criterion)
        rows.descend(CERTAIN, PASSES, tol=0)
        columns = HardClusters(
            _column_side(joint.table(rows.labels, rows.k)), columns.labels, k_columns, criterion
        )
        columns.descend(CERTAIN, PASSES, tol=0)
        if all(map(np.array_equal, before, (rows.labels, columns.labels))):
            break
    return rows.labels, to_input_order(columns.labels, order), columns.table.T, made


def _soft(side: Joint, memberships: Float32Array) -> SoftClusters:
    rule = bottleneck_rule(side, use_shares=True)
    return SoftClusters.of(side.matrix, rule, memberships, padded(memberships.shape[1]))


def soft_rows(joint: Joint, rows: Float32Array, columns: Float32Array) -> SoftClusters:
    """The clusters of rows that both sides' memberships describe."""
    return _soft(_row_side(joint, csr_array(columns.astype(float))), rows)


def soft_round(
    joint: Joint, rows: Float32Array, columns: Float32Array, beta: float
) -> tuple[SoftClusters, SoftClusters, float]:
    """One IB step of each side. The columns' are shuffled. Also gives the mass that moved."""
    of_rows = soft_rows(joint, rows, columns)
    moved, k = of_rows.step(beta), of_rows.k
    table = _soft(joint, of_rows.memberships[:, :k]).table[:, :k].T
    of_columns = _soft(_column_side(table), columns[stored_order(len(columns))])
    return of_rows, of_columns, max(moved, of_columns.step(beta))

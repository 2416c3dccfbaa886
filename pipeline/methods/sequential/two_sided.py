"""Co-clustering by alternation, which fits the rows and the columns to each other's clusters."""

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Float32Array, Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix, as_block, as_csr, in_memory, stored_order
from narrows.matrix.cache import BlockCache
from narrows.matrix.classes import one_hot
from narrows.matrix.joint import Joint, Prior, scaled_joint
from narrows.methods.sequential.search import from_scratch
from narrows.methods.shared.hard_clusters import CERTAIN, HardClusters
from narrows.methods.shared.soft_clusters import SoftClusters, bottleneck_rule
from narrows.model.keys import derive_seed
from narrows.model.result import to_input_order

CACHE_BYTES = 2**27  # A product from `over_clusters` that is larger is recomputed in each pass.
PASSES = 3  # the most greedy passes over one side before the other side's turn


def over_clusters(matrix: Matrix, memberships: csr_array) -> Matrix:
    """Return the matrix times its columns' memberships, of shape (rows, column clusters)."""

    def read(b: int) -> Block:
        return as_block((as_csr(matrix.block(b), matrix.shape[1]) @ memberships).sorted_indices())

    cache = BlockCache(CACHE_BYTES)
    blocks = range(len(matrix.bounds) - 1)
    lengths = [np.diff(cache.get("", b, read, 0).indptr) for b in blocks]
    indptr = np.cumsum(np.concatenate([[0], *lengths]))
    shape = matrix.shape[0], memberships.shape[1]
    return Matrix(matrix.kind, shape, indptr, matrix.bounds, read, cache=cache)


def _row_side(joint: Joint, memberships: csr_array) -> Joint:
    """Return the joint distribution of rows and column clusters. Each row keeps its scale."""
    return scaled_joint(over_clusters(joint.matrix, memberships), joint.prior, joint.scale)


def _column_side(table: Floats) -> Joint:
    """Return the joint distribution of features and row clusters, in which features are the rows.

    `table` holds the weights, (row clusters, features). The features are shuffled into stored
    order, as the rows of any matrix are.
    """
    matrix = in_memory(csr_array(table.T[stored_order(table.shape[1])]), "counts")
    return scaled_joint(matrix, Prior(False, 1.0), np.ones(table.shape[1]))


def hard_sides(
    joint: Joint, criterion: Criterion, rows: HardClusters, k_columns: int, seed: int, rounds: int
) -> tuple[Labels, Labels, Floats, int]:
    """Refine the two sides in turn, starting from a one-way clustering of the rows.

    Return the row labels, the column labels, their table of weights, (k, k_columns), and the number
    of rounds made. The search stops after a round that changes nothing, or after `rounds` rounds.
    """
    order = stored_order(joint.matrix.shape[1])
    side = _column_side(rows.table)
    k_columns = min(k_columns, int(np.count_nonzero(side.mass)))
    columns = from_scratch(side, criterion, k_columns, derive_seed(seed, "columns"))
    for round_number in range(1, rounds + 1):  # noqa: B007
        before = rows.labels, columns.labels
        of_columns = one_hot(to_input_order(columns.labels, order), k_columns)
        rows = HardClusters(_row_side(joint, of_columns), rows.labels, rows.k, criterion)
        rows.descend(CERTAIN, PASSES, tol=0)
        side = _column_side(joint.table(rows.labels, rows.k))
        columns = HardClusters(side, columns.labels, k_columns, criterion)
        columns.descend(CERTAIN, PASSES, tol=0)
        if all(map(np.array_equal, before, (rows.labels, columns.labels))):
            break
    return rows.labels, to_input_order(columns.labels, order), columns.table.T, round_number


def _soft(side: Joint, memberships: Float32Array) -> SoftClusters:
    return SoftClusters.of(side.matrix, bottleneck_rule(side, use_shares=True), memberships)


def soft_rows(joint: Joint, rows: Float32Array, columns: Float32Array) -> SoftClusters:
    """Return the soft row clusters over the column clusters, given both sides' memberships."""
    return _soft(_row_side(joint, csr_array(columns.astype(float))), rows)


def soft_round(
    joint: Joint, rows: Float32Array, columns: Float32Array, beta: float
) -> tuple[SoftClusters, SoftClusters, float]:
    """Take one IB step on the rows and then one on the columns.

    Return the row clusters, the column clusters, and the larger of the two shares of mass that
    moved. `columns` is in input order, but the returned column clusters are in stored order.
    """
    of_rows = soft_rows(joint, rows, columns)
    moved, k = of_rows.step(beta), of_rows.k
    table = _soft(joint, of_rows.memberships[:, :k]).table[:, :k].T
    of_columns = _soft(_column_side(table), columns[stored_order(len(columns))])
    return of_rows, of_columns, max(moved, of_columns.step(beta))

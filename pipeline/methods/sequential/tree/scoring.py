"""Finding and scoring each row's few candidates, among the many clusters of a sparse table."""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels import candidates as kernels
from narrows.kernels.arrays import Block, Floats, Labels, aligned_zeros
from narrows.kernels.candidates import POSTINGS, SLOTS, Index, Scoring
from narrows.kernels.simd import LANES, padded
from narrows.kernels.sparse_table import grouped
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, scaled_joint
from narrows.methods.shared.sparse_table import SparseTable


class Scorer:
    """The clusters of a table, as they are at the time of each call."""

    def __init__(self, table: SparseTable, inv_beta: float) -> None:
        self.table, self._inv_beta = table, inv_beta
        self._spare = np.zeros((2, table.columns + LANES), np.float32)

    def find(self, joint: Joint, slots: Labels) -> None:
        """Fill in the candidates of all rows, (rows, SLOTS), besides those in the first slot."""
        table = self.table
        index = Index(*(aligned_zeros(table.columns, POSTINGS, t) for t in (np.uint32, np.float32)))
        index.clusters[:] = table.k
        kernels.fill_index(table.cells, table.mass, index)
        votes = np.zeros(padded(table.k + 1), np.float32)
        spare = np.zeros(POSTINGS + SLOTS, np.float32)
        for rows, block in joint.matrix.blocks():
            scale = joint.scale[rows] * (table.k / table.mass.sum())
            kernels.find_candidates(block, scale, index, votes, spare, slots[rows])

    def costs(
        self, joint: Joint, rows: slice, block: Block, slots: Labels, is_member: NDArray[np.bool_]
    ) -> Floats:
        """Return the cost of merging each row with each of its slots, or infinity if empty."""
        table, (dense, theirs) = self.table, self._spare
        scoring = Scoring(table.cells, table.mass, self._inv_beta, dense, theirs, np.empty(SLOTS))
        costs, weights = np.full(slots.size, -np.inf), np.zeros(len(block.data) + LANES, np.float32)
        kernels.single_weights(block, joint.scale[rows], weights)
        kernels.shared_terms(block, weights, is_member, grouped(slots, table.k), scoring, costs)
        kernels.subtract_from_margins(slots, joint.mass[rows], is_member, scoring, costs)
        return costs.reshape(slots.shape)


def cheapest_leaves(joint: Joint, leaf: Labels, inv_beta: float, new: Matrix) -> Labels:
    """Return the cheapest of each new row's candidates among the leaves, or -1 for an empty row."""
    scorer = Scorer(SparseTable(joint, leaf, int(leaf.max()) + 1), inv_beta)
    newcomers = scaled_joint(new, joint.prior, joint.prior.scale(new))
    # The first slot has the largest leaf, since the index lists none for features that all share.
    slots = np.zeros((new.shape[0], SLOTS), np.int32)
    scorer.find(newcomers, slots)
    for rows, block in new.blocks():
        own = slots[rows]
        costs = scorer.costs(newcomers, rows, block, own, np.zeros(len(own), bool))
        own[:, 0] = own[np.arange(len(own)), costs.argmin(axis=1)]
    return np.where(newcomers.mass > 0, slots[:, 0], np.int32(-1))

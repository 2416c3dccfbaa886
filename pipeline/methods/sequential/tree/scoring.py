"""Finding and scoring each row's few candidates, among the many clusters of a sparse table."""

from collections.abc import Iterable
from typing import NamedTuple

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


class Table(NamedTuple):
    """The clusters against which rows are scored."""

    shards: Iterable[tuple[int, Block]]  # the first of some consecutive clusters, and their cells
    mass: Floats  # of each cluster
    inv_beta: float


def index_of(cells: Block, mass: Floats, columns: int) -> Index:
    index = Index(*(aligned_zeros(columns, POSTINGS, kind) for kind in (np.uint32, np.float32)))
    index.clusters[:] = len(mass)
    kernels.fill_index(cells, mass, index)
    return index


def find(joint: Joint, index: Index, mass: Floats, slots: Labels) -> None:
    """Fill in the candidates of all rows, (rows, SLOTS), besides those in the first slot."""
    votes = np.zeros(padded(len(mass) + 1), np.float32)
    spare = np.zeros(POSTINGS + SLOTS, np.float32)
    for rows, block in joint.matrix.blocks():
        scale = joint.scale[rows] * (len(mass) / mass.sum())
        kernels.find_candidates(block, scale, index, votes, spare, slots[rows])


def costs(
    joint: Joint, rows: slice, block: Block, slots: Labels, is_member: NDArray[np.bool_],
    table: Table,
) -> Floats:  # fmt: skip
    """Return the cost of merging each row with each of its slots, or infinity if that is empty."""
    dense, theirs = np.zeros((2, joint.matrix.shape[1] + LANES), np.float32)
    scoring = Scoring(block, table.mass, table.inv_beta, dense, theirs, np.empty(SLOTS))
    weights = np.zeros(len(block.data) + LANES, np.float32)
    kernels.single_weights(block, joint.scale[rows], weights)
    starts, order = grouped(slots, len(table.mass))
    out = np.full(slots.size, -np.inf)
    for first, cells in table.shards:
        stop = first + len(cells.indptr) - 1
        shard = scoring._replace(table=cells, mass=table.mass[first:stop])
        kernels.shared_terms(block, weights, is_member, (starts[first:], order), shard, out)
    kernels.subtract_from_margins(slots, joint.mass[rows], is_member, scoring, out)
    return out.reshape(slots.shape)


class Scorer:
    """The clusters of a table in memory, as they are at the time of each call."""

    def __init__(self, table: SparseTable, inv_beta: float) -> None:
        self.table = table
        self._inv_beta = inv_beta

    def find(self, joint: Joint, slots: Labels) -> None:
        table = self.table
        find(joint, index_of(table.cells, table.mass, table.columns), table.mass, slots)

    def costs(
        self, joint: Joint, rows: slice, block: Block, slots: Labels, is_member: NDArray[np.bool_]
    ) -> Floats:
        table = Table([(0, self.table.cells)], self.table.mass, self._inv_beta)
        return costs(joint, rows, block, slots, is_member, table)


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

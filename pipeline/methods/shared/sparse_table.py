"""The weights of many clusters, in memory that follows each cluster's own features."""

import math

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.elementary import LN2, sum_xlogx
from narrows.kernels.sparse_table import grouped, move_rows
from narrows.matrix.blocked import as_csr
from narrows.matrix.joint import Joint, bits

SPARE_CELLS = 2**20  # the most room that is made beyond what one move needs


class SparseTable:
    """The exact sum of the weights in each cluster and column.

    It is the largest thing that a fit holds, so it grows and changes in place. What `cells` and
    `sorted` return must not be used after the next move.
    """

    def __init__(self, joint: Joint, labels: Labels, k: int) -> None:
        """Sum the rows of each cluster. Those with the label -1 are left out."""
        self._joint, self.k, self.columns = joint, k, joint.matrix.shape[1]
        self._dense, self.mass = np.zeros(self.columns), np.zeros(k)
        self._room = Block(np.zeros(k + 1, np.int64), np.zeros(0, np.uint32), np.zeros(0))
        for rows, block in joint.matrix.blocks():
            self.move(rows, block, np.full_like(labels[rows], -1), labels[rows])

    @property
    def cells(self) -> Block:
        """The table, with a row for each cluster, whose columns are in no order."""
        indptr, indices, data = self._room
        used = slice(indptr[0], indptr[-1])
        return Block(indptr - indptr[0], indices[used], data[used])

    def _make_room(self, start: int) -> None:
        """Shift the cells to start later in their arrays. Each move writes them earlier."""
        indptr, indices, data = self._room
        stop = start + indptr[-1] - indptr[0]
        for array in indices, data:
            array.resize(max(stop, len(array)), refcheck=False)
            array[start:stop] = array[indptr[0] : indptr[-1]]
        indptr += start - indptr[0]

    def move(self, rows: slice, block: Block, old: Labels, new: Labels) -> None:
        """Move the rows of a block from their old clusters to their new ones. -1 is no cluster."""
        if not (moves := old != new).any():
            return
        old, new = (np.where(moves, labels, np.int32(-1)) for labels in (old, new))
        needed = min(int(np.diff(block.indptr)[new >= 0].sum()), self.k * self.columns) + 1
        if self._room.indptr[0] < needed:
            held = self._room.indptr[-1] - self._room.indptr[0]  # Shifting takes time for each.
            self._make_room(needed + min(3 * needed, held, SPARE_CELLS))
        before = self._room._replace(indptr=self._room.indptr.copy())
        self._room.indptr[0] -= needed
        by_cluster = grouped(new, self.k), grouped(old, self.k)
        move_rows(before, block, self._joint.scale[rows], *by_cluster, self._dense, self._room)
        for labels, sign in (new, 1), (old, -1):
            self.mass += sign * np.bincount(labels + 1, self._joint.mass[rows], self.k + 1)[1:]

    def sorted(self) -> csr_array:
        """Return the table with shape (k, columns) and sorted columns, without copying it."""
        table = as_csr(self.cells, self.columns)
        table.sort_indices()
        return table


def sparse_information(table: csr_array) -> float:
    """Return I(T;Y) in bits from a table with sorted columns. Its clusters may be in any order."""
    mass: Floats = np.array([table.data.sum()])
    terms = map(sum_xlogx, np.split(table.data, table.indptr[1:-1]))
    of_cells = (sum_xlogx(mass) - math.fsum(terms)) / (mass[0] * LN2)
    return max(0.0, bits(table.sum(axis=1)) + bits(table.sum(axis=0)) - float(of_cells))

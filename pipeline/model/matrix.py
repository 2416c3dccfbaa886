"""A matrix as methods see it: shuffled rows, one block at a time, from memory or a store."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Ints
from narrows.kernels.draws import permutation

Kind = Literal["counts"]
T = TypeVar("T")

BLOCK_ENTRIES = 2**21
BLOCK_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class Matrix:
    kind: Kind
    shape: tuple[int, int]
    indptr: Ints  # of the whole matrix
    bounds: Ints  # block b is rows bounds[b] to bounds[b + 1]
    load: Callable[[int], Block]
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def blocks(self) -> Iterator[tuple[slice, Block]]:
        for b in range(len(self.bounds) - 1):
            yield slice(int(self.bounds[b]), int(self.bounds[b + 1])), self.load(b)

    def filled_rows(self) -> Ints:
        """The rows that have an entry. The others get the label -1."""
        return np.flatnonzero(np.diff(self.indptr))

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        """Compute something of the size of a row or column once, for every run on this matrix."""
        if key not in self._derived:
            self._derived[key] = build()
        result: T = self._derived[key]
        return result


def stored_order(rows: int) -> Ints:
    """The input position of each stored row.

    Sequential methods visit rows as they are stored, so input sorted by topic must be mixed.
    """
    return permutation(rows, seed=0)


def to_input_order(values: Any, position: Ints) -> Any:
    """Undo the shuffle of an array whose first axis is the stored rows."""
    result = np.empty_like(values)
    result[position] = values
    return result


def block_bounds(indptr: Ints) -> Ints:
    bounds, rows = [0], len(indptr) - 1
    while (start := bounds[-1]) < rows:
        full = int(np.searchsorted(indptr, indptr[start] + BLOCK_ENTRIES, side="right")) - 1
        bounds.append(max(start + 1, min(full, start + BLOCK_ROWS)))
    return np.array(bounds, dtype=np.int64)


def in_memory(matrix: csr_array, kind: Kind) -> Matrix:
    """Cut a matrix that has passed the gate into blocks, which are views of it."""
    indptr = matrix.indptr.astype(np.int64)
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    bounds = block_bounds(indptr)
    blocks = []
    for b in range(len(bounds) - 1):
        starts = indptr[bounds[b] : bounds[b + 1] + 1]
        entries = slice(starts[0], starts[-1])
        blocks.append(Block(starts - starts[0], indices[entries], matrix.data[entries]))
    return Matrix(kind, matrix.shape, indptr, bounds, blocks.__getitem__)


def as_csr(block: Block, columns: int) -> csr_array:
    arrays = block.data, block.indices.view(np.int32), block.indptr.astype(np.int32)
    return csr_array(arrays, shape=(len(block.indptr) - 1, columns))

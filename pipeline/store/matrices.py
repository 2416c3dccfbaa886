"""Sparse matrices as chunked CSR, read a block at a time through a bounded cache."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from narrows.kernels.arrays import Block
from narrows.model.matrix import Matrix
from narrows.store.entries import Draft, Entry


class BlockCache:
    """The blocks that this process keeps in memory.

    Passes go round the blocks in a cycle, where dropping the oldest would miss every time. So a
    matrix keeps the blocks that fit and streams the rest, and only another matrix evicts them.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget  # bytes
        self._lock = threading.Lock()
        self._blocks: dict[tuple[str, int], Block] = {}
        self._used = 0

    def get(self, matrix: str, number: int, load: Callable[[int], Block]) -> Block:
        with self._lock:  # Held while loading, so that threads do not each load a copy.
            if (matrix, number) in self._blocks:
                return self._blocks[matrix, number]
            block = load(number)
            size = _size(block)
            for other in [key for key in self._blocks if key[0] != matrix]:
                if self._used + size > self.budget:
                    self._used -= _size(self._blocks.pop(other))
            if self._used + size <= self.budget:
                self._blocks[matrix, number] = block
                self._used += size
            return block


def _size(block: Block) -> int:
    return sum(array.nbytes for array in block)


CACHE = BlockCache(budget=2**29)


def write_matrix(draft: Draft, name: str, matrix: Matrix) -> dict[str, Any]:
    """Write the arrays, and return the facts that `read_matrix` needs from the record."""
    shape = [int(length) for length in matrix.shape]
    draft.group(name, {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": shape})
    blocks = [block for _, block in matrix.blocks()]
    draft.array(f"{name}/indptr", matrix.indptr, ["row_start"])
    indices = np.concatenate([block.indices for block in blocks]).view(np.int32)
    draft.array(f"{name}/indices", indices, ["entry"])
    draft.array(f"{name}/data", np.concatenate([block.data for block in blocks]), ["entry"])
    return {
        "kind": matrix.kind,
        "shape": shape,
        "nonzeros": int(matrix.indptr[-1]),
        "filled_rows": len(matrix.filled_rows()),
        "bounds": matrix.bounds.tolist(),
    }


def read_matrix(entry: Entry, name: str, facts: dict[str, Any]) -> Matrix:
    indptr, bounds = entry.read(f"{name}/indptr"), np.array(facts["bounds"])
    indices, data = entry.array(f"{name}/indices"), entry.array(f"{name}/data")

    def load(number: int) -> Block:
        starts = indptr[bounds[number] : bounds[number + 1] + 1]
        entries = slice(int(starts[0]), int(starts[-1]))
        return Block(starts - starts[0], indices[entries].view(np.uint32), data[entries])

    def cached(number: int) -> Block:
        return CACHE.get(f"{entry.url}/{name}", number, load)

    rows, columns = facts["shape"]
    return Matrix(facts["kind"], (rows, columns), indptr, bounds, cached)

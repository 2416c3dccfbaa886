"""Sparse matrices as chunked CSR, read a block at a time through a bounded cache."""

import threading
from functools import cache
from typing import Any

import numpy as np

from narrows.kernels.arrays import Block
from narrows.model.blocks import BlockCache
from narrows.model.matrix import Matrix
from narrows.model.spill import Spill
from narrows.store.entries import Draft, Entry

CACHE = BlockCache(budget=2**28)


def write_matrix(draft: Draft, name: str, matrix: Matrix) -> dict[str, Any]:
    """Write the arrays, and return the facts that `read_matrix` needs from the record."""
    shape = [int(length) for length in matrix.shape]
    draft.group(name, {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": shape})
    draft.array(f"{name}/indptr", matrix.indptr, ["row_start"])
    size = int(matrix.indptr[-1])
    draft.stream(
        f"{name}/indices", size, (b.indices.view(np.int32) for _, b in matrix.blocks()), "entry"
    )
    draft.stream(f"{name}/data", size, (block.data for _, block in matrix.blocks()), "entry")
    return facts_of(matrix)


def facts_of(matrix: Matrix) -> dict[str, Any]:
    return {
        "kind": matrix.kind,
        "shape": [int(length) for length in matrix.shape],
        "nonzeros": int(matrix.indptr[-1]),
        "filled_rows": len(matrix.filled_rows()),
        "bounds": matrix.bounds.tolist(),
    }


def read_matrix(entry: Entry, name: str, facts: dict[str, Any]) -> Matrix:
    indptr = entry.read(f"{name}/indptr")
    bounds = np.array(facts["bounds"])
    indices = entry.array(f"{name}/indices")
    data = entry.array(f"{name}/data")

    def load(number: int) -> Block:
        starts = indptr[bounds[number] : bounds[number + 1] + 1]
        entries = slice(int(starts[0]), int(starts[-1]))
        return Block(starts - starts[0], indices[entries].view(np.uint32), data[entries])

    lock, spill, seen = threading.Lock(), cache(Spill), set()

    def read(number: int) -> Block:
        """A block that is asked for twice is not staying in memory, so it goes to the disk."""
        with lock:
            if number not in seen:
                seen.add(number)
                return load(number)
            if (block := spill().get(number)) is None:
                spill().put(number, block := load(number))
            return block

    rows, columns = facts["shape"]
    return Matrix(
        facts["kind"], (rows, columns), indptr, bounds, read, f"{entry.url}/{name}", CACHE
    )

"""Sparse matrices as chunked CSR, read a block at a time through a bounded cache."""

from typing import Any

import numpy as np

from narrows.kernels.arrays import Block
from narrows.model.blocks import BlockCache
from narrows.model.matrix import Matrix
from narrows.store.entries import Draft, Entry

CACHE = BlockCache(budget=2**29)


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
    return {
        "kind": matrix.kind,
        "shape": shape,
        "nonzeros": size,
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

    rows, columns = facts["shape"]
    return Matrix(
        facts["kind"], (rows, columns), indptr, bounds, load, f"{entry.url}/{name}", CACHE
    )

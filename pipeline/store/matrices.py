"""Sparse matrices as chunked CSR, read a block at a time through a bounded cache."""

import threading
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block
from narrows.matrix.blocked import Matrix, in_memory
from narrows.matrix.cache import BlockCache
from narrows.matrix.spill import Spill
from narrows.model.keys import content_key
from narrows.store.artifacts import Artifact, Draft
from narrows.store.root import Store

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
    return matrix_metadata(matrix)


def matrix_metadata(matrix: Matrix) -> dict[str, Any]:
    return {
        "kind": matrix.kind,
        "shape": [int(length) for length in matrix.shape],
        "nonzeros": int(matrix.indptr[-1]),
        "filled_rows": len(matrix.filled_rows()),
        "bounds": matrix.bounds.tolist(),
    }


def read_matrix(artifact: Artifact, name: str, metadata: dict[str, Any]) -> Matrix:
    indptr = artifact.read(f"{name}/indptr")
    bounds = np.array(metadata["bounds"])
    indices = artifact.array(f"{name}/indices")
    data = artifact.array(f"{name}/data")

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

    rows, columns = metadata["shape"]
    return Matrix(
        metadata["kind"], (rows, columns), indptr, bounds, read, f"{artifact.url}/{name}", CACHE
    )


_GRAPH_NAME = "X"


def part_key(neighbours: str, part: range) -> str:
    return content_key(neighbours, part.start, part.stop)


def save_square(store: Store, collection: str, key: str, rows: csr_array, spec: object) -> Artifact:
    """Some or all rows of a matrix whose rows and columns are both in stored order."""
    draft = store.draft(collection, key)
    metadata = write_matrix(draft, _GRAPH_NAME, in_memory(rows, "similarities"))
    return draft.commit({"spec": spec, "matrix": metadata})


def read_square(artifact: Artifact) -> Matrix:
    return read_matrix(artifact, _GRAPH_NAME, artifact.record["matrix"])

"""Sparse matrices, stored as chunked CSR and read a block at a time through a bounded cache."""

import threading
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from narrows.kernels.arrays import Block
from narrows.matrix.blocked import Matrix
from narrows.matrix.cache import BlockCache
from narrows.matrix.kinds import MAIN
from narrows.matrix.scratch.spill import Spill
from narrows.matrix.scratch.staging import Staging
from narrows.matrix.staged_rows import StagedRows
from narrows.model.keys import content_key
from narrows.store import artifacts
from narrows.store.artifacts import Artifact, Draft
from narrows.store.ingest.columns import column_writes
from narrows.store.root import Store

CACHE = BlockCache(budget=2**28)
CHUNKS_PER_JOB = 8


def _write_frame(draft: Draft, name: str, matrix: Matrix) -> dict[str, Any]:
    metadata = matrix_metadata(matrix)
    encoding = {"encoding-type": "csr_matrix", "encoding-version": "0.1.0"}
    draft.group(name, encoding | {"shape": metadata["shape"]})
    return metadata


def write_matrix(draft: Draft, name: str, matrix: Matrix) -> dict[str, Any]:
    """Write a matrix in AnnData's CSR encoding, and return the metadata for `read_matrix`."""
    size, indices = matrix.nonzeros, (b.indices.view(np.int32) for _, b in matrix.blocks())
    draft.stream(f"{name}/indices", size, indices, "entry")
    draft.stream(f"{name}/data", size, (block.data for _, block in matrix.blocks()), "entry")
    draft.array(f"{name}/indptr", matrix.indptr, ["row_start"])
    return _write_frame(draft, name, matrix)


def _write_entries(draft: Draft, name: str, size: int, rows: StagedRows, starts: range) -> Draft:
    write_indices = draft.section(f"{name}/indices", size, np.int32, "entry")
    write_data = draft.section(f"{name}/data", size, np.float64, "entry")
    for start in starts:
        cut = slice(start, min(start + starts.step, size))
        indices, data = rows.entries(cut.start, cut.stop)
        write_indices(cut, indices.view(np.int32))
        write_data(cut, data)
    return draft


def write_staged(
    draft: Draft, name: str, rows: StagedRows, matrix: Matrix, staging: Staging
) -> dict[str, Any]:
    """Write the `matrix` of some staged `rows` as `write_matrix` does, by jobs of a few chunks."""
    size = matrix.nonzeros
    chunk = artifacts.CHUNK
    calls = column_writes(draft, f"{name}/indptr", rows.pointers, "row_start")
    for low in range(0, max(1, size), CHUNKS_PER_JOB * chunk):
        high = min(size, low + CHUNKS_PER_JOB * chunk)
        own = rows.only(low, high), range(low, high, chunk)
        calls.append(partial(_write_entries, draft.branch(), name, size, *own))
    for branch in staging.map("Writing the matrix", calls):
        draft.merge(branch)
    return _write_frame(draft, name, matrix)


def _filled_rows(matrix: Matrix) -> int:
    blocks = pairwise(matrix.bounds.tolist())
    lengths = (np.diff(matrix.pointers[start : stop + 1]) for start, stop in blocks)
    return int(sum(map(np.count_nonzero, lengths)))


def matrix_metadata(matrix: Matrix) -> dict[str, Any]:
    """Return the description of a matrix that goes into an artifact's record."""
    return {
        "kind": matrix.kind,
        "shape": [int(length) for length in matrix.shape],
        "nonzeros": matrix.nonzeros,
        "filled_rows": _filled_rows(matrix),
        "bounds": matrix.bounds.tolist(),
    }


def read_matrix(artifact: Artifact, name: str, metadata: dict[str, Any]) -> Matrix:
    """Open a stored matrix. Its blocks are read when they are needed."""
    is_short = metadata["shape"][0] < artifacts.CHUNK
    indptr = (artifact.read if is_short else artifact.array)(f"{name}/indptr")
    bounds = np.array(metadata["bounds"])
    indices = artifact.array(f"{name}/indices")
    data = artifact.array(f"{name}/data")

    def load(number: int) -> Block:
        starts = indptr[bounds[number] : bounds[number + 1] + 1]
        nonzeros = slice(int(starts[0]), int(starts[-1]))
        return Block(starts - starts[0], indices[nonzeros].view(np.uint32), data[nonzeros])

    lock, spill, seen = threading.Lock(), cache(Spill), set()
    has_passes = threading.Event()

    def read(number: int) -> Block:
        """Return a block. Spill it to disk once it is clear that the cache will not keep it."""
        with lock:
            if number not in seen and not has_passes.is_set():
                seen.add(number)
                return load(number)
            if (block := spill().get(number)) is None:
                block = load(number)
                spill().put(number, block)
            return block

    kind, (rows, columns) = metadata["kind"], metadata["shape"]
    key = f"{artifact.url}/{name}"
    shape = rows, columns
    return Matrix(kind, shape, indptr, bounds, read, key, CACHE, expect_passes=has_passes.set)


def part_key(neighbours: str, part: range) -> str:
    """Return the key of the part of a neighbour search that covers a range of rows."""
    return content_key(neighbours, part.start, part.stop)


def save_square(store: Store, collection: str, key: str, rows: Matrix, spec: object) -> Artifact:
    """Save some or all rows of a square matrix whose rows and columns are in stored order."""
    draft = store.draft(collection, key)
    return draft.commit({"spec": spec, "matrix": write_matrix(draft, MAIN, rows)})


def read_square(artifact: Artifact) -> Matrix:
    """Open a matrix that `save_square` wrote."""
    return read_matrix(artifact, MAIN, artifact.record["matrix"])

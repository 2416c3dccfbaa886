"""An external sort that turns a COO stream into blocks of shuffled rows.

Memory holds one batch or one bucket of rows at a time, and a few numbers for each row.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array

from narrows.kernels.arrays import Block, Ints
from narrows.matrix.blocked import Matrix, block_bounds
from narrows.matrix.cache import BlockCache
from narrows.matrix.coo import CooBatch, compact, joined
from narrows.matrix.kinds import Kind
from narrows.matrix.scratch.files import ScratchFile, Slot
from narrows.matrix.validation import check_matrix

GROUPS = 4096  # Each batch is sorted into this many groups of consecutive stored rows.
BUCKET = 2**20  # Groups are gathered into buckets of about this many nonzeros.


def _buckets(
    batches: Iterable[CooBatch], shape: tuple[int, int], position: Ints
) -> Iterator[coo_array]:
    """Yield the matrix in stored order, one bucket of consecutive rows at a time."""
    place, span = np.empty(shape[0], np.int32), -(-shape[0] // GROUPS)
    place[position] = np.arange(shape[0], dtype=np.int32)
    scratch, before = ScratchFile(), np.zeros(GROUPS + 1, np.int64)
    sorted_batches: list[tuple[Ints, list[Slot]]] = []
    for batch in batches:
        rows = place[batch.rows]
        group = (rows // span).astype(np.uint16)  # NumPy sorts these in linear time.
        starts = np.concatenate([[0], np.cumsum(np.bincount(group, minlength=GROUPS))])
        ordered = batch._replace(rows=rows).only(np.argsort(group, kind="stable"))
        sorted_batches.append((starts.astype(np.int32), [*map(scratch.put, ordered)]))
        before += starts
    first = 0
    while first * span < shape[0]:
        last = max(first + 1, int(np.searchsorted(before, before[first] + BUCKET, "right")) - 1)
        rows, columns, values = joined(
            CooBatch(*(scratch.get(slot, starts[first], starts[last]) for slot in slots))
            for starts, slots in sorted_batches
        )
        size = min(last * span, shape[0]) - first * span, shape[1]
        yield coo_array((values.astype(np.float64), (rows - first * span, columns)), shape=size)
        first = last


def shuffled(
    batches: Iterable[CooBatch], shape: tuple[int, int], position: Ints, kind: Kind, source: str
) -> Matrix:
    """Return the matrix with its rows in the order of `position`, backed by a scratch file.

    It equals `in_memory(check_matrix(whole)[position])`, but the whole is never in memory.
    """
    scratch, lengths = ScratchFile(), [np.zeros(1, np.int32)]
    parts: list[tuple[int, Slot, Slot]] = []  # each bucket's first nonzero, columns and values
    for bucket in _buckets(batches, shape, position):
        rows = check_matrix(bucket, source, kind=kind)
        first = parts[-1][0] + parts[-1][1].length if parts else 0
        columns = scratch.put(rows.indices.astype(np.uint32))
        parts.append((first, columns, scratch.put(compact(rows.data))))
        lengths.append(np.diff(rows.indptr).astype(np.int32))
    indptr = np.cumsum(np.concatenate(lengths), dtype=np.int64)
    bounds = block_bounds(indptr)

    def read(b: int) -> Block:
        starts = indptr[bounds[b] : bounds[b + 1] + 1]
        low, high = int(starts[0]), int(starts[-1])
        block = Block(starts - low, np.empty(high - low, np.uint32), np.empty(high - low))
        for first, columns, values in parts:
            start = max(low, first)
            stop = min(high, first + columns.length)
            if start < stop:
                within, cut = slice(start - low, stop - low), (start - first, stop - first)
                block.indices[within] = scratch.get(columns, *cut)
                block.data[within] = scratch.get(values, *cut)
        return block

    return Matrix(kind, shape, indptr, bounds, read, cache=BlockCache(0))

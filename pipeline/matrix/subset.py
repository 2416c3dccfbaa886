"""Some rows of a blocked matrix or of a stream, as a matrix of their own."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Block, Ints
from narrows.matrix.blocked import BLOCK_NONZEROS, Matrix, as_block, as_csr, in_memory, rows_of
from narrows.matrix.cache import BlockCache
from narrows.matrix.coo import CooStream, joined

HELD_NONZEROS = 2 * BLOCK_NONZEROS  # A subset with more is read from its matrix in every pass.


def subset(matrix: Matrix, rows: Ints) -> tuple[Matrix, Ints]:
    """Return some ascending rows with only the columns that they use, and the columns' numbers."""
    if len(rows) == matrix.shape[0]:
        return matrix, np.arange(matrix.shape[1])
    cuts = np.searchsorted(rows, matrix.bounds)
    used = np.flatnonzero(np.diff(cuts)).tolist()

    def selected(b: int) -> csr_array:
        own = rows[cuts[b] : cuts[b + 1]] - matrix.bounds[b]
        return as_csr(matrix.block(b), matrix.shape[1])[own]

    indptr = np.concatenate([[0], np.cumsum(matrix.indptr[rows + 1] - matrix.indptr[rows])])
    held = [*map(selected, used)] if indptr[-1] <= HELD_NONZEROS else []
    is_used = np.zeros(matrix.shape[1], bool)
    for part in held or map(selected, used):
        is_used[part.indices] = True
    columns, place = np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int32) - 1

    def narrowed(part: csr_array) -> csr_array:
        arrays = part.data, place[part.indices], part.indptr
        return csr_array(arrays, shape=(part.shape[0], len(columns)))

    if held:
        whole = held[0] if len(held) == 1 else vstack(held, format="csr")
        return in_memory(narrowed(whole), matrix.kind), columns

    def read(b: int) -> Block:
        return as_block(narrowed(selected(used[b])))

    shape = len(rows), len(columns)
    return Matrix(matrix.kind, shape, indptr, np.unique(cuts), read, cache=BlockCache(0)), columns


def of_block(matrix: Matrix, number: int) -> Matrix:
    """Return one block as a matrix of its own."""
    block = matrix.block(number)
    rows = len(block.indptr) - 1
    shape = rows, matrix.shape[1]
    return Matrix(matrix.kind, shape, block.indptr, np.array([0, rows]), lambda _: block)


def head(matrix: Matrix, rows: int) -> Matrix:
    """Return the first rows. Those of a stored matrix are a random sample."""
    if rows >= matrix.shape[0]:
        return matrix
    bounds = np.append(matrix.bounds[matrix.bounds < rows], rows)

    def read(b: int) -> Block:
        return rows_of(matrix.read(b), 0, bounds[b + 1] - bounds[b])

    shape = rows, matrix.shape[1]
    pointers = matrix.pointers[: rows + 1]
    return matrix.view(f"head {rows}", shape=shape, pointers=pointers, bounds=bounds, read=read)


def emptied_after(matrix: Matrix, count: int) -> Matrix:
    """Return a matrix of the same shape, in which all but so many rows are empty."""
    rows = matrix.shape[0]
    if count == rows:
        return matrix
    indptr = np.minimum(matrix.indptr, matrix.indptr[count])
    bounds = np.append(matrix.bounds[matrix.bounds < max(1, count)], rows)

    def read(b: int) -> Block:
        block = matrix.read(b)
        starts = indptr[bounds[b] : bounds[b + 1] + 1] - indptr[bounds[b]]
        return Block(starts, block.indices[: starts[-1]], block.data[: starts[-1]])

    return matrix.view(f"first {count}", pointers=indptr, bounds=bounds, read=read)


def pieces(matrix: Matrix, start: int, stop: int) -> Iterator[tuple[slice, Block]]:
    """Yield the rows from `start` to `stop` as `Matrix.blocks` does, without copying them."""
    for b in range(int(np.searchsorted(matrix.bounds, start, "right")) - 1, len(matrix.bounds) - 1):
        span = matrix.span(b)
        low, high = max(start, span.start), min(stop, span.stop)
        if low >= high:
            return
        yield slice(low, high), rows_of(matrix.block(b), low - span.start, high - span.start)


def sampled_rows(rows: int, most: int) -> Ints:
    """Return at most so many row numbers in ascending order, drawn with a fixed seed."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def rows_of_stream(values: CooStream, rows: Ints) -> csr_array:
    """Return some ascending rows of a stream, in one pass over it."""
    cells = joined(batch.only(np.isin(batch.rows, rows)) for batch in values.batches())
    places = np.searchsorted(rows, cells.rows)
    shape = len(rows), values.shape[1]
    return csr_array((cells.values.astype(np.float64), (places, cells.columns)), shape)

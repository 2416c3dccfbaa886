"""Products of sparse rows with a dense table of shape (features, width).

The columns are taken a tile at a time, so that a tile's sums stay in registers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from narrows.kernels.arrays import Block, Floats
from narrows.kernels.jit import inline, kernel
from narrows.kernels.simd import LANES, load, prefetch, store, total, zeros

_LOOKAHEAD = 12  # how many entries ahead the table is prefetched

# Its arguments are (block, row, scale, table, first column, a vector of length width).
Tile = Callable[[Block, int, float, Any, int, Any], None]


@inline
def _fetch_ahead(block: Block, j: int, table: Any, first: int, span: int) -> None:
    ahead = block.indices[min(j + np.uint64(_LOOKAHEAD), np.uint64(len(block.indices) - 1))]
    for offset in range(0, span, 8):
        prefetch(table, ahead * table.shape[1] + first + offset)


def _gather(lanes: int, extra: int) -> Tile:
    """Build the step of `row_times` for a tile of `lanes + extra` columns."""

    def tile(block: Block, i: int, scale: float, table: Any, first: int, out: Any) -> None:
        sums = zeros(table, lanes)
        if extra:
            sums2 = zeros(table, extra)
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            _fetch_ahead(block, j, table, first, lanes + extra)
            at, x = block.indices[j] * table.shape[1] + first, block.data[j]
            sums = sums + load(table, at, lanes) * x
            if extra:
                sums2 = sums2 + load(table, at + lanes, extra) * x
        store(out, first, sums * scale)
        if extra:
            store(out, first + lanes, sums2 * scale)

    return inline(tile)


def _scatter(lanes: int, extra: int) -> Tile:
    """Build the step of `add_outer` for a tile of `lanes + extra` columns."""

    def tile(block: Block, i: int, scale: float, table: Any, first: int, shares: Any) -> None:
        share = load(shares, first, lanes) * scale
        if extra:
            share2 = load(shares, first + lanes, extra) * scale
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            _fetch_ahead(block, j, table, first, lanes + extra)
            at, x = block.indices[j] * table.shape[1] + first, block.data[j]
            store(table, at, load(table, at, lanes) + share * x)
            if extra:
                store(table, at + lanes, load(table, at + lanes, extra) + share2 * x)

    return inline(tile)


def _over_tiles(make: Callable[[int, int], Tile]) -> Callable[[Block, int, float, Any, Any], None]:
    """Build a function that covers all the columns of a table with the tiles that `make` builds."""
    # 24 columns take two vectors, because LLVM scalarises a length that is not a power of two.
    tile8, tile16, tile24, tile32 = make(8, 0), make(16, 0), make(16, 8), make(32, 0)

    def whole(block: Block, i: int, scale: float, table: Any, vector: Any) -> None:
        for first in range(0, table.shape[1], 32):
            left = table.shape[1] - first
            if left >= 32:
                tile32(block, i, scale, table, first, vector)
            elif left == 24:
                tile24(block, i, scale, table, first, vector)
            elif left == 16:
                tile16(block, i, scale, table, first, vector)
            else:
                tile8(block, i, scale, table, first, vector)

    return inline(whole)


# row_times(block, i, scale, table, out):       out = scale * row @ table
# add_outer(block, i, scale, table, shares):    table += scale * outer(row, shares)
row_times, add_outer = _over_tiles(_gather), _over_tiles(_scatter)


@kernel
def multiply(block: Block, table: Floats, out: Floats) -> None:
    """Set `out` to block @ table."""
    for i in range(len(out)):
        row_times(block, i, 1.0, table, out[i])


@kernel
def add_transposed_product(block: Block, right: Floats, table: Floats) -> None:
    """Add block.T @ right to `table`."""
    for i in range(len(right)):
        add_outer(block, i, 1.0, table, right[i])


@kernel
def products_at_entries(block: Block, left: Floats, table: Floats, out: Floats) -> None:
    """Set `out` to left @ table.T at the block's entries only. `left` is (rows, width)."""
    width = table.shape[1]
    for i in range(len(left)):
        for j in range(block.indptr[i], block.indptr[i + 1]):
            sums, at = zeros(table, LANES), block.indices[j] * width
            for c in range(0, width, LANES):
                sums = sums + load(left, i * width + c, LANES) * load(table, at + c, LANES)
            out[j] = total(sums)


@kernel
def orthonormalise(vectors: Floats) -> None:
    """Orthonormalise the rows in place and in order, by modified Gram-Schmidt.

    The length of a row must be a multiple of LANES.
    """
    length = vectors.shape[1]
    for a in range(len(vectors)):
        for b in range(a + 1):
            sums = zeros(vectors, LANES)
            for r in range(0, length, LANES):
                sums = sums + load(vectors[a], r, LANES) * load(vectors[b], r, LANES)
            product = total(sums)
            shrink = 1 / np.sqrt(product) if b == a and product > 0 else 0.0
            for r in range(0, length, LANES):
                own, other = load(vectors[a], r, LANES), load(vectors[b], r, LANES)
                store(vectors[a], r, own * shrink if b == a else own - other * product)

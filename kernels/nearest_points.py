"""The points that have the largest dot products with each row, for dense vectors of int16.

All the arithmetic is exact, so the result depends neither on the CPU nor on the other rows. No
table of products is written: each is compared with the row's best while it is in the cache.

A product and its point are ranked as one key, `product * PLACES - point`. So the earlier point wins
a tie. A vector is passed as `Pairs`, which is its int16 viewed as int32.
"""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Float32Array, Floats, Ints
from narrows.kernels.jit import inline, kernel
from narrows.kernels.simd import (
    LANES,
    add_pair_products,
    any_reaches,
    as_floats,
    larger,
    load,
    smaller,
    store,
    zeros,
)

Pairs = NDArray[np.int32]

PLACES = 2**20  # more than there are points
PANEL = 32  # the rows that are searched together, each in a lane
TILE = 4  # the points that are multiplied with a panel at once


@kernel
def round_directions(vectors: Float32Array, centre: Floats, length: int, out: Float32Array) -> None:
    """Write each vector's direction from the centre, scaled to a length and rounded."""
    for i in range(len(vectors)):
        squares = 0.0
        for j in range(len(centre)):
            offset = vectors[i, j] - centre[j]
            squares += offset * offset
        scale = length / max(np.sqrt(squares), 1e-300)
        for j in range(len(centre)):
            out[i, j] = np.rint((vectors[i, j] - centre[j]) * scale)


@inline
def _multiply(panel: Pairs, points: Pairs, first: int, products: Floats) -> None:
    """Write the products of a panel with four points. Past the end, the last point is repeated."""
    last = len(points) - 1
    second = min(first + 1, last)
    third = min(first + 2, last)
    fourth = min(first + 3, last)
    a = b = c = d = zeros(panel, PANEL)
    for j in range(len(panel)):
        pairs = load(panel, j * PANEL, PANEL)
        a = add_pair_products(a, pairs, points[np.uint64(first), j])
        b = add_pair_products(b, pairs, points[np.uint64(second), j])
        c = add_pair_products(c, pairs, points[np.uint64(third), j])
        d = add_pair_products(d, pairs, points[np.uint64(fourth), j])
    store(products, 0, as_floats(a))
    store(products, PANEL, as_floats(b))
    store(products, 2 * PANEL, as_floats(c))
    store(products, 3 * PANEL, as_floats(d))


@inline
def _insert(products: Floats, point: int, ranking: Floats) -> None:
    """Put one point into the ranking of each row of a panel, where it is good enough."""
    lowest = (len(ranking) - 1) * PANEL
    for lane in range(0, PANEL, LANES):
        keys = load(products, lane, LANES) * PLACES - point
        if not any_reaches(keys - load(ranking, lowest + lane, LANES), 0.0):
            continue
        # Each rank keeps the larger key and hands down the smaller, which needs no branch.
        for rank in range(len(ranking)):
            held = load(ranking, rank * PANEL + lane, LANES)
            store(ranking, rank * PANEL + lane, larger(held, keys))
            keys = smaller(held, keys)


@kernel
def offer_points(
    rows: Pairs, chosen: Ints, points: Pairs, first_point: int, best: Floats,
    panel: Pairs, products: Floats, ranking: Floats,
) -> None:  # fmt: skip
    """Update the best keys of the chosen rows with some points, numbered from `first_point`.

    `best` is (rows, ranks), from the largest key down, and starts as -inf. The scratch space is
    `panel` (pairs, PANEL), `products` (TILE, PANEL) and `ranking` (ranks, PANEL).
    """
    for start in range(0, len(chosen), PANEL):
        count = min(PANEL, len(chosen) - start)
        for lane in range(PANEL):
            row = chosen[start + min(lane, count - 1)]
            for j in range(len(panel)):
                panel[j, lane] = rows[row, j]
            for rank in range(len(ranking)):
                ranking[rank, lane] = best[row, rank]
        for first in range(0, len(points), TILE):
            _multiply(panel, points, first, products)
            for i in range(min(TILE, len(points) - first)):
                _insert(products[i], first_point + first + i, ranking)
        for lane in range(count):
            for rank in range(len(ranking)):
                best[chosen[start + lane], rank] = ranking[rank, lane]

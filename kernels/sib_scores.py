"""The gain from adding a row to a cluster in sequential IB, both exactly and by a fast screen.

With f(t) = t ln t, row weights x_y of mass x, and the cluster's weights t_y of mass t (without
the row), the objective I(T;Y) - H(T)/beta is, up to a term that is the same for every cluster,

    score = sum_y [f(t_y + x_y) - f(t_y)] - (1 - 1/beta) [f(t + x) - f(t)]        (nats)

The screen uses f(t + x) - f(t) = x (1 + ln(t + theta x)), where theta lies between 1/e (t = 0)
and 1/2 (t >> x). It fixes theta and takes a one-instruction logarithm, across all clusters at
once. Both errors are bounded, so the screen can also prove that a cluster cannot win.

For the Bayes factor, f is the F of `criterion.py`. In counts, its difference is the sum of
ln(t + a + i) over i < x, or about x ln(t + a - theta + theta x): the same screen, shifted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from narrows.kernels.arrays import Block, Float32Array, Floats, Ints, aligned_zeros
from narrows.kernels.criterion import Criterion, cell_term, fill_margin_terms, margin_term
from narrows.kernels.elementary import LN2, log
from narrows.kernels.jit import inline
from narrows.kernels.joint import weight
from narrows.kernels.simd import LANES, bit_pattern, load, padded, prefetch, store, total, zeros

THETA = 0.41
# Per unit of row mass, fixing theta errs by -0.050 to +0.109 nats and the rough logarithm by
# -0.060 to 0. A difference of two scores errs by at most the sum of both ranges.
SCREEN_ERROR = 0.22
# In the same unit, one float32 addition can lose 2^-24 of up to 89 nats in each of two scores.
ROUNDING_ERROR = 1.1e-5
_LOOKAHEAD = 16  # how many entries ahead the sketch is prefetched


class Clusters(NamedTuple):
    """The sums of a hard partition."""

    table: Floats  # (k, features): p(t, y)
    sketch: Float32Array  # (features, width): the table transposed, plus `sketch_offset`
    mass: Floats  # (width,): p(t)
    mass_terms: Floats  # (width,): f(p(t))
    size: Ints  # (k,): the number of rows


class Scratch(NamedTuple):
    """The working arrays for scoring one row."""

    row: Floats  # the current row's weights, padded with zeros
    gathered: Floats  # one cluster's weights at the row's features
    shift: Float32Array  # (width,): theta, or theta - 1 to take the row out of its own cluster
    sums: Float32Array  # (width,): the first term of the screened score, before scaling
    size_cost: Floats  # (width,): the second term of the score
    scores: Floats  # (width,): screened scores


@register_jitable(forceinline=True)  # Python calls it too.
def sketch_offset(criterion: Criterion) -> float:
    """Return the shift that adapts the screen to the Bayes factor. It is 0 for information."""
    return (criterion.cell - THETA) * criterion.unit


@inline
def screen_error(criterion: Criterion) -> float:
    """Return the bound on the screen's error, in nats per unit of row mass.

    A prior below 1 widens the bound, because a cell's first count then costs far more than its
    next.
    """
    return SCREEN_ERROR - (0.5 * log(criterion.cell) if 0 < criterion.cell < 1 else 0.0)


def new_clusters(table: Floats, size: Ints, criterion: Criterion) -> Clusters:
    """Build a partition's sums from its table, (k, features), and its cluster sizes, (k,)."""
    k, features = table.shape
    width = padded(k)
    sketch = aligned_zeros(features, width, np.float32)
    sketch[:, :k] = table.T + sketch_offset(criterion) if criterion.unit else table.T
    mass, mass_terms = np.zeros(width), np.zeros(width)
    mass[:k] = table.sum(axis=1)
    fill_margin_terms(mass, criterion, mass_terms)
    return Clusters(table, sketch, mass, mass_terms, size)


def new_scratch(k: int, features: int) -> Scratch:
    width = padded(k)
    return Scratch(
        row=np.zeros(features + LANES),
        gathered=np.zeros(features + LANES),
        shift=np.full(width, THETA, np.float32),
        sums=np.zeros(width, np.float32),
        size_cost=np.zeros(width),
        scores=np.zeros(width),
    )


def _screen_tile(
    lanes: int, extra: int
) -> Callable[[Block, int, float, Float32Array, int, Scratch], int]:
    """Build the function that sums the screen for `lanes + extra` clusters from `first` on.

    The sums stay in registers. There are two vectors because LLVM scalarises one whose length is
    not a power of two.
    """
    span = lanes + extra

    def tile(
        block: Block, i: int, scale: float, sketch: Float32Array, first: int, s: Scratch
    ) -> int:
        width, last = sketch.shape[1], np.uint64(len(block.indices) - 1)
        shift, sums = load(s.shift, first, lanes), zeros(sketch, lanes)
        if extra:
            shift2, sums2 = load(s.shift, first + lanes, extra), zeros(sketch, extra)
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            ahead = block.indices[min(j + np.uint64(_LOOKAHEAD), last)] * width + first
            for offset in range(0, span + 8, 16):  # every cache line that the tile can touch
                prefetch(sketch, ahead + min(offset, span - 1))
            x = np.float32(block.data[j] * scale)
            at = block.indices[j] * width + first
            sums = sums + bit_pattern(load(sketch, at, lanes) + shift * x) * x
            if extra:
                sums2 = sums2 + bit_pattern(load(sketch, at + lanes, extra) + shift2 * x) * x
        store(s.sums, first, sums)
        if extra:
            store(s.sums, first + lanes, sums2)
        return span

    return inline(tile)


_tile8, _tile16, _tile24 = _screen_tile(8, 0), _screen_tile(16, 0), _screen_tile(16, 8)
_tile32, _tile40 = _screen_tile(32, 0), _screen_tile(32, 8)


@inline
def screen(
    block: Block, i: int, scale: float, mass: float, own: int, clusters: Clusters,
    criterion: Criterion, s: Scratch,
) -> None:  # fmt: skip
    """Fill `s.size_cost` exactly and `s.scores` approximately, for row `i` taken out of `own`.

    All the scores are offset by the same constant.
    """
    width, keep = len(s.scores), 1 - criterion.inv_beta
    s.shift[own] = THETA - 1
    first = int(np.int64(0))  # For a literal 0, numba would compile every tile a second time.
    while first < width:
        if width - first >= 40:
            first += _tile40(block, i, scale, clusters.sketch, first, s)
        elif width - first == 32:
            first += _tile32(block, i, scale, clusters.sketch, first, s)
        elif width - first == 24:
            first += _tile24(block, i, scale, clusters.sketch, first, s)
        elif width - first == 16:
            first += _tile16(block, i, scale, clusters.sketch, first, s)
        else:
            first += _tile8(block, i, scale, clusters.sketch, first, s)
    s.shift[own] = THETA

    for c in range(0, width, LANES):
        joined = margin_term(load(clusters.mass, c, LANES) + mass, criterion)
        store(s.size_cost, c, (joined - load(clusters.mass_terms, c, LANES)) * keep)
    left = margin_term(clusters.mass[own] - mass, criterion)
    s.size_cost[own] = (clusters.mass_terms[own] - left) * keep
    for c in range(width):
        s.scores[c] = s.sums[c] * (LN2 / 2**23) - s.size_cost[c]


@inline
def load_row(block: Block, i: int, scale: float, row: Floats) -> None:
    """Copy the weights of row i into `row`, followed by a vector of zeros."""
    start = np.uint64(block.indptr[i])
    length = np.uint64(block.indptr[i + 1]) - start
    for j in range(length):
        row[j] = weight(block.data[start + j], scale)
    store(row, length, zeros(row, LANES))


@inline
def exact_score(
    block: Block, i: int, c: int, own: int, table: Floats, criterion: Criterion, s: Scratch
) -> float:
    """Return the exact score of cluster `c` for row i. Call `screen` and `load_row` first."""
    start = np.uint64(block.indptr[i])
    length = np.uint64(block.indptr[i + 1]) - start
    for j in range(length):
        s.gathered[j] = table[np.uint64(c), block.indices[start + j]]
    inside = 1.0 if c == own else 0.0
    sums = zeros(table, LANES)
    # Past the row's end x is 0, so whatever is left in `gathered` cancels.
    for j in range(0, np.int64(length), LANES):
        x = load(s.row, j, LANES)
        current = load(s.gathered, j, LANES) - x * inside
        sums = sums + (cell_term(current + x, criterion) - cell_term(current, criterion))
    return float(total(sums) - s.size_cost[c])

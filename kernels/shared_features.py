"""The sum of a term over the features that a query row shares with each row of a tile.

The tile is an inverted index, so a query touches only the rows that have its features. The few
common features, which would be most of that work, are dense columns that are added a vector at a
time. A term is a function of the query's value u and the tile's value v, and is 0 where v is 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block, Floats, Ints
from narrows.kernels.elementary import log, xlogx
from narrows.kernels.jit import inline
from narrows.kernels.simd import LANES, larger, load, prefetch, smaller, store, zeros

PRODUCT, OVERLAP, BOTH, MIXING, SKEW = range(5)
STRIP = 32  # the number of a tile's rows whose sums stay in registers
QUERY_GROUP = 8  # the number of query rows that use a strip while it is in the L1 cache


class Queries(NamedTuple):
    """The query rows, whose neighbours are sought, split into their common and rare features."""

    first: int
    common: Block  # Its columns are numbered among the common features only.
    rare: Block


class Tile(NamedTuple):
    """Consecutive rows, indexed by feature. Their number is rounded up to a multiple of STRIP."""

    first: int
    dense: Floats  # (strips, common features, STRIP)
    indptr: Ints  # (features + 1,): where each rare feature's list starts in the next two arrays
    rows: NDArray[np.uint16]
    values: Floats  # padded at the end by one SIMD vector


@inline
def _product(u: float, v: Any) -> Any:
    return v * u


@inline
def _overlap(u: float, v: Any) -> Any:
    """Return min(|u|, |v|) if the signs agree, and 0 otherwise."""
    return larger(smaller(v * (1.0 if u > 0 else -1.0), abs(u)), 0.0)


@inline
def _both(u: float, v: Any) -> Any:
    """Return u + v, or 0 if v is 0. Other values must lie between 1e-150 and 1e150."""
    return smaller(v * 1e300, u) + v


@inline
def mixing(u: Any, v: Any) -> Any:
    """Return f(u + v) - f(u) - f(v), where f(t) = t ln t."""
    return xlogx(v + u) - (xlogx(v) + xlogx(u))


@inline
def _skew(u: float, v: Any) -> Any:
    return log(v * (1 / u) + 1.0) * u


def _summing(term: Callable[[float, Any], Any], costly: bool) -> Any:
    """Build `sum_shared` for one term. A `costly` term is vectorised for the rare features too."""

    @inline
    def set_common(block: Block, first: int, count: int, tile: Tile, sums: Floats) -> None:
        for strip in range(len(tile.dense)):
            columns = strip * tile.dense.shape[1]
            for g in range(count):
                found = zeros(sums, STRIP)
                i = first + g
                for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
                    v = load(tile.dense, (columns + block.indices[j]) * STRIP, STRIP)
                    found = found + term(block.data[j], v)
                store(sums, g * sums.shape[1] + strip * STRIP, found)

    @inline
    def add_rare(block: Block, i: int, tile: Tile, sums: Floats, terms: Floats) -> None:
        rows, values, last = tile.rows, tile.values, np.uint64(len(block.indices) - 1)
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            ahead = tile.indptr[block.indices[min(j + np.uint64(2), last)]]
            prefetch(rows, ahead)
            for offset in 0, 8, 16:
                prefetch(values, ahead + offset)
            y, u = block.indices[j], block.data[j]
            start = np.uint64(tile.indptr[y])
            length = np.uint64(tile.indptr[y + np.uint64(1)]) - start
            if costly:
                for r in range(0, np.int64(length), LANES):
                    store(terms, r, term(u, load(values, tile.indptr[y] + r, LANES)))
            for t in range(length):
                sums[rows[start + t]] += terms[t] if costly else term(u, values[start + t])

    def add(
        asking: Queries, first: int, count: int, tile: Tile, sums: Floats, terms: Floats
    ) -> None:
        set_common(asking.common, first, count, tile, sums)
        for g in range(count):
            add_rare(asking.rare, first + g, tile, sums[g], terms)

    return inline(add)


_products, _overlaps = _summing(_product, costly=False), _summing(_overlap, costly=False)
_boths = _summing(_both, costly=False)
_mixings, _skews = _summing(mixing, costly=True), _summing(_skew, costly=True)


def dense_share(term: int) -> float:
    """Return the share of rows above which a feature is faster to handle as a dense column."""
    return 0.7 if term in (MIXING, SKEW) else 0.15


@inline
def sum_shared(
    term: int, asking: Queries, first: int, count: int, tile: Tile, sums: Floats, terms: Floats
) -> None:
    """Fill `sums`, (count, tile length), for the query rows from `first` on. `terms` is scratch."""
    if term == PRODUCT:
        _products(asking, first, count, tile, sums, terms)
    elif term == OVERLAP:
        _overlaps(asking, first, count, tile, sums, terms)
    elif term == BOTH:
        _boths(asking, first, count, tile, sums, terms)
    elif term == MIXING:
        _mixings(asking, first, count, tile, sums, terms)
    else:
        _skews(asking, first, count, tile, sums, terms)

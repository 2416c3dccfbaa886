"""The search for each row's nearest neighbours among the rows of one tile.

A pair's score is computed from a sum s over the features that the two rows share, and from one
number for each row, a and b. A higher score is closer. A pair that scores NaN is never kept.
"""

from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.jit import inline, kernel
from narrows.kernels.shared_features import Queries, Tile, mixing, sum_shared
from narrows.kernels.simd import LANES, any_reaches, load, store

DIFFERENCE, DICE, JACCARD, MIXTURE = range(4)
NO_NEIGHBOUR = 2**62  # marks a place in a heap that no neighbour has taken


class Scoring(NamedTuple):
    """How a pair of rows is scored."""

    term: int  # which term of `shared_features.py` is summed
    form: int  # DIFFERENCE, DICE, JACCARD or MIXTURE
    floor: float  # the lowest score that a neighbour may have


class Heaps(NamedTuple):
    """A min-heap of neighbours for each query row. Each starts full of (floor, NO_NEIGHBOUR)."""

    indptr: Ints
    scores: Floats
    names: Ints  # the neighbours' positions in the input; the lower one wins a tie
    offered: Ints  # (rows,): for a heap with no room, how many rows reached the floor


@inline
def _score(form: int, s: Any, a: float, b: Any) -> Any:
    if form == DIFFERENCE:
        return s - (b + a)
    if form == DICE:
        return s / (b + a)
    if form == JACCARD:
        return s / ((b + a) - s)
    return (s - mixing(a, b)) / (b + a)


@inline
def _worse(score: float, name: int, other_score: float, other_name: int) -> bool:
    return score < other_score or (score == other_score and name > other_name)


@inline
def _replace_worst(scores: Floats, names: Ints, score: float, name: int) -> None:
    """Replace the top of a heap, which is its worst neighbour, and sift the new one down."""
    place, child = 0, 1
    while child < len(scores):
        right = min(child + 1, len(scores) - 1)
        if _worse(scores[right], names[right], scores[child], names[child]):
            child = right
        if not _worse(scores[child], names[child], score, name):
            break
        scores[place], names[place] = scores[child], names[child]
        place, child = child, 2 * child + 1
    scores[place], names[place] = score, name


@inline
def _update_heap(
    i: int, sums: Floats, a: float, b: Floats, names: Ints, scoring: Scoring, heaps: Heaps,
    scratch: Floats,
) -> None:  # fmt: skip
    """Score the tile's rows against query row i, and keep the best in its heap."""
    heap = heaps.scores[heaps.indptr[i] : heaps.indptr[i + 1]]
    heap_names = heaps.names[heaps.indptr[i] : heaps.indptr[i + 1]]
    threshold = heap[0] if len(heap) else scoring.floor
    for r in range(0, len(sums), LANES):
        scores = _score(scoring.form, load(sums, r, LANES), a, load(b, r, LANES))
        if not any_reaches(scores, threshold):
            continue
        store(scratch, 0, scores)
        for lane in range(LANES):
            if len(heap) == 0:
                heaps.offered[i] += scratch[lane] >= threshold
            elif _worse(threshold, heap_names[0], scratch[lane], names[r + lane]):
                _replace_worst(heap, heap_names, scratch[lane], names[r + lane])
                threshold = heap[0]


@kernel
def search_tile(
    asking: Queries, a: Floats, side: Labels, tile: Tile, b: Floats, names: Ints, scoring: Scoring,
    heaps: Heaps, sums: Floats, scratch: Floats,
) -> None:  # fmt: skip
    """Update the heap of every query row with the rows of the tile.

    `names` and `scratch` have the tile's length. `sums` is scratch space of shape (QUERY_GROUP,
    length). `b` has one row of that length for each `side` that a query row may be on.
    """
    for first in range(0, len(a), len(sums)):
        count = min(len(sums), len(a) - first)
        sum_shared(scoring.term, asking, first, count, tile, sums, scratch)
        for i in range(first, first + count):
            itself = asking.first + i - tile.first
            if 0 <= itself < len(names):
                sums[i - first, itself] = np.nan
            _update_heap(i, sums[i - first], a[i], b[side[i]], names, scoring, heaps, scratch)

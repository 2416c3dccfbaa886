"""Each row's best neighbours among the rows of a tile.

A pair's score comes from its sum s over shared features, and from one number for each of its
rows, a and b. Higher is closer. A score of NaN is never a neighbour's.
"""

from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.jit import inline, kernel
from narrows.kernels.shared_features import Asking, Tile, mixing, sum_shared
from narrows.kernels.simd import LANES, any_reaches, load, store

DIFFERENCE, DICE, JACCARD, MIXTURE = range(4)
NOBODY = 2**62


class Scoring(NamedTuple):
    term: int
    form: int
    floor: float  # the lowest score that a neighbour may have


class Heaps(NamedTuple):
    """A heap for each row, with its worst neighbour on top. It starts full of (floor, NOBODY)."""

    indptr: Ints
    scores: Floats
    names: Ints  # of the neighbours; of two with one score, the lower name is the better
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
def _offer(
    i: int, sums: Floats, a: float, b: Floats, names: Ints, scoring: Scoring, heaps: Heaps,
    scratch: Floats,
) -> None:  # fmt: skip
    kept = heaps.scores[heaps.indptr[i] : heaps.indptr[i + 1]]
    kept_names = heaps.names[heaps.indptr[i] : heaps.indptr[i + 1]]
    bar = kept[0] if len(kept) else scoring.floor
    for r in range(0, len(sums), LANES):
        scores = _score(scoring.form, load(sums, r, LANES), a, load(b, r, LANES))
        if not any_reaches(scores, bar):
            continue
        store(scratch, 0, scores)
        for lane in range(LANES):
            if len(kept) == 0:
                heaps.offered[i] += scratch[lane] >= bar
            elif _worse(bar, kept_names[0], scratch[lane], names[r + lane]):
                _replace_worst(kept, kept_names, scratch[lane], names[r + lane])
                bar = kept[0]


@kernel
def offer_tile(
    asking: Asking, a: Floats, side: Labels, tile: Tile, b: Floats, names: Ints, scoring: Scoring,
    heaps: Heaps, sums: Floats, scratch: Floats,
) -> None:  # fmt: skip
    """Offer every row of the tile to every asking row.

    `names` and `scratch` have the tile's length. `sums` is scratch of GROUP such rows, and `b` has
    one for each `side` that an asking row may be on.
    """
    for first in range(0, len(a), len(sums)):
        count = min(len(sums), len(a) - first)
        sum_shared(scoring.term, asking, first, count, tile, sums, scratch)
        for i in range(first, first + count):
            itself = asking.first + i - tile.first
            if 0 <= itself < len(names):
                sums[i - first, itself] = np.nan
            _offer(i, sums[i - first], a[i], b[side[i]], names, scoring, heaps, scratch)

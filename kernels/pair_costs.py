"""What a cluster is worth in pairwise clustering, and how that changes as a row comes and goes.

Over the ordered pairs of different rows in a cluster of m rows, let A be the mean observed
similarity and W = A m (m - 1). The cluster is worth

    compact       m A
    normalised    W / (the sum of its rows' degrees)
    sqrt          sqrt(W)

With no observed pair, A is the mean over the whole data. In mean field, every sum is over the
memberships: a pair counts by the product of its two.
"""

import math
from typing import NamedTuple

from narrows.kernels.arrays import Floats
from narrows.kernels.jit import inline, kernel

COMPACT, NORMALISED, SQRT = range(3)
_NO_PAIRS = 1e-6  # Soft sums that should be 0 keep some rounding.


class Cost(NamedTuple):
    form: int
    missing: bool  # Is an absent pair unobserved, not 0?
    mean: float  # of the observed similarities


class Totals(NamedTuple):
    """The sums of each cluster. Each has the length width."""

    size: Floats
    within: Floats  # observed similarities
    seen: Floats  # observed pairs
    pairs: Floats
    volume: Floats
    objective: Floats


class Links(NamedTuple):
    """From one row to the other rows of each cluster. Each has the length width."""

    similarity: Floats
    seen: Floats  # observed pairs; used only if some are missing
    gain: Floats


@inline
def objective(
    cost: Cost, size: float, within: float, seen: float, pairs: float, volume: float
) -> float:
    mean = within / seen if seen > _NO_PAIRS else cost.mean
    if cost.form == COMPACT:
        return size * mean
    if cost.form == NORMALISED:
        return mean * pairs / volume if pairs > _NO_PAIRS and volume > 0 else 0.0
    return math.sqrt(max(mean * pairs, 0.0))


@inline
def _joined(
    cost: Cost, degree: float, links: Links, totals: Totals, c: int, share: float
) -> tuple[float, float, float, float, float]:
    """The sums of cluster c once `share` of a row is added. A negative share takes it out."""
    others = totals.size[c] + min(share, 0.0)
    return (
        totals.size[c] + share,
        totals.within[c] + 2 * share * links.similarity[c],
        totals.seen[c] + 2 * share * (links.seen[c] if cost.missing else others),
        totals.pairs[c] + 2 * share * others,
        totals.volume[c] + share * degree,
    )


@inline
def join(cost: Cost, degree: float, links: Links, totals: Totals, c: int, share: float) -> None:
    size, within, seen, pairs, volume = _joined(cost, degree, links, totals, c, share)
    totals.size[c], totals.within[c], totals.seen[c] = size, within, seen
    totals.pairs[c], totals.volume[c] = pairs, volume
    totals.objective[c] = objective(cost, size, within, seen, pairs, volume)


@inline
def fill_gains(cost: Cost, degree: float, links: Links, totals: Totals, k: int) -> None:
    """What each cluster gains by a row that is in none."""
    for c in range(k):
        size, within, seen, pairs, volume = _joined(cost, degree, links, totals, c, 1.0)
        links.gain[c] = objective(cost, size, within, seen, pairs, volume) - totals.objective[c]


@kernel
def fill_objectives(cost: Cost, totals: Totals) -> None:
    for c in range(len(totals.objective)):
        sums = totals.size[c], totals.within[c], totals.seen[c], totals.pairs[c], totals.volume[c]
        totals.objective[c] = objective(cost, *sums)

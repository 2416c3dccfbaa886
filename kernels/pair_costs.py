"""A cluster's term in the objective of pairwise clustering, and its change as a row moves.

Over the ordered pairs of different rows in a cluster of m rows, let A be the mean observed
similarity and W = A m (m - 1). The cluster's term has one of three forms:

    compact       m A
    normalised    W / (the sum of its rows' degrees)
    sqrt          sqrt(W)

If a cluster has no observed pair, A is the mean over the whole data. In the mean-field
approximation, a pair counts by the product of its two rows' memberships.
"""

import math
from typing import NamedTuple

from narrows.kernels.arrays import Floats
from narrows.kernels.jit import inline, kernel

COMPACT, NORMALISED, SQRT = range(3)
_NO_PAIRS = 1e-6  # A soft count of pairs below this is rounding error, and is treated as 0.


class Cost(NamedTuple):
    """The definition of the objective."""

    form: int  # COMPACT, NORMALISED or SQRT
    missing: bool  # whether an absent pair is unobserved, as opposed to having similarity 0
    mean: float  # the mean of all the observed similarities


class Totals(NamedTuple):
    """The sums of each cluster. Each array has the shape (width,)."""

    size: Floats
    within: Floats  # the sum of the observed similarities
    seen: Floats  # the number of observed ordered pairs
    pairs: Floats  # the number of all ordered pairs
    volume: Floats  # the sum of the rows' degrees
    objective: Floats


class Links(NamedTuple):
    """The sums from one row to the other rows of each cluster. Each has the shape (width,)."""

    similarity: Floats
    seen: Floats  # observed pairs; used only if some are missing
    gain: Floats


@inline
def objective(
    cost: Cost, size: float, within: float, seen: float, pairs: float, volume: float
) -> float:
    """Return one cluster's term in the objective, given its sums."""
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
    """Return the sums of cluster c with `share` of a row added, or removed if it is negative."""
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
    """Add `share` of a row to the totals of cluster c. A negative share removes it."""
    size, within, seen, pairs, volume = _joined(cost, degree, links, totals, c, share)
    totals.size[c], totals.within[c], totals.seen[c] = size, within, seen
    totals.pairs[c], totals.volume[c] = pairs, volume
    totals.objective[c] = objective(cost, size, within, seen, pairs, volume)


@inline
def fill_gains(cost: Cost, degree: float, links: Links, totals: Totals, k: int) -> None:
    """Set `links.gain` to what each cluster would gain by taking a row that is in no cluster."""
    for c in range(k):
        size, within, seen, pairs, volume = _joined(cost, degree, links, totals, c, 1.0)
        links.gain[c] = objective(cost, size, within, seen, pairs, volume) - totals.objective[c]


@kernel
def fill_objectives(cost: Cost, totals: Totals) -> None:
    """Compute `totals.objective` from the other sums."""
    for c in range(len(totals.objective)):
        sums = totals.size[c], totals.within[c], totals.seen[c], totals.pairs[c], totals.volume[c]
        totals.objective[c] = objective(cost, *sums)

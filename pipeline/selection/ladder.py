"""The search for k: double it until the held-out score falls, and then refine near the peak."""

import math
from collections.abc import Mapping, Sequence

LOWEST = 2
# A few clusters can predict as poorly as one where many predict well, so these are always tried.
FIRST_RUNGS = (LOWEST, 4, 8, 16, 32)
CLOSE_ENOUGH = 1.1  # The peak is refined until its neighbours are within this ratio of it.


def next_rungs(scores: Mapping[int, Sequence[float]], most: int) -> list[int]:
    """Return the k to score next, of at most `most`. The search ends when there are none.

    `scores` holds the batch means of the held-out score at each k that has been tried. They are
    empty for a k that could not be scored.
    """
    if first := [k for k in FIRST_RUNGS if k not in scores and k <= max(most, LOWEST)]:
        return first
    means = {k: math.fsum(batches) / len(batches) for k, batches in scores.items() if batches}
    best = max(means, key=lambda k: (means[k], -k), default=None)
    if best is None or means[best] <= 0:
        return []
    below = max((k for k in scores if k < best), default=best)
    above = min((k for k in scores if k > best), default=best)
    if above == best < most:
        return [min(2 * best, most)]
    gaps = [(low, high) for low, high in ((below, best), (best, above)) if high > low + 1]
    return [round(math.sqrt(low * high)) for low, high in gaps if high > CLOSE_ENOUGH * low]

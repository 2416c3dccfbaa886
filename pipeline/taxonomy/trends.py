"""The shares of themes by period or by group, and the changes in them that are more than chance."""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Ints

Z = 1.959964  # for an interval of 95%
FALSE_ALARMS = 0.01  # the chance that a table with no real change has any marked


def wilson_interval(counts: Ints, totals: Ints) -> tuple[Floats, Floats]:
    centre = (counts + Z**2 / 2) / (totals + Z**2)
    half = Z * np.sqrt(counts * (totals - counts) / totals + Z**2 / 4) / (totals + Z**2)
    return (centre - half).clip(min=0) * (counts > 0), np.where(counts < totals, centre + half, 1)


def changes(own: Ints, other: Ints, tests: int) -> NDArray[np.int64]:
    """Return 1 or -1 for each theme whose share is above or below that in `other`, or else 0.

    This is Fisher's exact test, with Bonferroni's correction for so many `tests`. When one theme
    grows, the shares of all others fall. So the clearest change is taken out of both totals before
    the other themes are tested again.
    """
    from scipy.stats import hypergeom  # This is slow to import.

    signs = np.zeros(len(own), np.int64)
    rest = np.flatnonzero(own + other)
    while len(rest) > 1 and own[rest].any() and other[rest].any():
        counts = own[rest]
        both = counts + other[rest]
        expected = both * counts.sum() / both.sum()
        scores = (counts - expected) / np.sqrt(both * (1 - both / both.sum()))
        # With two themes left, one's rise is the other's fall, and the smaller one is marked.
        top = np.lexsort((both, -np.abs(scores).round(9)))[0]
        null = hypergeom(both.sum(), both[top], counts.sum())
        tail = null.sf(counts[top] - 1) if scores[top] > 0 else null.cdf(counts[top])
        if 2 * tail >= FALSE_ALARMS / tests:
            break
        signs[rest[top]] = np.sign(scores[top])
        rest = np.delete(rest, top)
    # A theme may gain on those that remain while its share of all the rows falls.
    return np.where(signs == np.sign(own * other.sum() - other * own.sum()), signs, 0)

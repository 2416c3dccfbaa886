"""The agreement between independent restarts. It tests the optimiser, not the data."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Float32Array, Floats, Labels
from narrows.matrix.classes import contingency
from narrows.metrics.agreement import adjusted_rand, best_jaccard, stays

PARTNERS = 9  # Each restart is compared with this many earlier ones, so 10 restarts give all pairs.


class Stability(NamedTuple):
    """How well the restarts reproduce a partition. Every value is NaN if there is only one."""

    agreement: float  # the mean ARI between restarts
    support: Floats  # for each cluster, the mean of its best Jaccard index in each restart
    confidence: Float32Array  # for each row, the share that keep it with its cluster


def support_among(labels: Labels, restarts: Iterable[Labels]) -> Floats:
    """Return the mean of each cluster's best Jaccard index in each of some restarts."""
    return np.asarray(np.mean([best_jaccard(contingency(labels, r)) for r in restarts], axis=0))


def stability(labels: Labels, restarts: Iterable[Labels]) -> Stability:
    """Compare a partition with each restart, and the restarts with each other, in linear time."""
    found = np.zeros(labels.max() + 1)
    kept = np.zeros(len(labels), np.float32)
    count = 0
    recent: deque[Labels] = deque(maxlen=PARTNERS)
    agreements = []
    for other in restarts:
        table = contingency(labels, other)
        found += best_jaccard(table)
        kept += stays(labels, other, table)
        agreements += [adjusted_rand(contingency(other, earlier)) for earlier in recent]
        recent.append(other)
        count += 1
    if count < 2:
        return Stability(np.nan, found * np.nan, kept * np.float32("nan"))
    kept[labels < 0] = np.nan
    return Stability(float(np.mean(agreements)), found / count, kept / np.float32(count))

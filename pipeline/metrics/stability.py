"""How far independent restarts agree. That tests the optimiser, and says nothing of the data."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Float32Array, Floats, Labels
from narrows.matrix.classes import contingency
from narrows.metrics.agreement import SAME_CLUSTER, adjusted_rand, best_jaccard, stays

PARTNERS = 9  # earlier restarts that each is compared with: all pairs of 10, and linear beyond


class Stability(NamedTuple):
    """All are NaN if there is only one restart."""

    agreement: float  # the mean ARI between restarts
    support: Floats  # for each cluster, the share of restarts that find it
    confidence: Float32Array  # for each row, the share that keep it with its cluster


def stability(labels: Labels, restarts: Iterable[Labels]) -> Stability:
    found = np.zeros(labels.max() + 1)
    kept = np.zeros(len(labels), np.float32)
    count = 0
    recent: deque[Labels] = deque(maxlen=PARTNERS)
    agreements = []
    for other in restarts:
        table = contingency(labels, other)
        found += best_jaccard(table) >= SAME_CLUSTER
        kept += stays(labels, other, table)
        agreements += [adjusted_rand(contingency(other, earlier)) for earlier in recent]
        recent.append(other)
        count += 1
    if count < 2:
        return Stability(np.nan, found * np.nan, kept * np.float32("nan"))
    kept[labels < 0] = np.nan
    return Stability(float(np.mean(agreements)), found / count, kept / np.float32(count))

"""The direction in which each soft cluster would split, and the beta at which it does.

Near a fixed point, a step multiplies a small difference between two copies of a cluster by beta
times a linear map. Let lambda be the map's largest eigenvalue after the trivial 1. The copies
separate at beta = 1/lambda, along that eigenvector, which is called the cluster's mode. One pass
over the matrix applies the map for every cluster at once.
"""

from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.kernels.elementary import sum_xlogx
from narrows.methods.shared.soft_clusters import SoftClusters

_TINY = 1e-200


class Splits(NamedTuple):
    """The split that each cluster would make."""

    critical_beta: Floats  # (k,)
    gain: Floats  # (k,): the rise in I(T;Y) from a hard split, in nats times the total mass
    half: Floats  # (features, width): the sums of each cluster's rows on one side of its mode


def _log_likelihood(table: Floats, k: int) -> Floats:
    """Return sum_y t ln(t / sum t) for each column t among the table's first k."""
    columns = np.ascontiguousarray(table[:, :k].T)
    return np.array([sum_xlogx(t) - sum_xlogx(t.sum(keepdims=True)) for t in columns])


def find_splits(clusters: SoftClusters, modes: Floats, passes: int, limit: float) -> Splits:
    """Return each cluster's split, and improve `modes` in place by power iteration with momentum.

    `modes` has shape (features, width). A row's projection on its cluster's mode is clipped at
    `limit` standard deviations. Without that, the top modes of sparse data pick out handfuls of
    near-duplicate rows, which would use up every cluster.
    """
    weights = clusters.table + _TINY
    mass = weights.sum(axis=0)
    profile = weights / mass

    def mean(values: Floats) -> Floats:
        return np.asarray((values * profile).sum(axis=0))

    current, previous = modes - mean(modes), np.zeros_like(modes)
    for _ in range(passes):
        length = np.sqrt(mean(current * current)) + 1e-100
        current, previous = current / length, previous / length
        response, energy = clusters.members.spread(current, limit)
        response /= weights
        drift = mean(response)
        response -= drift
        # Estimate lambda by the Rayleigh quotient on the rows' side, which never exceeds it.
        variance = energy / mass - drift * drift
        spread = mean(response * response)
        eigenvalue = np.where(variance > 1e-20, spread / np.maximum(variance, 1e-20), 0)
        # Chebyshev's recurrence damps the eigenvalues from 0 to just under the present estimate.
        damped = 0.9 * mean(response * current)
        current, previous = response - damped / 2 * current - (damped / 4) ** 2 * previous, current
    modes[:] = response / (np.sqrt(spread) + 1e-100)

    table, k = clusters.table, clusters.k
    half = np.clip((table + clusters.members.spread(modes * 1e6, 1.0)[0]) / 2, 0, table)
    gain = _log_likelihood(half, k) + _log_likelihood(table - half, k) - _log_likelihood(table, k)
    return Splits(1 / np.maximum(eigenvalue[:k], 1e-30), gain, half)

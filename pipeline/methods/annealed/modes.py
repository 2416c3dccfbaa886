"""The direction in which each soft cluster would split, and the beta at which it does.

Near a fixed point, a step multiplies a small difference between two copies of a cluster by beta
times a linear map. Let lambda be the map's largest eigenvalue after the trivial 1. The copies
separate at beta = 1/lambda, along that eigenvector, which is called the cluster's mode. One pass
over the matrix applies the map for every cluster at once.
"""

from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats, Ints
from narrows.kernels.elementary import logs, sum_xlogx
from narrows.kernels.soft_step import Probe
from narrows.methods.shared.soft_clusters import SoftClusters

_TINY = 1e-200


class Splits(NamedTuple):
    """The split that each of some clusters would make."""

    critical_beta: Floats
    gain: Floats  # the rise in I(T;Y) from a hard split, in nats times the total mass
    half: Floats  # (clusters, features): the sums of each cluster's rows on one side of its mode


def _profiles(table: Floats) -> Floats:
    return np.asarray((table + _TINY) / (table + _TINY).sum(axis=1, keepdims=True))


def _log_likelihood(table: Floats) -> Floats:
    """Return sum_y t ln(t / sum t) for each row t of a table."""
    return np.array([sum_xlogx(t) - sum_xlogx(t.sum(keepdims=True)) for t in table])


class ModeSearch:
    """The search for the splits of some clusters, while their memberships stay as they are.

    A row's projection on its cluster's mode is clipped at `limit` standard deviations. Without
    that, the top modes of sparse data pick out handfuls of near-duplicate rows, which would use up
    every cluster. A row whose membership is at most `floor` is left out, which saves time.
    """

    def __init__(self, clusters: SoftClusters, chosen: Ints, limit: float, floor: float) -> None:
        self._members = clusters.members
        self._table = np.ascontiguousarray(clusters.table.T[chosen])
        self._probe = Probe(chosen, self._table, limit, floor)

    def improve(self, modes: Floats, passes: int) -> Floats:
        """Improve the chosen rows of `modes` by power iteration, and return the critical betas."""
        weights = self._table + _TINY
        mass = weights.sum(axis=1, keepdims=True)
        profile = _profiles(self._table)

        def mean(values: Floats) -> Floats:
            return np.asarray((values * profile).sum(axis=1, keepdims=True))

        current, previous = modes[self._probe.clusters], np.zeros((len(weights), 1))
        current -= mean(current)
        for left in reversed(range(passes)):
            length = np.sqrt(mean(current * current)) + 1e-100
            current, previous = current / length, previous / length
            response, energy = self._members.spread(self._probe._replace(modes=current))
            response /= weights
            response -= (drift := mean(response))
            if left:  # Chebyshev's recurrence damps the eigenvalues from 0 to just under this one.
                damped = 0.9 * mean(response * current)
                momentum = damped / 2 * current + (damped / 4) ** 2 * previous
                current, previous = response - momentum, current
        # Estimate lambda by the Rayleigh quotient on the rows' side, which never exceeds it.
        variance, spread = energy[:, None] / mass - drift * drift, mean(response * response)
        eigenvalue = np.where(variance > 1e-20, spread / np.maximum(variance, 1e-20), 0)
        modes[self._probe.clusters] = response / (np.sqrt(spread) + 1e-100)
        return np.asarray(1 / np.maximum(eigenvalue[:, 0], 1e-30))

    def _half(self, lean: Floats) -> Floats:
        """Return the sums of the rows, each counted by (1 + its projection on `lean`) / 2."""
        tilt = self._members.spread(self._probe._replace(modes=lean, limit=1.0))[0]
        return np.asarray(np.clip((self._table + tilt) / 2, 0, self._table))

    def splits(self, modes: Floats, passes: int) -> Splits:
        """Improve the modes, and return the split along each."""
        critical_beta, table = self.improve(modes, passes), self._table
        half = self._half(1e6 * modes[self._probe.clusters])
        gain = _log_likelihood(half) + _log_likelihood(table - half) - _log_likelihood(table)
        return Splits(critical_beta, gain, half)

    def settled(self, half: Floats, beta: float, passes: int) -> Floats:
        """Let each cluster's rows move between its two halves, and return the new `half`.

        These are like steps of the bottleneck within the cluster, but read only its own rows. Each
        half is mixed with the whole, or every row would stay where its rare features are. That
        leaves a third of the halves' difference, and the ramp makes up for most of it.
        """
        whole = _profiles(self._table)
        for _ in range(passes):
            odds = (_profiles(half) + 2 * whole) / (_profiles(self._table - half) + 2 * whole)
            half = self._half(0.8 * beta * logs(odds.ravel()).reshape(half.shape))
        return half

"""Agglomerative merging of sparse clusters, the cheapest pair first, with no table of all pairs.

Each pair is tracked by the newer of its two clusters, which is stored later in the pool. A cluster
remembers its few cheapest older partners, and a lower bound, its floor, on the costs of the rest.
It rescans the older clusters only when that floor is below every remembered cost.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats
from narrows.kernels.criterion import Criterion
from narrows.kernels.elementary import sum_xlogx
from narrows.kernels.merge_costs import Pool, fill_cell_terms, pool_merge_costs
from narrows.kernels.simd import LANES

PARTNERS = 16  # the number of cheapest merges that each cluster remembers


class _Clusters:
    """The current clusters as sparse rows of weights. None of the leaves may be empty."""

    def __init__(self, leaves: csr_array, criterion: Criterion) -> None:
        count, features = leaves.shape
        self._criterion, self._end = criterion, 0
        # A merged cluster is added at the end, and has no more entries than its parts.
        room = 2 * leaves.nnz
        runs = np.zeros(count, np.int64), np.zeros(count, np.int64), leaves.sum(axis=1)
        self._pool = Pool(*runs, np.empty(room, np.uint32), np.empty(room), np.empty(room))
        self._scratch = np.zeros((features, 2)), np.zeros(features + LANES)
        for c in range(count):
            entries = slice(leaves.indptr[c], leaves.indptr[c + 1])
            self._put(c, leaves.indices[entries], leaves.data[entries])

    def _put(self, c: int, indices: Any, weights: Floats) -> None:
        pool, run = self._pool, slice(self._end, self._end + len(indices))
        pool.indices[run], pool.weights[run] = indices, weights
        fill_cell_terms(pool.weights[run], self._criterion, pool.terms[run])
        pool.start[c], pool.stop[c], self._end = run.start, run.stop, run.stop

    def _get(self, c: int) -> tuple[Any, Floats]:
        run = slice(self._pool.start[c], self._pool.stop[c])
        return self._pool.indices[run].copy(), self._pool.weights[run].copy()

    def costs(self, a: int) -> Floats:
        """Return the cost of merging `a` with each older cluster, and infinity for the others."""
        out = np.empty(len(self._pool.mass))
        pool_merge_costs(self._pool, a, self._criterion, *self._scratch, out)
        return out

    def join(self, a: int, b: int) -> float:
        """Merge cluster b into a, and return the information lost, in nats times weight."""
        mass = self._pool.mass
        indices, weights = map(np.concatenate, zip(self._get(a), self._get(b), strict=True))
        features, place = np.unique(indices, return_inverse=True)
        sums, both = np.bincount(place, weights).astype(float), mass[[a, b]]
        margin_cost = sum_xlogx(both.sum(keepdims=True)) - sum_xlogx(both)
        lost = margin_cost - (sum_xlogx(sums) - sum_xlogx(weights))
        mass[[a, b]] = 0
        if self._end + len(features) > len(self._pool.weights):
            kept = [(c, self._get(c)) for c in np.argsort(self._pool.start).tolist() if mass[c]]
            self._end = 0
            for c, run in kept:
                self._put(c, *run)
        self._put(a, features, sums)
        mass[a] = both.sum()
        return max(0.0, lost)


def merges(leaves: csr_array, criterion: Criterion) -> Iterator[tuple[int, int, float]]:
    """Yield (a, b, information lost) for each merge in order. The merged cluster is numbered a.

    `leaves` holds the weights of the first clusters, (leaves, features). The loss is in nats times
    weight.
    """
    clusters, count = _Clusters(leaves, criterion), leaves.shape[0]
    most = min(PARTNERS, count - 1)
    partners = np.zeros((count, most), np.int64)
    costs = np.full((count, most), np.inf)
    floor = np.full(count, np.inf)

    def rescan(a: int) -> None:
        found = clusters.costs(a)
        order = np.argsort(found, kind="stable")
        partners[a], costs[a], floor[a] = order[:most], found[order[:most]], found[order[most]]

    for a in range(count):
        rescan(a)
    for _ in range(count - 1):
        while floor.min() < costs.min():
            rescan(int(floor.argmin()))
        first, place = divmod(int(costs.argmin()), most)
        a, b = sorted((first, int(partners[first, place])))
        yield a, b, clusters.join(a, b)
        costs[(partners == a) | (partners == b)] = costs[b] = floor[b] = np.inf
        rescan(a)

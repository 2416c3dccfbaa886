"""Agglomerative merging of a few clusters, from a full table of their pairwise costs."""

from collections.abc import Callable

import numpy as np

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.kernels.merge_costs import row_merge_costs
from narrows.kernels.simd import padded


def merge_down(labels: Labels, costs: Floats, k: int, join: Callable[[int, int], Floats]) -> Labels:
    """Merge the cheapest pair of clusters until k are left, and return the new labels.

    `costs` holds the cost of merging each pair, (clusters, clusters). `join(a, b)` must add cluster
    b to cluster a, and return the new costs of merging a with every cluster.
    """
    costs, target = costs.copy(), np.arange(len(costs))
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(costs) - k):
        a, b = sorted(divmod(int(costs.argmin()), len(costs)))
        target[target == b] = a
        costs[b] = costs[:, b] = np.inf
        costs[a] = costs[:, a] = np.where(np.isinf(costs[a]), np.inf, join(a, b))
    number = np.append(np.unique(target, return_inverse=True)[1], -1).astype(np.int32)
    return number[labels]


def merge_by_information(labels: Labels, table: Floats, k: int, criterion: Criterion) -> Labels:
    """Merge down to k clusters by agglomerative IB, given their weights, (clusters, features)."""
    count = len(table)
    columns = np.zeros((table.shape[1], padded(count)))
    columns[:, :count] = table.T
    mass = columns.sum(axis=0)

    def costs_of(clusters: Floats) -> Floats:
        out = np.empty((len(clusters), len(mass)))
        row, column = np.nonzero(clusters)  # scipy would take longer to check than the kernel runs.
        starts = np.searchsorted(row, np.arange(len(clusters) + 1))
        block = Block(starts, column.astype(np.uint32), clusters[row, column])
        row_merge_costs(block, np.ones(len(out)), columns, mass, criterion, out)
        return out[:, :count]

    def join(a: int, b: int) -> Floats:
        columns[:, a] += columns[:, b]
        mass[a] += mass[b]
        return np.asarray(costs_of(columns[None, :, a])[0])

    return merge_down(labels, costs_of(table), k, join)

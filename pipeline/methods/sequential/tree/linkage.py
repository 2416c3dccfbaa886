"""The tree above the leaves, built from the refined leaves up by agglomerative IB.

The order of the top-down splits is not used. An early split must decide with a few coarse clusters,
and refinement then moves rows across it, while a merge sees the finished leaves. But a long chain
of greedy merges ends in poor coarse clusters. So many leaves are first grouped by sequential IB,
and each group is merged on its own.
"""

import heapq
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, Labels, aligned_zeros
from narrows.kernels.elementary import LN2, sum_xlogx
from narrows.kernels.rough_costs import costs_with_all
from narrows.kernels.simd import LANES, padded
from narrows.kernels.sparse_table import grouped
from narrows.matrix.blocked import in_memory
from narrows.matrix.joint import Prior, scaled_joint
from narrows.methods.sequential.tree.parts import MAX_PARTS, WIDEST, quick_parts
from narrows.methods.shared.hard_clusters import QUICK
from narrows.methods.shared.merging import merge_down
from narrows.model.dendrogram import Dendrogram

Merge = tuple[int, int, float]  # a leaf of each of two clusters, and the loss in nats times weight


def _greedy_merges(table: Floats, leaves: Ints) -> list[Merge]:
    """Merge a few dense clusters in place, the cheapest pair first. `leaves` has one of each."""
    count, features = table.shape
    width = padded(count)
    sketch, mass = aligned_zeros(features, width, np.float32), np.zeros(width)
    spare = np.empty(features + LANES, int), np.empty(features + LANES), np.empty(width, np.float32)
    mass[:count], spreads = table.sum(axis=1), np.empty(count)  # A spread is mass times entropy.
    merges: list[Merge] = []

    def costs_of(a: int) -> Floats:
        costs = np.empty(width)
        spreads[a] = costs_with_all(table[a], a, sketch, mass, spare, costs)
        return costs[:count]

    def join(a: int, b: int) -> Floats:
        table[a] += table[b]
        mass[a] += mass[b]
        before, costs = spreads[a] + spreads[b], costs_of(a)
        merges.append((leaves[a], leaves[b], max(0.0, spreads[a] - before)))
        return costs

    earlier = np.tril([costs_of(a) for a in range(count)], -1)  # The sketch fills as this goes.
    merge_down(np.zeros(0, np.int32), earlier + earlier.T, 1, join)
    return merges


def merges_of(table: csr_array, leaves: Ints) -> list[Merge]:
    """Return the merges of a table's clusters in order. `leaves` has a leaf of each."""
    if len(leaves) <= WIDEST:
        is_used = np.zeros(table.shape[1], bool)
        is_used[table.indices] = True
        place = np.cumsum(is_used, dtype=np.int32) - 1
        narrow = csr_array((table.data, place[table.indices], table.indptr))
        return _greedy_merges(narrow.toarray(), leaves)
    joint = scaled_joint(in_memory(table, "counts"), Prior(False, 1.0), np.ones(len(leaves)))
    groups = quick_parts(joint, MAX_PARTS, seed=0)
    groups.descend(QUICK, max_iter=3, tol=0.02)
    starts, order = grouped(groups.labels, MAX_PARTS)
    within = [merges_of(table[own], leaves[own]) for own in np.split(order, starts[1:-1])]
    between = _greedy_merges(groups.table, leaves[order[starts[:-1]]])
    return merges_above(within, between)


def merges_above(within: list[list[Merge]], between: list[Merge]) -> list[Merge]:
    """Return the merges within some groups of leaves, cheapest first, and then the others."""
    return [*heapq.merge(*within, key=itemgetter(2)), *between]


def dendrogram_from(leaf: Labels, merges: list[Merge], mass: float) -> Dendrogram:
    """Return the tree of some merges. A height is the bits of I(T;Y) lost so far."""
    steps: Floats = np.array(merges).reshape(-1, 3)
    heights = np.cumsum([0, *steps[:, 2] / (LN2 * mass)])
    return Dendrogram(leaf, steps[:, :2].astype(np.int32), heights)


def dendrogram(leaf: Labels, table: csr_array) -> Dendrogram:
    """Return the tree over a table's leaves."""
    return dendrogram_from(leaf, merges_of(table, np.arange(table.shape[0])), table.data.sum())


def _spread(cluster: csr_array) -> float:
    """Return a cluster's mass times the entropy of its columns, in nats."""
    return float(sum_xlogx(np.array([cluster.data.sum()])) - sum_xlogx(cluster.data))


def dendrogram_of(leaf: Labels, table: csr_array, pairs: NDArray[np.int32]) -> Dendrogram:
    """Return the tree with some given merges, each of which adds its second leaf to its first."""
    clusters = [table[[row]] for row in range(table.shape[0])]
    losses = [0.0]
    for a, b in pairs.tolist():
        before = _spread(clusters[a]) + _spread(clusters[b])
        clusters[a] = clusters[a] + clusters[b]
        clusters[b] = clusters[b][:0]  # This frees its cells.
        losses.append(max(0.0, _spread(clusters[a]) - before))
    return Dendrogram(leaf, pairs, np.cumsum(losses) / (LN2 * table.data.sum()))

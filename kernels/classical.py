"""The inner loops of the classical methods that no well-maintained library provides."""

import numpy as np

from narrows.kernels.arrays import Block, Float32Array, Floats, Ints, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.jit import inline, kernel


@kernel
def add_l1_excess(block: Block, centres: Floats, out: Floats) -> None:
    """Add to out[i, c] the sum of |x - m| - |m| over the entries x of row i.

    Here m is centre c's value in the entry's column, and `centres` is (features, k). The sum is the
    row's L1 distance from the centre, less the centre's L1 norm.
    """
    for i in range(len(out)):
        for j in range(block.indptr[i], block.indptr[i + 1]):
            centre, x = centres[block.indices[j]], block.data[j]
            for c in range(len(centre)):
                out[i, c] += abs(x - centre[c]) - abs(centre[c])


@inline
def _find_nearest_medoids(
    distances: Float32Array, medoids: Ints, labels: Labels, nearest: Floats
) -> None:
    for i in range(len(labels)):
        labels[i], nearest[0, i], nearest[1, i] = 0, 1e300, 1e300
    for c in range(len(medoids)):
        for i in range(len(labels)):
            distance = distances[medoids[c], i]
            if distance < nearest[0, i]:
                labels[i], nearest[0, i], nearest[1, i] = c, distance, nearest[0, i]
            elif distance < nearest[1, i]:
                nearest[1, i] = distance


@kernel
def swap_medoids(
    distances: Float32Array, medoids: Ints, labels: Labels, nearest: Floats, change: Floats
) -> int:
    """Make one pass of k-medoids swaps, and return the number of swaps.

    Each row in turn replaces the medoid that lowers the total distance most, if any does. On
    return, `nearest`, (2, rows), holds each row's distances to its nearest and second-nearest
    medoids. `change`, (k,), is scratch space.
    """
    swaps = 0
    _find_nearest_medoids(distances, medoids, labels, nearest)
    for candidate in range(len(labels)):
        shared, total_cost = 0.0, 0.0
        for c in range(len(change)):
            change[c] = 0.0
        for i in range(len(labels)):
            distance = distances[candidate, i]
            total_cost += nearest[0, i]
            if distance < nearest[0, i]:  # This row gains whichever medoid is replaced.
                shared += distance - nearest[0, i]
            else:
                change[labels[i]] += min(distance, nearest[1, i]) - nearest[0, i]
        best = 0
        for c in range(len(change)):
            best = c if change[c] < change[best] else best
        if shared + change[best] < -1e-12 * total_cost:
            medoids[best] = candidate
            _find_nearest_medoids(distances, medoids, labels, nearest)
            swaps += 1
    return swaps


@inline
def _root(parent: Ints, i: int) -> int:
    """Return the root of i in a union-find forest, halving the path on the way."""
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def swendsen_wang(
    ends: Ints, freezing: Floats, spins: Ints, seed: int, parent: Ints, counts: Ints,
    together: Floats, largest: Floats,
) -> None:  # fmt: skip
    """Sample a Potts model by `len(largest)` steps of the Swendsen-Wang algorithm.

    `ends` is (edges, 2). In each step, an edge whose ends have equal spins freezes with its
    probability in `freezing`, and each frozen component draws one of `len(counts)` spins.

    `largest` receives each step's count of the commonest spin. `together` counts, for each edge,
    the steps in which its ends were in one component. `parent` and `counts` are scratch space.
    """
    rows, edges = len(spins), len(ends)
    for step in range(len(largest)):
        draws = step * (rows + edges)
        for i in range(rows):
            parent[i] = i
        for e in range(edges):
            a, b = ends[e, 0], ends[e, 1]
            if spins[a] == spins[b] and uniform(seed, draws + e) < freezing[e]:
                a, b = _root(parent, a), _root(parent, b)
                parent[max(a, b)] = min(a, b)
        for q in range(len(counts)):
            counts[q] = 0
        for i in range(rows):  # A parent comes before its children.
            parent[i] = parent[parent[i]]
            spins[i] = np.int64(uniform(seed, draws + edges + parent[i]) * len(counts))
            counts[spins[i]] += 1
        largest[step] = 0
        for q in range(len(counts)):
            largest[step] = max(largest[step], counts[q])
        for e in range(edges):
            together[e] += parent[ends[e, 0]] == parent[ends[e, 1]]

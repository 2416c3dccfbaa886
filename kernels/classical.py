"""The loops of the classical methods that no well-kept library has."""

import numpy as np

from narrows.kernels.arrays import Block, Float32Array, Floats, Ints, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.jit import inline, kernel


@kernel
def add_l1_excess(block: Block, centres: Floats, out: Floats) -> None:
    """out[i, c] += sum |x - m| - |m| over the row's entries. `centres` is (features, k)."""
    for i in range(len(out)):
        for j in range(block.indptr[i], block.indptr[i + 1]):
            centre, x = centres[block.indices[j]], block.data[j]
            for c in range(len(centre)):
                out[i, c] += abs(x - centre[c]) - abs(centre[c])


@inline
def _rank_medoids(distances: Float32Array, medoids: Ints, labels: Labels, two: Floats) -> None:
    for i in range(len(labels)):
        labels[i], two[0, i], two[1, i] = 0, 1e300, 1e300
    for c in range(len(medoids)):
        for i in range(len(labels)):
            distance = distances[medoids[c], i]
            if distance < two[0, i]:
                labels[i], two[0, i], two[1, i] = c, distance, two[0, i]
            elif distance < two[1, i]:
                two[1, i] = distance


@kernel
def swap_medoids(
    distances: Float32Array, medoids: Ints, labels: Labels, two: Floats, change: Floats
) -> int:
    """Try each row in place of the medoid that it replaces best. Returns the swaps made.

    `two`, (2, rows), ends as the distances to the nearest medoid and the next. `change` is (k,).
    """
    swaps = 0
    _rank_medoids(distances, medoids, labels, two)
    for candidate in range(len(labels)):
        shared, whole = 0.0, 0.0
        for c in range(len(change)):
            change[c] = 0.0
        for i in range(len(labels)):
            distance = distances[candidate, i]
            whole += two[0, i]
            if distance < two[0, i]:  # It gains whichever medoid goes.
                shared += distance - two[0, i]
            else:
                change[labels[i]] += min(distance, two[1, i]) - two[0, i]
        best = 0
        for c in range(len(change)):
            best = c if change[c] < change[best] else best
        if shared + change[best] < -1e-12 * whole:
            medoids[best] = candidate
            _rank_medoids(distances, medoids, labels, two)
            swaps += 1
    return swaps


@inline
def _root(parent: Ints, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def swendsen_wang(
    ends: Ints, freezing: Floats, spins: Ints, seed: int, parent: Ints, counts: Ints,
    together: Floats, largest: Floats,
) -> None:  # fmt: skip
    """A step of the Potts model for each entry of `largest`, which gets the commonest spin's count.

    `ends` is (edges, 2). An edge with equal spins freezes with its chance in `freezing`, and each
    frozen component takes one of len(counts) spins. `together` counts its steps in one component.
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

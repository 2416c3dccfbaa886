"""A spectral embedding of a graph's rows, and starting clusters found in it.

On a sparse graph, moving one row at a time gets stuck in local patches. In the embedding, a whole
region moves together. The eigenvectors come from subspace iteration with a Chebyshev filter. Unlike
Lanczos, it finds every copy of a repeated eigenvalue, and it needs no BLAS.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from narrows.kernels.arrays import Floats, Labels, aligned_zeros
from narrows.kernels.draws import uniforms
from narrows.kernels.pair_costs import COMPACT
from narrows.kernels.products import multiply, orthonormalise
from narrows.kernels.simd import LANES, padded
from narrows.matrix.blocked import Matrix, in_memory, per_matrix
from narrows.methods.pairwise.annealing import PairClusters, fill_empty
from narrows.methods.pairwise.pairs import Pairs, divided_by_degrees
from narrows.model.keys import derive_seed

_DEGREE, _MAX_ROUNDS = 10, 40  # Each round applies a Chebyshev polynomial of this degree.
_TOLERANCE = 0.01  # Stop once a round lowers the sum of (1 - eigenvalue) by at most this share.
_MIN_COMPONENT = 0.05  # the smallest component that is embedded, as a share of an average cluster
_STARTS, _PASSES = 4, 6  # the starts of `cluster_coordinates`, and the greedy passes of each


@per_matrix
def _component_sizes(graph: Matrix) -> Floats:
    """Return the size of each row's connected component."""
    edges = graph.whole()
    edges.eliminate_zeros()
    component = connected_components(edges, directed=False)[1]
    return np.asarray(np.bincount(component)[component])


def _times(matrix: Matrix, table: Floats) -> Floats:
    product = aligned_zeros(matrix.shape[0], table.shape[1])
    for span, block in matrix.blocks():
        multiply(block, table, product[span])
    return product


def embed(graph: Matrix, k: int, dimensions: int, seed: int) -> Floats:
    """Approximate the leading eigenvectors of D^-1/2 S D^-1/2, in order of eigenvalue.

    S is the graph and D holds its degrees. The result has shape (rows, dimensions).
    """
    rows, width = graph.shape[0], padded(dimensions + 1)
    operator = divided_by_degrees(graph, root=True)
    # Each connected component would take up a dimension, so the smallest are left out.
    sizes = _component_sizes(graph)
    included = sizes >= min(sizes.max(), max(2, _MIN_COMPONENT * rows / k))
    carried = min(width, int(included.sum()))  # Spare vectors help the last ones converge.

    def orthonormal(vectors: Floats) -> Floats:
        transposed = np.zeros((carried, padded(rows)))
        result = aligned_zeros(rows, width)
        transposed[:, :rows] = vectors[:, :carried].T
        orthonormalise(transposed)
        result[:, :carried] = transposed[:, :rows].T
        return result

    vectors = orthonormal((uniforms((rows, width), seed) - 0.5) * included[:, None])
    gap = np.inf
    for _ in range(_MAX_ROUNDS):
        product = _times(operator, vectors)
        eigenvalues = (product * vectors).sum(axis=0)[:carried]
        before, gap = gap, float((1 - eigenvalues[:dimensions]).sum())
        if before - gap <= _TOLERANCE * gap + 1e-12:
            break
        # Damp the eigenvalues between -1 and the smallest one that is carried.
        radius = (max(float(eigenvalues.min()), 0.0) + 1) / 2
        older, vectors = vectors, (product + (1 - radius) * vectors) / radius
        for _ in range(_DEGREE - 1):
            product = _times(operator, vectors)
            product += (1 - radius) * vectors
            product *= 2 / radius
            product -= older
            older, vectors = vectors, product
        vectors = orthonormal(vectors)
    return vectors[:, :dimensions]


def _kmeans_plus_plus(points: Floats, matrix: Matrix, k: int, seed: int) -> Labels:
    """Choose k centres by greedy k-means++, and return each row's nearest one.

    Each centre is the best of LANES candidates. `points` have length 1, and `matrix` holds the same
    points.
    """
    filled = np.diff(matrix.indptr) > 0
    distance = 4.0 * filled
    labels = np.zeros(len(distance), np.int32)
    for c, draws in enumerate(uniforms((k, LANES), seed)):
        cumulative = np.cumsum(distance)
        candidates = np.searchsorted(cumulative, draws * cumulative[-1]).clip(max=len(labels) - 1)
        table = np.ascontiguousarray(points[candidates].T)
        nearer = np.clip(1 - _times(matrix, table), 0, distance[:, None])
        best = nearer[:, nearer.sum(axis=0).argmin()]
        labels[best < distance], distance = c, best
    return labels


def cluster_coordinates(coordinates: Floats, pairs: Pairs, k: int, seed: int) -> Labels:
    """Cluster the rows that are active in `pairs` by the cosine of their coordinates.

    The result is the best of a few k-means++ starts. Annealing does worse here, because it freezes
    before each small, tight cluster has a label of its own.
    """
    lengths = np.sqrt((coordinates * coordinates).sum(axis=1, keepdims=True))
    points = coordinates / np.where(lengths > 0, lengths, 1)
    matrix = in_memory(csr_array(points), "vectors")
    cosines = Pairs(matrix, True, False, pairs.active)

    def attempt(number: int) -> PairClusters:
        start = _kmeans_plus_plus(points, matrix, k, derive_seed(seed, number))
        clusters = PairClusters(cosines, COMPACT, k, fill_empty(start, cosines, k))
        clusters.descend(_PASSES)
        return clusters

    return max(map(attempt, range(_STARTS)), key=PairClusters.objective).labels

"""A graph's slowest directions of diffusion, as coordinates for its rows.

Moving single rows on a sparse graph freezes into local patches. In these coordinates a whole
region moves together. They come from subspace iteration with a Chebyshev filter, which unlike
Lanczos finds every copy of a repeated eigenvalue, and which needs no BLAS.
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

_DEGREE, _MOST_ROUNDS = 10, 40
_SETTLED = 0.01  # the fall in a round, as a share, of the sum of (1 - eigenvalue)
_SMALLEST_PIECE = 0.05  # of an average cluster
_STARTS, _PASSES = 4, 6


@per_matrix
def _piece_sizes(graph: Matrix) -> Floats:
    """The size of each row's connected component."""
    edges = graph.whole()
    edges.eliminate_zeros()
    piece = connected_components(edges, directed=False)[1]
    return np.asarray(np.bincount(piece)[piece])


def _times(matrix: Matrix, table: Floats) -> Floats:
    product = aligned_zeros(matrix.shape[0], table.shape[1])
    for span, block in matrix.blocks():
        multiply(block, table, product[span])
    return product


def embed(graph: Matrix, k: int, dimensions: int, seed: int) -> Floats:
    """About the leading eigenvectors of D^-1/2 S D^-1/2, in order: (rows, dimensions)."""
    rows, width = graph.shape[0], padded(dimensions + 1)
    operator = divided_by_degrees(graph, root=True)
    # Each piece that is cut off would take a dimension, so the smallest get none.
    sizes = _piece_sizes(graph)
    included = sizes >= min(sizes.max(), max(2, _SMALLEST_PIECE * rows / k))
    carried = min(width, int(included.sum()))  # The spare vectors make the last ones converge.

    def orthonormal(vectors: Floats) -> Floats:
        turned = np.zeros((carried, padded(rows)))
        result = aligned_zeros(rows, width)
        turned[:, :rows] = vectors[:, :carried].T
        orthonormalise(turned)
        result[:, :carried] = turned[:, :rows].T
        return result

    vectors = orthonormal((uniforms((rows, width), seed) - 0.5) * included[:, None])
    shortfall = np.inf
    for _ in range(_MOST_ROUNDS):
        product = _times(operator, vectors)
        eigenvalues = (product * vectors).sum(axis=0)[:carried]
        before, shortfall = shortfall, float((1 - eigenvalues[:dimensions]).sum())
        if before - shortfall <= _SETTLED * shortfall + 1e-12:
            break
        # Damp the eigenvalues from -1 to the least that is carried.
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


def _spread_seeds(points: Floats, matrix: Matrix, k: int, seed: int) -> Labels:
    """Each row's nearest of k rows, chosen as by k-means++ with LANES candidates for each.

    `matrix` holds the same `points`, which are of length 1.
    """
    filled = np.diff(matrix.indptr) > 0
    distance = 4.0 * filled
    labels = np.zeros(len(distance), np.int32)
    for c, chances in enumerate(uniforms((k, LANES), seed)):
        reach = np.cumsum(distance)
        candidates = np.minimum(np.searchsorted(reach, chances * reach[-1]), len(reach) - 1)
        table = np.ascontiguousarray(points[candidates].T)
        nearer = np.clip(1 - _times(matrix, table), 0, distance[:, None])
        best = nearer[:, nearer.sum(axis=0).argmin()]
        labels[best < distance], distance = c, best
    return labels


def cluster_coordinates(coordinates: Floats, like: Pairs, k: int, seed: int) -> Labels:
    """Clusters of high cosine among the rows that `like` does not leave out.

    The best of a few spread-out starts. Annealing does worse here: it freezes before the small,
    tight clusters have a label each.
    """
    lengths = np.sqrt((coordinates * coordinates).sum(axis=1, keepdims=True))
    points = coordinates / np.where(lengths > 0, lengths, 1)
    matrix = in_memory(csr_array(points), "vectors")
    units = Pairs(matrix, True, False, like.active)

    def attempt(number: int) -> PairClusters:
        start = fill_empty(_spread_seeds(points, matrix, k, derive_seed(seed, number)), units, k)
        clusters = PairClusters(units, COMPACT, k, start)
        clusters.descend(_PASSES)
        return clusters

    return max(map(attempt, range(_STARTS)), key=PairClusters.objective).labels

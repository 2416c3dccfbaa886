"""Linking leaves by how alike their rows are, whatever their sizes.

Agglomerative IB merges small leaves first, since those cost the least information. Here the halves
of one large theme merge first, and a small theme that is like no other stays apart.

    f(row)       = its counts / sqrt(p(y)), scaled to length 1, less the mean of that over all rows
    cosine(a, b) = m(a, b) / sqrt(m(a, a) x m(b, b))

m is the mean of f(row) . f(other row) over all pairs of different rows from a and b. Without a
row's product with itself, two random halves of one theme have a cosine near 1 at any size.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels
from narrows.matrix.blocked import Matrix, as_csr, repeat_per_nonzero
from narrows.matrix.classes import memberships
from narrows.matrix.statistics import row_totals
from narrows.methods.sequential.tree.pruning import corpus_of
from narrows.methods.shared.merging import merge_down

MOST_LEAVES = 1500  # The table of all pairs grows with the square of this.
PRIOR_COUNT = 20  # p(y) is as if each column had so many more counts.
UNIT = 2**20  # Directions are whole multiples of 1 / UNIT, so they add up exactly in any blocks.
LEAST_LIKENESS = 1e-9  # stands for m(a, a) of a leaf whose rows have nothing in common


class Links(NamedTuple):
    pairs: NDArray[np.int32]  # (merges, 2): a leaf of each of the two clusters
    cosines: Floats  # (merges,)


def _direction_sums(matrix: Matrix, labels: Labels) -> csr_array:
    """Return the sum of the directions of each leaf's rows, with shape (leaves, columns)."""
    background = corpus_of(matrix).overall + PRIOR_COUNT / math.fsum(row_totals(matrix))
    spread = np.sqrt(background)
    sums = csr_array((int(labels.max()) + 1, matrix.shape[1]))
    for rows, block in matrix.blocks():
        values = block.data / spread[block.indices]
        count = len(block.indptr) - 1
        row_of_value = repeat_per_nonzero(block, np.arange(count))
        lengths = np.sqrt(np.bincount(row_of_value, values * values, count))
        directions = block._replace(data=np.rint(values * UNIT / lengths[row_of_value]))
        members = memberships(labels[rows], sums.shape[0])
        sums = sums + members @ as_csr(directions, matrix.shape[1])
    sums.sort_indices()
    return sums / UNIT


def pair_products(matrix: Matrix, labels: Labels) -> Floats:
    """Return the sum of f(row) . f(other row) for each two leaves, with shape (leaves, leaves)."""
    sizes = np.bincount(labels[labels >= 0]).astype(float)
    sums = _direction_sums(matrix, labels)
    products = (sums @ sums.T).toarray() - np.diag(sizes)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    totals = np.array([math.fsum(row) for row in products])
    others = max(1.0, sizes.sum() - 1)
    with_any = totals / (sizes * others)
    overall = math.fsum(totals) / (sizes.sum() * others)
    return np.asarray(products - pairs * (with_any[:, None] + with_any - overall))


def cosine_links(matrix: Matrix, labels: Labels, favours_small: bool) -> Links:
    """Merge the leaves down to one cluster, the two with the highest cosine first.

    With `favours_small`, 1 - cosine is weighted by the eighth root of Ward's factor. Without any
    such weight, a coarse cut is one large cluster and some specks.
    """
    sizes = np.bincount(labels[labels >= 0]).astype(float)
    products = pair_products(matrix, labels)
    pairs: list[tuple[int, int]] = []
    merged_at: list[float] = []

    def cosines_with(a: int) -> Floats:
        likeness = products.diagonal() / np.maximum(sizes * (sizes - 1), 1)
        lengths = sizes * np.sqrt(np.maximum(likeness, LEAST_LIKENESS))
        return np.asarray(products[a] / (lengths[a] * lengths))

    def costs_of(a: int) -> Floats:
        ward = sizes[a] * sizes / (sizes[a] + sizes)
        weight = np.sqrt(np.sqrt(np.sqrt(ward))) if favours_small else 1
        return (1 - cosines_with(a)) * weight

    def join(a: int, b: int) -> Floats:
        pairs.append((a, b))
        merged_at.append(min(1.0, max(-1.0, cosines_with(a)[b])))
        products[a] += products[b]
        products[:, a] += products[:, b]
        sizes[a] += sizes[b]
        return costs_of(a)

    merge_down(np.zeros(0, np.int32), np.array([*map(costs_of, range(len(sizes)))]), 1, join)
    return Links(np.array(pairs, np.int32).reshape(-1, 2), np.array(merged_at))

"""Random partitions from which a search can start."""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Labels
from narrows.kernels.draws import permutation
from narrows.matrix.blocked import Matrix


def random_balanced_labels(included: NDArray[np.bool_], k: int, seed: int) -> Labels:
    """Deal some rows into k clusters of equal size. The others get -1."""
    labels = np.full(len(included), -1, np.int32)
    labels[included] = permutation(int(included.sum()), seed) % k
    return labels


def random_partition(matrix: Matrix, k: int, seed: int) -> Labels:
    """Of the rows that are not empty."""
    return random_balanced_labels(np.diff(matrix.indptr) > 0, k, seed)

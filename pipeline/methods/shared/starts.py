"""The labels and memberships from which a search can start."""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import permutation
from narrows.matrix.classes import one_hot

SOFTENING = 0.1  # the share of a hard label that `softened` spreads over all the clusters


def random_balanced_labels(included: NDArray[np.bool_], k: int, seed: int) -> Labels:
    """Assign the included rows at random to k clusters of equal size. The others get -1."""
    labels = np.full(len(included), -1, np.int32)
    labels[included] = permutation(int(included.sum()), seed) % k
    return labels


def softened(labels: Labels, k: int) -> Floats:
    """Return smoothed one-hot memberships, (rows, k). A row with the label -1 gets all zeros."""
    hard = one_hot(labels, k).toarray()
    return np.asarray((1 - SOFTENING) * hard + SOFTENING * hard.mean(axis=1, keepdims=True))

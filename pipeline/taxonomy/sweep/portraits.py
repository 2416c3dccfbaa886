"""The sums and the typical rows by which clusters are described. A sample settles both."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import diags_array

from narrows.kernels.arrays import Ints, Labels
from narrows.kernels.sparse_table import grouped
from narrows.matrix.blocked import Matrix
from narrows.matrix.subset import head
from narrows.methods.shared import pools
from narrows.model.taxonomy import Sums
from narrows.taxonomy.markers import typical_of
from narrows.taxonomy.sums import sums_of_matrix

ENOUGH_ROWS = 50  # of each cluster


class Portraits(NamedTuple):
    sums: Sums
    typical: Ints  # (k, TYPICAL): stored rows, padded with -1


def _sample_rows(labels: Labels, k: int) -> int:
    """Count the first rows that make a sample, with enough of each cluster or else all of it.

    It grows by doubling, so that the partitions of one matrix share a few samples.
    """
    starts, order = grouped(labels, k)
    ends = np.minimum(starts[:-1] + ENOUGH_ROWS, starts[1:])
    last_needed = order[ends[np.diff(starts) > 0] - 1].max()
    rows = pools.SAMPLE_ROWS
    while rows <= last_needed:
        rows *= 2
    return rows


def portraits(matrix: Matrix, labels: Labels, landmarks: slice) -> Portraits:
    """Only the first rows of a large matrix are read. Each stands for its share of a cluster."""
    sizes = np.bincount(labels[labels >= 0])
    is_large = matrix.nonzeros > pools.SHARED_NONZEROS
    rows = _sample_rows(labels, len(sizes)) if is_large else len(labels)
    sample = head(matrix, rows)
    sums = sums_of_matrix(sample, labels[:rows], landmarks)
    typical = typical_of(sample, labels[:rows], sums.weights, sums.weights.sum(axis=0))
    if rows < len(labels):
        stands_for = diags_array(sizes / sums.sizes.clip(min=1), format="csr")
        sums = sums.map(sizes, lambda table: stands_for @ table)
    return Portraits(sums, typical)

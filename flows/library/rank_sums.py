"""The Wilcoxon rank-sum test of every gene, in each group of cells against all the others."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csc_array, issparse
from scipy.special import ndtr

from narrows.kernels.arrays import Floats, Ints

HELD_VALUES = 2**23  # about how many values of the matrix are copied at a time


def _bands(matrix: Any) -> Iterator[csc_array]:
    """Yield some columns at a time, without stored zeros."""
    values = matrix.nnz if issparse(matrix) else matrix.size
    step = max(1, matrix.shape[1] * HELD_VALUES // max(1, values))
    for start in range(0, matrix.shape[1], step):
        band = csc_array(matrix[:, start : start + step], dtype=np.float64, copy=True)
        band.sum_duplicates()
        band.eliminate_zeros()
        yield band


def _cell_sizes(matrix: Any) -> Floats:
    """Return what to divide each cell by: its total of raw counts, or 1 if it is normalised."""
    totals = np.zeros(matrix.shape[0])
    for band in _bands(matrix):
        if (band.data % 1).any():
            return np.ones(matrix.shape[0])
        totals += band.sum(axis=1)
    return totals


def _rank_excess(values: Floats, groups: Ints, sizes: Ints) -> tuple[Floats, float]:
    """Return each group's rank sum less its expectation, and the sum of t^3 - t over the ties.

    `values` are a gene's nonzeros, and `groups` are those of their cells.
    """
    cells = int(sizes.sum())
    distinct, places, ties = np.unique(
        np.append(values, 0), return_inverse=True, return_counts=True
    )
    zero = np.searchsorted(distinct, 0)
    ties[zero] = cells - len(values)
    centred_ranks = np.cumsum(ties) - ties / 2 - cells / 2
    of_nonzeros = np.bincount(groups, centred_ranks[places[:-1]], len(sizes))
    zeros = sizes - np.bincount(groups, minlength=len(sizes))
    return of_nonzeros + zeros * centred_ranks[zero], float((ties**3.0 - ties).sum())


def rank_sum_p_values(matrix: Any, groups: Ints) -> Floats:
    """Return two-sided p-values of shape (groups, genes), for groups that are numbered from 0.

    They use the normal approximation with the correction for ties. A gene that is the same in all
    cells gets 1, and so does a group that has all the cells.
    """
    sizes = np.bincount(groups)
    cells = len(groups)
    cell_sizes = _cell_sizes(matrix)
    p_values = []
    for band in _bands(matrix):
        for start, stop in pairwise(band.indptr):
            rows = band.indices[start:stop]
            values = band.data[start:stop] / cell_sizes[rows]
            excess, ties = _rank_excess(values, groups[rows], sizes)
            spread = max(0, cells + 1 - ties / max(1, cells * (cells - 1)))
            deviation = np.sqrt(sizes * (cells - sizes) * spread / 12)
            p_values.append(2 * ndtr(-np.abs(excess) / np.where(deviation > 0, deviation, np.inf)))
    return np.transpose(p_values)

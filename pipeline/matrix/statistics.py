"""The centre and the scale of each column."""

from typing import Any

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.matrix.blocked import Matrix, per_matrix, row_sums

DENSE = 0.25  # the share of nonzeros above which a matrix is a plain table
MOST_COUNTS = 2**51  # in all; their sums are then exact


def is_dense(matrix: Matrix) -> bool:
    return bool(matrix.indptr[-1] > DENSE * matrix.shape[0] * matrix.shape[1])


def variance_caps(matrix: Matrix) -> Floats:
    """Factors under which no column of a table of vectors varies more than the median one.

    Such columns have units of their own. A smaller one is left, since it may be mostly noise.
    """
    scale = column_scaling(matrix)[1]
    if not (matrix.kind == "vectors" and is_dense(matrix) and scale.any()):
        return np.ones(len(scale))
    return np.where(scale > 0, np.minimum(1, scale * np.median(1 / scale[scale > 0])), 1)


@per_matrix
def column_scaling(matrix: Matrix, standardise: bool = True) -> Floats:
    """Each column's mean and reciprocal deviation, or 0 if it is constant: (2, features)."""

    rows, columns = matrix.shape
    mean: Any = sum(np.bincount(b.indices, b.data, columns) for _, b in matrix.blocks()) / rows
    squares, absent = np.zeros(columns), np.full(columns, rows)
    for _, block in matrix.blocks():
        squares += np.bincount(block.indices, (block.data - mean[block.indices]) ** 2, columns)
        absent -= np.bincount(block.indices, minlength=columns)
    deviation = np.sqrt((squares + absent * mean**2) / rows)
    varies = deviation > 1e-12 * np.abs(mean)  # Less is the rounding of the mean.
    return np.array([mean, varies / np.where(varies, deviation if standardise else 1, 1)])


@per_matrix
def column_sums(matrix: Matrix, presence: bool) -> Floats:
    """Each column's total, or the number of rows that have it."""

    sums = np.zeros(matrix.shape[1])
    for _, block in matrix.blocks():
        sums += np.bincount(block.indices, None if presence else block.data, len(sums))
    return sums


@per_matrix
def row_totals(matrix: Matrix) -> Floats:
    return np.concatenate([row_sums(block) for _, block in matrix.blocks()])


@per_matrix
def has_whole_counts(matrix: Matrix) -> bool:
    is_whole = all((block.data == np.floor(block.data)).all() for _, block in matrix.blocks())
    return is_whole and bool(row_totals(matrix).sum() <= MOST_COUNTS)


def is_counted(matrix: Matrix) -> bool:
    """Can its rows be read as distributions?"""
    return matrix.kind == "counts" or (matrix.kind == "similarities" and not matrix.is_signed)

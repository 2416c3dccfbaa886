"""The centre and the scale of each column."""

from typing import Any

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.model.matrix import Matrix

DENSE = 0.25  # the share of nonzeros above which a matrix is a plain table


def is_dense(matrix: Matrix) -> bool:
    return bool(matrix.indptr[-1] > DENSE * matrix.shape[0] * matrix.shape[1])


def evening(matrix: Matrix) -> Floats:
    """Factors under which no column of a table of vectors varies more than the median one.

    Such columns have units of their own. A smaller one is left, since it may be mostly noise.
    """
    scale = frame_of(matrix)[1]
    if not (matrix.kind == "vectors" and is_dense(matrix) and scale.any()):
        return np.ones(len(scale))
    return np.where(scale > 0, np.minimum(1, scale * np.median(1 / scale[scale > 0])), 1)


def frame_of(matrix: Matrix, standardise: bool = True) -> Floats:
    """Each column's mean and reciprocal deviation, or 0 if it is constant: (2, features)."""

    def build() -> Floats:
        rows, columns = matrix.shape
        mean: Any = sum(np.bincount(b.indices, b.data, columns) for _, b in matrix.blocks()) / rows
        squares, absent = np.zeros(columns), np.full(columns, rows)
        for _, block in matrix.blocks():
            squares += np.bincount(block.indices, (block.data - mean[block.indices]) ** 2, columns)
            absent -= np.bincount(block.indices, minlength=columns)
        deviation = np.sqrt((squares + absent * mean**2) / rows)
        varies = deviation > 1e-12 * np.abs(mean)  # Less is the rounding of the mean.
        return np.array([mean, varies / np.where(varies, deviation if standardise else 1, 1)])

    return matrix.derived(("frame", standardise), build)

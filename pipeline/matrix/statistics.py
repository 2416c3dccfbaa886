"""Sums, means and scales of a matrix's rows and columns, most of them cached per matrix."""

import math
from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.arrays import Block, Floats
from narrows.matrix.blocked import Matrix, per_matrix, row_sums

DENSE = 0.25  # the share of nonzeros above which a matrix counts as a dense table
MAX_TOTAL_COUNT = 2**51  # Sums of whole counts are exact up to this total.


class Census(NamedTuple):
    """Sums over the rows that are not empty.

    A row's length is its total. Values that are not counts, such as shares, add at least 1 each.
    """

    rows: int
    counts: float
    lengths: float
    inverse_lengths: float

    @classmethod
    def of(cls, block: Block) -> "Census":
        totals = row_sums(block)
        lengths = np.maximum(totals, np.diff(block.indptr))[totals > 0]
        return cls(len(lengths), math.fsum(totals), math.fsum(lengths), math.fsum(1 / lengths))

    @classmethod
    def total(cls, terms: list["Census"]) -> "Census":
        rows, *sums = zip(*terms, strict=True)
        return cls(sum(rows), *map(math.fsum, sums))


def is_dense(matrix: Matrix) -> bool:
    return bool(matrix.nonzeros > DENSE * matrix.shape[0] * matrix.shape[1])


def variance_caps(matrix: Matrix) -> Floats:
    """Return a factor for each column that caps its standard deviation at the median column's.

    The columns of a dense table of vectors may have different units. A column that varies less than
    the median is not scaled up, since it may be mostly noise. For other matrices every factor is 1.
    """
    scale = column_scaling(matrix)[1]
    if not (matrix.kind == "vectors" and is_dense(matrix) and scale.any()):
        return np.ones(len(scale))
    return np.where(scale > 0, np.minimum(1, scale * np.median(1 / scale[scale > 0])), 1)


@per_matrix
def column_scaling(matrix: Matrix, standardise: bool = True) -> Floats:
    """Return each column's mean and scale, with shape (2, columns).

    The scale is 1 / standard deviation, or 1 without `standardise`. It is 0 for a constant column.
    """
    rows, columns = matrix.shape
    mean: Any = sum(np.bincount(b.indices, b.data, columns) for _, b in matrix.blocks()) / rows
    squares, absent = np.zeros(columns), np.full(columns, rows)
    for _, block in matrix.blocks():
        squares += np.bincount(block.indices, (block.data - mean[block.indices]) ** 2, columns)
        absent -= np.bincount(block.indices, minlength=columns)
    deviation = np.sqrt((squares + absent * mean**2) / rows)
    varies = deviation > 1e-12 * np.abs(mean)  # Anything less is rounding error in the mean.
    return np.array([mean, varies / np.where(varies, deviation if standardise else 1, 1)])


@per_matrix
def column_sums(matrix: Matrix, presence: bool) -> Floats:
    """Return each column's total or, with `presence`, its document frequency."""
    sums = np.zeros(matrix.shape[1])
    for _, block in matrix.blocks():
        sums += np.bincount(block.indices, None if presence else block.data, len(sums))
    return sums


@per_matrix
def row_totals(matrix: Matrix) -> Floats:
    return np.concatenate([row_sums(block) for _, block in matrix.blocks()])


@per_matrix
def has_whole_counts(matrix: Matrix) -> bool:
    """Say whether all values are integers whose sums are exact in floating point."""
    is_whole = all((block.data == np.floor(block.data)).all() for _, block in matrix.blocks())
    return is_whole and bool(row_totals(matrix).sum() <= MAX_TOTAL_COUNT)


def has_distribution_rows(matrix: Matrix) -> bool:
    """Say whether the rows can be normalised to probability distributions."""
    return matrix.kind == "counts" or (matrix.kind == "similarities" and not matrix.is_signed)

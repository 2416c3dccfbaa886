"""The weighting (tf-idf or PPMI) and normalisation of rows, before a measure compares them."""

import math
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats
from narrows.kernels.elementary import logs
from narrows.matrix.blocked import Matrix, in_memory, per_matrix, repeat_per_nonzero, row_sums
from narrows.matrix.statistics import column_sums
from narrows.model.graph import MeasureSpec

# This is added to every idf. Otherwise a feature of every row, as in a dense table, would weigh 0.
IDF_FLOOR = 0.1


def scaled(block: Block, values: Floats, lengths: Floats) -> Floats:
    """Divide each row by its length, unless that is 0."""
    return np.asarray(values / repeat_per_nonzero(block, np.where(lengths > 0, lengths, 1.0)))


def _weigher(matrix: Matrix, weighting: str) -> Callable[[Block], Floats]:
    """Return a function that weights a block's counts by the column statistics of `matrix`."""
    if weighting == "counts":
        return lambda block: block.data
    if weighting == "ppmi":
        totals = column_sums(matrix, presence=False)
        chance = totals / math.fsum(totals)

        def ppmi(block: Block) -> Floats:
            pmi = logs(scaled(block, block.data, row_sums(block)) / chance[block.indices])
            return np.where(pmi > 1e-12, pmi, 0.0)  # Rounding error must not count as a feature.

        return ppmi
    document_frequency = np.maximum(column_sums(matrix, presence=True), 1)
    idf = logs(len(matrix.filled_rows()) / document_frequency) + IDF_FLOOR
    if weighting == "tfidf":
        return lambda block: block.data * idf[block.indices]
    # 1 + x rounds to 1 for a tiny x, whose ln(1 + x) is x itself.
    return lambda b: np.where(b.data < 1e-8, b.data, logs(1 + b.data)) * idf[b.indices]


def are_points(matrix: Matrix, proximity: MeasureSpec) -> bool:
    """Say whether the rows are points in space, so that an empty row is simply the origin."""
    return matrix.kind == "vectors" and not proximity.normalise


@per_matrix
def _offsets(matrix: Matrix) -> Floats:
    """Return the minimum of each column that has a value in every row, and 0 for the others."""
    least = np.full(matrix.shape[1], np.inf)
    for _, block in matrix.blocks():
        np.minimum.at(least, block.indices, block.data)
    return np.where(column_sums(matrix, presence=True) == matrix.shape[0], least, 0.0)


def weighted(matrix: Matrix, proximity: MeasureSpec, new: Matrix | None = None) -> Matrix:
    """Return the rows weighted and normalised as a measure needs them. Stored values may be 0.

    With `new`, return those rows instead, weighted by the statistics of `matrix`. Points are only
    shifted towards the origin: that changes no distance, whereas a large offset would cancel every
    digit of |u|^2 - 2 u v.
    """
    if are_points(matrix, proximity):
        offsets = _offsets(matrix)
        if new:  # A new row may lack a column that every fitted row has.
            shift = csr_array(np.ones((new.shape[0], 1))) @ csr_array(offsets[None])
            return in_memory((new.whole() - shift).sorted_indices(), new.kind)
        return matrix.with_values("shifted", lambda _, block: block.data - offsets[block.indices])
    weigh = _weigher(matrix, proximity.weighting)
    norm = 1 if proximity.measure == "l1" else 2
    power = norm if proximity.normalise else 0

    def values(_: slice, block: Block) -> Floats:
        weights = weigh(block)
        if power == 1:
            return scaled(block, weights, row_sums(block, np.abs(weights)))
        if power == 2:
            return scaled(block, weights, np.sqrt(row_sums(block, weights * weights)))
        return weights

    return (new or matrix).with_values(f"{proximity.weighting} {power}", values)

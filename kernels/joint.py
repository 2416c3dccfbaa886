"""The joint distribution p(x, y) of a count matrix, and its sums over clusters.

An entry's weight is `count * scale[row]`, rounded up to a multiple of 2^-52. The scales make the
weights add up to at most about 1, so every sum of weights is exact in float64. A cluster table
therefore depends only on the partition: it never drifts, however many rows come and go.
"""

import math

import numpy as np

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.elementary import sum_xlogx
from narrows.kernels.jit import inline, kernel

_STEPS = 2.0**52


@inline
def weight(count: float, scale: float) -> float:
    """Return an entry's weight: count * scale, rounded up to a multiple of 2^-52."""
    return float(np.ceil(count * scale * _STEPS)) * (1 / _STEPS)


def weights_of(counts: Floats, scales: Floats) -> Floats:
    """Return the `weight` of each count. Unlike `weight`, this can be called from Python."""
    return np.ceil(counts * scales * _STEPS) * (1 / _STEPS)


@kernel
def sum_counts(block: Block, out: Floats) -> None:
    """Set `out` to each row's total count."""
    for i in range(len(out)):
        total = 0.0
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            total += block.data[j]
        out[i] = total


@kernel
def sum_weights(block: Block, scale: Floats, out: Floats) -> None:
    """Set `out` to each row's total weight."""
    for i in range(len(out)):
        steps = 0  # The sum is of integers, because the compiler may vectorise such a sum.
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            steps += int(weight(block.data[j], scale[i]) * _STEPS)
        out[i] = steps * (1 / _STEPS)


@kernel
def add_to_table(block: Block, scale: Floats, labels: Labels, table: Floats) -> None:
    """Add each row's weights to `table[label]`, of shape (k, features). Label -1 is skipped."""
    for i in range(len(labels)):
        if labels[i] >= 0:
            cluster, factor = table[labels[i]], scale[i]
            for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
                cluster[block.indices[j]] += weight(block.data[j], factor)


@kernel
def add_entries(block: Block, labels: Labels, table: Floats) -> None:
    """Add each row's raw values to `table[label]`, of shape (k, features). Label -1 is skipped.

    The values may have any sign and size, so the sums are not exact as those of `add_to_table` are.
    """
    for i in range(len(labels)):
        if labels[i] >= 0:
            for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
                table[labels[i], block.indices[j]] += block.data[j]


def entropy(weights: Floats) -> float:
    """Return the entropy in nats of unnormalised weights, of shape (k,) or (k, features).

    The order of the clusters does not affect the result.
    """
    weights = np.ascontiguousarray(weights)
    mass = np.array([weights.sum()])
    terms = [sum_xlogx(row) for row in (weights if weights.ndim == 2 else [np.sort(weights)])]
    return float((sum_xlogx(mass) - math.fsum(terms)) / (mass[0] or 1))


@inline
def label_at(labels: Labels, i: int) -> int:
    """Return row i's label as an int64, so that numba gives every cluster number the same type."""
    return np.int64(labels[i])  # type: ignore[return-value]

"""Clusters as predictors: some of a row's columns suggest its cluster, which predicts the others.

A predictor is built from the labels alone, so it treats every method alike.
"""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats, Labels, Mask
from narrows.kernels.elementary import LN2, logs
from narrows.kernels.products import products_at_entries
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix, as_block, per_matrix, repeat_per_nonzero, row_sums
from narrows.matrix.joint import cluster_sums, plain_sums
from narrows.matrix.square import keep_entries, with_data
from narrows.matrix.statistics import (
    column_scaling,
    has_distribution_rows,
    row_totals,
    variance_caps,
)


class Predictor(Protocol):
    """A model of each cluster's rows, which the held-out score evaluates."""

    def evidence(self, rows: csr_array, shown: Mask) -> Floats:
        """Return the log-likelihood of the shown columns in each cluster, with shape (rows, k).

        It is defined only up to a common factor and an additive constant for each row.
        """

    def gains(self, rows: csr_array, hidden: Mask, stacks: Iterable[Floats]) -> Iterator[Floats]:
        """Yield how much better than a single cluster each posterior predicts the hidden columns.

        The posteriors p(cluster | row) come in stacks of shape (n, rows, k). The gains for each
        stack have shape (n, rows).
        """


def predictor(matrix: Matrix, labels: Labels) -> Predictor:
    """Build the predictor that suits the matrix. Rows with the label -1 are ignored.

    Every cluster up to the largest label must have at least one row.
    """
    return Distributions(matrix, labels) if has_distribution_rows(matrix) else Means(matrix, labels)


def _ratio(top: Floats, bottom: Floats | float) -> Floats:
    """Divide, treating a denominator of 0 as 1."""
    return np.asarray(top / np.where(bottom > 0, bottom, 1))


def _repeated(block: Block, times: int) -> Block:
    """Stack several copies of a block's rows."""
    if times == 1:
        return block
    indptr = np.cumsum(np.append(0, np.tile(np.diff(block.indptr), times)))
    return Block(indptr, np.tile(block.indices, times), np.tile(block.data, times))


def _tempered(matrix: Matrix) -> Matrix:
    """Return a view in which each row is divided by the sum of its total and the mean total.

    Short rows are noisy, so their weight grows with their length. Long rows are bursty, so their
    weight levels off.
    """
    totals = row_totals(matrix)
    scale = 1 / (totals + totals.mean())
    return matrix.with_values(
        "tempered", lambda rows, b: b.data * repeat_per_nonzero(b, scale[rows])
    )


@per_matrix
def _typical_entries(matrix: Matrix) -> tuple[Floats, float]:
    """Return the typical value sum(x^2) / sum(x) of each column, and that of the whole matrix."""
    sums = np.zeros((2, matrix.shape[1]))
    for _, block in matrix.blocks():
        sums += [np.bincount(block.indices, block.data**p, matrix.shape[1]) for p in (1, 2)]
    return _ratio(sums[1], sums[0]), float(sums[1].sum() / sums[0].sum())


class Distributions:
    """The predictor for counts, which models each cluster c as a distribution over the columns y.

        Q_c(y) = P(y) (n_cy + a_y) / (e_cy + a_y)

    P is the overall distribution, n_cy the cluster's weight in the column, and e_cy the weight
    expected under independence. The pseudocount a_y is one typical value of the column, so a rare
    feature says little, whatever the scale of the data. Gains are in bits per count.
    """

    def __init__(self, matrix: Matrix, labels: Labels) -> None:
        weights = _tempered(matrix)
        table = plain_sums(weights, labels, int(labels.max()) + 1)
        typical = _typical_entries(weights)[0]
        self._unit = _typical_entries(matrix)[1]
        self._mean_total = float(row_totals(matrix).mean())
        self._mean_weight = float(table.sum()) / np.count_nonzero(labels >= 0)
        self._overall = table.sum(axis=0) / table.sum()
        self._known = self._overall > 0
        expected = np.outer(self._overall, table.sum(axis=1))
        self._k = len(table)
        self._lift = np.ones((matrix.shape[1], padded(self._k)))  # Q_c(y) / P(y)
        lift = _ratio(table.T + typical[:, None], expected + typical[:, None])
        self._lift[self._known, : self._k] = lift[self._known]
        self._log_lift = logs(self._lift[:, : self._k].copy())

    def _within(self, rows: csr_array, columns: Mask) -> tuple[csr_array, Floats]:
        """Return the rows' nonzeros in some columns, and the lift Q_c / P of those columns."""
        weights = self._overall * columns
        lift = (self._lift * weights[:, None]).sum(axis=0) / (weights.sum() or 1)
        return keep_entries(rows, (columns & self._known)[rows.indices]), np.where(lift, lift, 1)

    def evidence(self, rows: csr_array, shown: Mask) -> Floats:
        entries, lift = self._within(rows, shown)
        totals = row_sums(as_block(entries))[:, None]
        return np.asarray((entries @ self._log_lift - totals * logs(lift[: self._k])) / self._unit)

    def gains(self, rows: csr_array, hidden: Mask, stacks: Iterable[Floats]) -> Iterator[Floats]:
        """Yield the gains, weighting rows as in the fit so that no constant prediction beats P."""
        whole = as_block(rows)
        scale = 1 / ((row_sums(whole) + self._mean_total) * self._mean_weight)
        entries, lift = self._within(
            with_data(rows, rows.data * repeat_per_nonzero(whole, scale)), hidden
        )
        once = as_block(entries)
        for stack in stacks:
            block = _repeated(once, len(stack))
            wide = np.zeros((len(block.indptr) - 1, len(lift)))
            predicted = np.empty(len(block.data))
            wide[:, : self._k] = stack.reshape(-1, self._k)
            wide /= (wide * lift).sum(axis=1, keepdims=True)
            products_at_entries(block, wide, self._lift, predicted)
            yield row_sums(block, block.data * logs(predicted)).reshape(len(stack), -1) / LN2


class Means:
    """The predictor for real values, which models each cluster by its mean.

    A gain is the reduction in squared error, as a share of the total variance.
    """

    def __init__(self, matrix: Matrix, labels: Labels) -> None:
        sizes = np.bincount(labels[labels >= 0])
        table = cluster_sums(matrix, labels, len(sizes))
        self._centre = table.sum(axis=0) / sizes.sum()
        caps = variance_caps(matrix)
        self._factors = caps[:, None]
        self._offsets = (table / sizes[:, None] - self._centre).T.copy() * self._factors
        scale = column_scaling(matrix)[1]
        self._variance = float(((caps[scale > 0] / scale[scale > 0]) ** 2).sum()) or 1.0

    def _along(self, rows: csr_array, columns: Mask) -> tuple[Floats, Floats]:
        """Return the clusters' offsets from the overall mean, and the centred rows' dot products.

        The offsets are 0 outside `columns`. The shapes are (columns, k) and (rows, k).
        """
        offsets = self._offsets * columns[:, None]
        weights = offsets * self._factors
        return offsets, rows @ weights - (weights * self._centre[:, None]).sum(axis=0)

    def evidence(self, rows: csr_array, shown: Mask) -> Floats:
        offsets, products = self._along(rows, shown)
        closeness = products - (offsets**2).sum(axis=0) / 2
        return np.asarray(closeness * (len(offsets) / self._variance))

    def gains(self, rows: csr_array, hidden: Mask, stacks: Iterable[Floats]) -> Iterator[Floats]:
        offsets, products = self._along(rows, hidden)
        gram = offsets.T @ offsets
        for stack in stacks:
            yield (stack * (2 * products - stack @ gram)).sum(axis=2) / self._variance

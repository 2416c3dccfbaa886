"""Clusters as predictors: from some of a row's columns to its cluster, and on to the other columns.

They are made from the labels alone, so they treat every method alike.
"""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.elementary import LN2, logs
from narrows.kernels.products import products_at_entries
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix, as_block, each_entry, per_matrix, row_sums
from narrows.matrix.joint import cluster_sums, plain_sums
from narrows.matrix.square import keep_entries, refilled
from narrows.matrix.statistics import column_scaling, is_counted, row_totals, variance_caps

Mask = NDArray[np.bool_]  # of columns


class Predictor(Protocol):
    def evidence(self, rows: csr_array, shown: Mask) -> Floats:
        """The shown columns' log-likelihood, (rows, k), up to a factor and a row's constant."""

    def gains(self, rows: csr_array, hidden: Mask, beliefs: Iterable[Floats]) -> Iterator[Floats]:
        """How much better than one cluster each p(cluster | row) predicts each row.

        The beliefs come in stacks, (some, rows, k), and the gains likewise, (some, rows).
        """


def predictor(matrix: Matrix, labels: Labels) -> Predictor:
    """Rows with the label -1 play no part. Every cluster up to the largest label has a row."""
    return Distributions(matrix, labels) if is_counted(matrix) else Means(matrix, labels)


def _ratio(top: Floats, bottom: Floats | float) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, 1))


def _repeated(block: Block, times: int) -> Block:
    if times == 1:
        return block
    indptr = np.cumsum(np.append(0, np.tile(np.diff(block.indptr), times)))
    return Block(indptr, np.tile(block.indices, times), np.tile(block.data, times))


def _tempered(matrix: Matrix) -> Matrix:
    """Each row over the sum of its total and the mean total.

    Short rows are noisy, so they weigh by their length. Long ones are bursty, so they do not.
    """
    totals = row_totals(matrix)
    scale = 1 / (totals + totals.mean())
    return matrix.with_values("tempered", lambda rows, b: b.data * each_entry(b, scale[rows]))


@per_matrix
def _typical_entries(matrix: Matrix) -> tuple[Floats, float]:
    """sum(x^2) / sum(x): of each column, and of all."""

    sums = np.zeros((2, matrix.shape[1]))
    for _, block in matrix.blocks():
        sums += [np.bincount(block.indices, block.data**p, matrix.shape[1]) for p in (1, 2)]
    return _ratio(sums[1], sums[0]), float(sums[1].sum() / sums[0].sum())


class Distributions:
    """Q_c(y) = P(y) (n_cy + a_y) / (e_cy + a_y), where e_cy is what independence would give.

    a_y is the weight of one typical entry of the column, so a rare feature says little, whatever
    the scale of the data. A gain is in bits for each count.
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
        """The entries in some columns, and Q_c / P of those columns together."""
        weights = self._overall * columns
        lift = (self._lift * weights[:, None]).sum(axis=0) / (weights.sum() or 1)
        return keep_entries(rows, (columns & self._known)[rows.indices]), np.where(lift, lift, 1)

    def evidence(self, rows: csr_array, shown: Mask) -> Floats:
        entries, lift = self._within(rows, shown)
        totals = row_sums(as_block(entries))[:, None]
        return np.asarray((entries @ self._log_lift - totals * logs(lift[: self._k])) / self._unit)

    def gains(self, rows: csr_array, hidden: Mask, beliefs: Iterable[Floats]) -> Iterator[Floats]:
        # Weighed as the fitted rows are, so that no constant prediction beats P.
        whole = as_block(rows)
        scale = 1 / ((row_sums(whole) + self._mean_total) * self._mean_weight)
        entries, lift = self._within(refilled(rows, rows.data * each_entry(whole, scale)), hidden)
        once = as_block(entries)
        for stack in beliefs:
            block = _repeated(once, len(stack))
            wide, predicted = (
                np.zeros((len(block.indptr) - 1, len(lift))),
                np.empty(len(block.data)),
            )
            wide[:, : self._k] = stack.reshape(-1, self._k)
            wide /= (wide * lift).sum(axis=1, keepdims=True)
            products_at_entries(block, wide, self._lift, predicted)
            yield row_sums(block, block.data * logs(predicted)).reshape(len(stack), -1) / LN2


class Means:
    """Each cluster's mean. A gain is the fall in squared error, over a row's mean squared error."""

    def __init__(self, matrix: Matrix, labels: Labels) -> None:
        sizes = np.bincount(labels[labels >= 0])
        table = cluster_sums(matrix, labels, len(sizes))
        self._centre = table.sum(axis=0) / sizes.sum()
        self._factors = variance_caps(matrix)[:, None]
        self._offsets = (table / sizes[:, None] - self._centre).T.copy() * self._factors
        self._variance = _total_variance(matrix) or 1.0

    def _along(self, rows: csr_array, columns: Mask) -> tuple[Floats, Floats]:
        """The clusters' offsets in some columns, and each centred row's product with them."""
        offsets = self._offsets * columns[:, None]
        pull = offsets * self._factors
        return offsets, rows @ pull - (pull * self._centre[:, None]).sum(axis=0)

    def evidence(self, rows: csr_array, shown: Mask) -> Floats:
        offsets, products = self._along(rows, shown)
        closeness = products - (offsets**2).sum(axis=0) / 2
        return np.asarray(closeness * (len(offsets) / self._variance))

    def gains(self, rows: csr_array, hidden: Mask, beliefs: Iterable[Floats]) -> Iterator[Floats]:
        offsets, products = self._along(rows, hidden)
        gram = offsets.T @ offsets
        for stack in beliefs:
            yield (stack * (2 * products - stack @ gram)).sum(axis=2) / self._variance


def _total_variance(matrix: Matrix) -> float:
    scale = column_scaling(matrix)[1]
    return float(((variance_caps(matrix)[scale > 0] / scale[scale > 0]) ** 2).sum())

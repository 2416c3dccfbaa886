"""The agreement between two partitions of the same rows, without any rows x rows array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from narrows.kernels.arrays import Floats, Ints, Labels

SAME_CLUSTER = 0.7  # the Jaccard index from which two clusters count as the same


def _margins(table: coo_array) -> tuple[Ints, Ints]:
    """Return the sums of a table's rows and columns. scipy's are slow on a small one."""
    rows, columns = (
        np.bincount(i, table.data, n) for i, n in zip(table.coords, table.shape, strict=True)
    )
    return rows.astype(np.int64), columns.astype(np.int64)


def best_jaccard(table: coo_array) -> Floats:
    """Return each cluster's highest Jaccard index with any cluster of a second partition.

    `table` is the contingency table, with a row for each cluster of the first partition.
    """
    first, second = _margins(table)
    union = first[table.row] + second[table.col] - table.data
    best = np.zeros(table.shape[0])
    np.maximum.at(best, table.row, table.data / union)
    return best


def stays(first: Labels, second: Labels, table: coo_array) -> NDArray[np.bool_]:
    """Say for each row whether `second` keeps it with its cluster in `first`.

    It does if either of the row's two clusters is the one that the other overlaps most. A clean
    split or merger of clusters therefore counts against no row. `table` is their contingency table.
    """

    def partners(own: Any, other: Any, count: int) -> Ints:
        """Return the first of the clusters that each overlaps most, and -1 for the label -1."""
        order, found = np.lexsort((other, -table.data, own)), np.append(np.zeros(count, int), -1)
        clusters, best = np.unique(own[order], return_index=True)
        found[clusters] = other[order[best]]
        return found

    in_second = partners(table.row, table.col, table.shape[0])
    in_first = partners(table.col, table.row, table.shape[1])
    return np.asarray((second >= 0) & ((in_second[first] == second) | (in_first[second] == first)))


def adjusted_rand(table: coo_array) -> float:
    """Return the adjusted Rand index (ARI) of a contingency table.

    scikit-learn's function takes labels, and spends longer sorting them than scoring them.
    """

    def pairs(counts: Ints) -> int:
        return int((counts * (counts - 1) // 2).sum())

    together, first, second = map(pairs, (table.data, *_margins(table)))
    every = pairs(table.data.sum(keepdims=True))
    chance = first * second
    most = (first + second) * every - 2 * chance
    return 2 * (together * every - chance) / most if most else 1.0

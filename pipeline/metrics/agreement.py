"""The agreement between two partitions of the same rows, without any rows x rows array."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from narrows.kernels.arrays import Floats, Ints, Labels

SAME_CLUSTER = 0.7  # the Jaccard index from which two clusters count as the same


def memberships(labels: Labels) -> csr_array:
    """Return the (clusters, rows) indicator matrix of some labels, as 32-bit integers."""
    rows = np.flatnonzero(labels >= 0)
    entries = np.ones(len(rows), np.int32), (labels[rows], rows.astype(np.int32))
    return csr_array(entries, shape=(labels.max() + 1, len(labels)))


def best_jaccard(table: coo_array) -> Floats:
    """Return each cluster's highest Jaccard index with any cluster of a second partition.

    `table` is the contingency table, with a row for each cluster of the first partition.
    """
    union = table.sum(axis=1)[table.row] + table.sum(axis=0)[table.col] - table.data
    best = np.zeros(table.shape[0])
    np.maximum.at(best, table.row, table.data / union)
    return best


def stays(first: Labels, second: Labels, table: coo_array) -> NDArray[np.bool_]:
    """Say for each row whether `second` keeps it with its cluster in `first`.

    It does if either of the row's two clusters is the one that the other overlaps most. A clean
    split or merger of clusters therefore counts against no row. `table` is their contingency table.
    """
    by_row = table.tocsr()
    in_second = np.append(by_row.argmax(axis=1), -1)
    in_first = np.append(by_row.argmax(axis=0), -1)
    return np.asarray((second >= 0) & ((in_second[first] == second) | (in_first[second] == first)))


def adjusted_rand(table: coo_array) -> float:
    """Return the adjusted Rand index (ARI) of a contingency table.

    scikit-learn's function takes labels, and spends longer sorting them than scoring them.
    """

    def pairs(counts: Ints) -> int:
        return int((counts * (counts - 1) // 2).sum())

    together, first, second = map(pairs, (table.data, table.sum(axis=1), table.sum(axis=0)))
    every = pairs(np.array([table.sum()]))
    chance = first * second
    most = (first + second) * every - 2 * chance
    return 2 * (together * every - chance) / most if most else 1.0

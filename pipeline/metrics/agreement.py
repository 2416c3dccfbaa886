"""How the clusters of two partitions of the same rows overlap. Nothing here is rows x rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from narrows.kernels.arrays import Floats, Ints, Labels

# Two clusters are the same if they share this much of their union.
SAME_CLUSTER = 0.7


def memberships(labels: Labels) -> csr_array:
    """(clusters, rows), with a 1 for each row's cluster."""
    rows = np.flatnonzero(labels >= 0)
    entries = np.ones(len(rows), np.int32), (labels[rows], rows.astype(np.int32))
    return csr_array(entries, shape=(labels.max() + 1, len(labels)))


def best_jaccard(table: coo_array) -> Floats:
    """For each cluster of the first partition, its largest intersection over union."""
    union = table.sum(axis=1)[table.row] + table.sum(axis=0)[table.col] - table.data
    best = np.zeros(table.shape[0])
    np.maximum.at(best, table.row, table.data / union)
    return best


def stays(first: Labels, second: Labels, table: coo_array) -> NDArray[np.bool_]:
    """Does `second` keep each row with its cluster in `first`?

    It does if either of the row's two clusters is the other's largest part. So a clean split or
    merger of clusters is held against no row.
    """
    by_row = table.tocsr()
    bulk = np.append(by_row.argmax(axis=1), -1)
    home = np.append(by_row.argmax(axis=0), -1)
    return np.asarray((second >= 0) & ((bulk[first] == second) | (home[second] == first)))


def adjusted_rand(table: coo_array) -> float:
    """From a table, since scikit-learn's takes longer to sort the labels than to score them."""

    def pairs(counts: Ints) -> int:
        return int((counts * (counts - 1) // 2).sum())

    together, first, second = map(pairs, (table.data, table.sum(axis=1), table.sum(axis=0)))
    every = pairs(np.array([table.sum()]))
    chance = first * second
    most = (first + second) * every - 2 * chance
    return 2 * (together * every - chance) / most if most else 1.0

"""How the clusters of two partitions of the same rows overlap."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from narrows.kernels.arrays import Floats, Ints, Labels

# A restart has found a cluster if one of its own shares this much of their union with it.
SAME_CLUSTER = 0.7


def contingency(first: Labels, second: Labels) -> csr_array:
    """Rows in each pair of clusters, leaving out the rows that either does not assign."""
    both = (first >= 0) & (second >= 0)
    cells = np.ones(np.count_nonzero(both), np.int64), (first[both], second[both])
    return coo_array(cells, shape=(first.max() + 1, second.max() + 1)).tocsr()


def parents(fine: Labels, coarse: Labels) -> tuple[Ints, Floats]:
    """For each fine cluster, the coarse one that holds most of it, and the share that it holds."""
    table = contingency(fine, coarse)
    return table.argmax(axis=1), table.max(axis=1).toarray() / np.maximum(table.sum(axis=1), 1)


def best_jaccard(labels: Labels, other: Labels) -> Floats:
    """For each cluster, its largest intersection over union with a cluster of `other`."""
    table = contingency(labels, other).tocoo()
    union = table.sum(axis=1)[table.row] + table.sum(axis=0)[table.col] - table.data
    best = np.zeros(table.shape[0])
    np.maximum.at(best, table.row, table.data / union)
    return best

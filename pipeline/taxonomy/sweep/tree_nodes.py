"""The nodes of a tree that a method has built, which the hierarchy takes as they are."""

from bisect import bisect_left, insort
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.classes import contingency
from narrows.model.dendrogram import Dendrogram

_AT_ONCE = 256  # the number of nodes whose overlaps with another tree's are held together


class TreeNodes(NamedTuple):
    """Every cluster of every cut from k = 2 on, with parents first and siblings side by side.

    A tree of one leaf has that as its only node. The leaves of a node are `order[start:stop]`.
    """

    parent: Ints  # -1 for a root
    k: Ints  # the first k at which it is a cluster
    last_k: Ints
    cluster: Ints  # its number at the first k
    size: Ints
    start: Ints
    stop: Ints
    order: Ints

    def leaves(self, node: int) -> Ints:
        return self.order[self.start[node] : self.stop[node]]

    def indicator(self) -> csr_array:
        """Return the (nodes, leaves) matrix that has a 1 where a node holds a leaf."""
        held = np.concatenate([*map(self.leaves, range(len(self.parent)))])
        return csr_array(
            (np.ones(len(held)), held, np.append(0, np.cumsum(self.stop - self.start)))
        )


def nodes_of(tree: Dendrogram) -> TreeNodes:
    """List a tree's nodes. They are numbered at each k as `Partition.canonical` would."""
    count, rows = tree.leaves, np.flatnonzero(tree.leaf >= 0)
    firsts = rows[np.unique(tree.leaf[rows], return_index=True)[1]]
    # From the leaves up, each cluster gets its rank (-size, first row), its width and its children.
    rank = [*zip((-np.bincount(tree.leaf[rows])).tolist(), firsts.tolist(), strict=True)]
    width, children = [1] * count, {}
    merges = tree._replace(leaf=np.arange(count, dtype=np.int32)).linkage()
    for merged, pair in enumerate(merges[:, :2].astype(int).tolist(), count):
        a, b = children[merged] = sorted(pair, key=rank.__getitem__)
        rank.append((rank[a][0] + rank[b][0], min(rank[a][1], rank[b][1])))
        width.append(width[a] + width[b])

    table = [] if children else [(-1, 1, 1, 0, -rank[0][0], 0, 1)]
    order, alive, place = np.zeros(count, np.int64), [rank[-1]], {len(rank) - 1: (-1, 0)}
    for k, split in enumerate(reversed(children), 2):
        del alive[bisect_left(alive, rank[split])]
        for child in children[split]:
            insort(alive, rank[child])
        parent, start = place.pop(split)
        for child in children[split]:
            place[child], stop = (len(table), start), start + width[child]
            last_k, number = min(count, 2 * count - 1 - child), bisect_left(alive, rank[child])
            table.append((parent, k, last_k, number, -rank[child][0], start, stop))
            if child < count:
                order[start] = child
            start = stop
    return TreeNodes._make([*np.array(table).T, order])


def best_matches(labels: Labels, unions: csr_array, other: Dendrogram) -> Floats:
    """Return the highest Jaccard index of some unions of clusters with any node of another tree.

    `unions` has a 1 for each cluster of `labels` that each holds.
    """
    theirs = nodes_of(other)
    shared, above = contingency(labels, other.leaf).tocsr(), theirs.indicator().T.tocsr()
    sizes = unions @ np.bincount(labels[labels >= 0])
    best = []
    for first in range(0, len(sizes), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        common = (unions[some] @ shared @ above).toarray()
        best.append((common / (sizes[some, None] + theirs.size - common)).max(axis=1))
    return np.concatenate(best)

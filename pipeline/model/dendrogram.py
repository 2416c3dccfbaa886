"""The tree of an agglomerative clustering, whose leaves are rows or groups of rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from narrows.kernels.arrays import Floats, Labels
from narrows.model.result import ROWS, Partition, Result


class Dendrogram(NamedTuple):
    """The merges of an agglomerative clustering, in the order in which they were made."""

    leaf: Labels  # each row's leaf, or -1 for a row that is left out
    pairs: Any  # (merges, 2): a leaf of each of the two clusters
    heights: Floats  # (merges + 1,): the height of the leaves, and then of each merge

    @classmethod
    def among(cls, arrays: Mapping[str, Any]) -> "Dendrogram":
        """Return the tree that a result's arrays hold."""
        return cls(*(arrays[name] for name in cls._fields))

    @property
    def leaves(self) -> int:
        return len(self.pairs) + 1

    def above(self, k: int) -> Labels:
        """Return each leaf's cluster in the cut at k."""
        made = self.pairs[: max(0, self.leaves - k)]
        links = coo_array((np.ones(len(made)), tuple(made.T)), shape=(self.leaves, self.leaves))
        return np.asarray(connected_components(links, directed=False)[1], np.int32)

    def cut(self, k: int) -> Labels:
        """Return each row's cluster when the tree is cut into k clusters."""
        return np.append(self.above(k), np.int32(-1))[self.leaf]

    def canonical_above(self, k: int) -> Labels:
        """Return the same as `above`, with the clusters numbered as `Partition.canonical` does."""
        order = Partition(self.cut(k)).canonical_order(min(k, self.leaves))
        return np.argsort(order).astype(np.int32)[self.above(k)]

    def result(self, k: int) -> Result:
        """Return the cut at k as a result, whose objective is the height of the last merge made."""
        height = float(self.heights[max(0, len(self.heights) - k)])
        return Result(height, {ROWS: Partition(self.cut(k))}, arrays=self._asdict())

    def linkage(self) -> Floats:
        """Return scipy's linkage matrix over all the rows, with shape (rows - 1, 4).

        Rows that are left out join the first leaf at height 0.
        """
        from scipy.cluster.hierarchy import DisjointSet  # slow to import

        rows, leaf = len(self.leaf), np.maximum(self.leaf, 0)
        first = np.full(len(self.pairs) + 1, rows)
        np.minimum.at(first, self.leaf[self.leaf >= 0], np.flatnonzero(self.leaf >= 0))
        joining = np.flatnonzero(first[leaf] != np.arange(rows))
        joining = joining[np.argsort(self.leaf[joining] >= 0, kind="stable")]
        heights = self.heights[0] * (self.leaf >= 0)
        steps = [(first[leaf[row]], row, heights[row]) for row in joining]
        steps += [(*first[pair], h) for pair, h in zip(self.pairs, self.heights[1:], strict=True)]
        groups = DisjointSet(range(rows))
        table = np.empty((rows - 1, 4))
        node: dict[int, int] = {}
        for number, (a, b, height) in enumerate(steps):
            children = sorted(node.get(groups[row], row) for row in (a, b))
            groups.merge(a, b)
            node[groups[a]] = rows + number
            table[number] = *children, height, groups.subset_size(a)
        return table

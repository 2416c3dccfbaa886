"""The distinct clusters among independently fitted partitions, and which of them contain which.

The partitions are added in ascending k. Each cluster either matches an existing node or becomes a
new one. A node's rows are those of the cluster in which it first appears.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.classes import contingency, memberships
from narrows.metrics.agreement import SAME_CLUSTER

INSIDE = 0.7  # the share of a cluster's rows that an ancestor must contain
SOURCE = 0.1  # the share of a cluster's rows that a source must supply to be named


@dataclass(frozen=True)
class Node:
    """A distinct cluster, identified by the k and the cluster number at which it first appears."""

    k: int
    cluster: int
    size: int
    ancestors: dict[int, float]  # the share of its rows in each larger, earlier node containing it
    sources: str  # the clusters of the previous k that its rows came from


def node_name(k: int, cluster: int) -> str:
    return f"k{k}c{cluster}"


def children_of(parents: Ints) -> dict[int, list[int]]:
    """Return the children of each node. The roots are listed as the children of -1."""
    children: dict[int, list[int]] = defaultdict(list)
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    return children


class Lineage:
    """The nodes that have been found in the partitions added so far."""

    def __init__(self, rows: int) -> None:
        self.nodes: list[Node] = []
        self._members = csr_array((0, rows), dtype=np.int32)  # (nodes, rows)
        self._previous: tuple[int, Labels] | None = None

    def add_level(self, k: int, labels: Labels) -> Ints:
        """Add the partition at the next larger k, and return the node of each of its clusters."""
        clusters = memberships(labels)
        sizes = np.diff(clusters.indptr)
        node_sizes = np.diff(self._members.indptr)
        shared = (self._members @ clusters.T).T.tocsr().sorted_indices()  # (clusters, nodes)
        cells = shared.tocoo()
        inside = cells.data / sizes[cells.row] >= INSIDE
        # A node that holds two clusters has split, even if one of them is nearly all of it.
        is_whole = np.bincount(cells.col[inside], minlength=len(node_sizes)) == 1
        node_of, new_clusters = np.empty(len(sizes), np.int64), []
        for c, (size, sources) in enumerate(zip(sizes, self._sources(labels), strict=True)):
            cut = slice(shared.indptr[c], shared.indptr[c + 1])
            nodes, common = shared.indices[cut], shared.data[cut]
            jaccard = is_whole[nodes] * common / (node_sizes[nodes] + size - common)
            if jaccard.max(initial=0) >= SAME_CLUSTER:
                node_of[c] = nodes[jaccard.argmax()]
                continue
            above = inside[cut] & (node_sizes[nodes] > size)
            ancestors = zip(nodes[above].tolist(), (common[above] / size).tolist(), strict=True)
            node_of[c] = len(self.nodes)
            self.nodes.append(Node(k, c, int(size), dict(ancestors), sources))
            new_clusters.append(c)
        self._members = vstack([self._members, clusters[new_clusters]], format="csr")
        self._previous = k, labels
        return node_of

    def _sources(self, labels: Labels) -> Iterator[str]:
        """Yield, for each cluster, the previous k's clusters that its rows came from, as text."""
        if self._previous is None:
            yield from [""] * (labels.max() + 1)
            return
        k, table = self._previous[0], contingency(labels, self._previous[1]).tolil()
        for clusters, counts in zip(table.rows, table.data, strict=True):
            shares = np.array(counts) / max(1, sum(counts))
            ranked = np.argsort(-shares, kind="stable")
            named = ranked[: max(1, np.count_nonzero(shares >= SOURCE))]
            yield ", ".join(f"{node_name(k, clusters[i])} {shares[i]:.0%}" for i in named)

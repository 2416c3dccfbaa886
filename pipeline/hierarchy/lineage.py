"""The distinct clusters among partitions that were fitted apart, and which of them hold which.

Going up in k, each cluster either is a node that exists, or becomes one. A node's rows are those
of the cluster in which it first appears.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.classes import contingency
from narrows.metrics.agreement import SAME_CLUSTER, memberships

INSIDE = 0.7  # the share of a cluster that its parent must hold
SOURCE = 0.1  # the least share of a cluster for which a source is named


@dataclass(frozen=True)
class Node:
    k: int
    cluster: int
    size: int
    ancestors: dict[int, float]  # the larger, earlier nodes that hold enough of it: their shares
    sources: str  # the clusters of the k before that its rows came from


def node_name(k: int, cluster: int) -> str:
    return f"k{k}c{cluster}"


def children_of(parents: Ints) -> dict[int, list[int]]:
    """The children of each node. The roots are those of -1."""
    children: dict[int, list[int]] = defaultdict(list)
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    return children


class Lineage:
    def __init__(self, rows: int) -> None:
        self.nodes: list[Node] = []
        self._members = csr_array((0, rows), dtype=np.int32)  # (nodes, rows)
        self._before: tuple[int, Labels] | None = None

    def add_level(self, k: int, labels: Labels) -> Ints:
        """Take in the partition at the next larger k. Returns the node of each of its clusters."""
        clusters = memberships(labels)
        sizes = np.diff(clusters.indptr)
        known = np.diff(self._members.indptr)
        shared = (self._members @ clusters.T).T.tocsr().sorted_indices()  # (clusters, nodes)
        cells = shared.tocoo()
        inside = cells.data / sizes[cells.row] >= INSIDE
        # A node that holds two clusters has split, even if one of them is nearly all of it.
        is_whole = np.bincount(cells.col[inside], minlength=len(known)) == 1
        node_of, born = np.empty(len(sizes), np.int64), []
        for c, (size, sources) in enumerate(zip(sizes, self._sources(labels), strict=True)):
            cut = slice(shared.indptr[c], shared.indptr[c + 1])
            nodes, common = shared.indices[cut], shared.data[cut]
            jaccard = is_whole[nodes] * common / (known[nodes] + size - common)
            if jaccard.max(initial=0) >= SAME_CLUSTER:
                node_of[c] = nodes[jaccard.argmax()]
                continue
            able = inside[cut] & (known[nodes] > size)
            ancestors = dict(zip(nodes[able].tolist(), (common[able] / size).tolist(), strict=True))
            node_of[c] = len(self.nodes)
            self.nodes.append(Node(k, c, int(size), ancestors, sources))
            born.append(c)
        self._members = vstack([self._members, clusters[born]], format="csr")
        self._before = k, labels
        return node_of

    def _sources(self, labels: Labels) -> Iterator[str]:
        if self._before is None:
            yield from [""] * (labels.max() + 1)
            return
        k, table = self._before[0], contingency(labels, self._before[1]).tolil()
        for clusters, counts in zip(table.rows, table.data, strict=True):
            shares = np.array(counts) / max(1, sum(counts))
            ranked = np.argsort(-shares, kind="stable")
            named = ranked[: max(1, np.count_nonzero(shares >= SOURCE))]
            yield ", ".join(f"{node_name(k, clusters[i])} {shares[i]:.0%}" for i in named)

"""The tables that describe the clusters of each k and the hierarchy that they form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.statistics import has_distribution_rows, row_totals
from narrows.model.summary import Columns, as_columns
from narrows.model.taxonomy import Sums
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.markers import top_terms
from narrows.taxonomy.sweep.lineage import Lineage, children_of
from narrows.taxonomy.sweep.main_tree import main_nodes, parents, separation
from narrows.taxonomy.sweep.portraits import portraits
from narrows.taxonomy.terms import Terms

WORDS = 20  # the number of members that are listed for a cluster of words


class Clusters(NamedTuple):
    """The clusters of one k, described apart from those of any other."""

    table: list[dict[str, Any]]  # a row for each cluster
    sums: Sums


class ClusterDescriber:
    """A builder of the tables of clusters and nodes, from partitions added in ascending k.

    If the rows are `words`, a cluster's terms are its most frequent members, and its marker columns
    are listed as its contexts.
    """

    def __init__(
        self,
        matrix: Matrix,
        vocabulary: Vocabulary,
        position: Ints,
        landmarks: slice = slice(0),
        words: Sequence[str] = (),
    ) -> None:
        self._matrix = matrix
        self._vocabulary = vocabulary
        self._position = position
        self._landmarks = landmarks
        self._words = words
        self._lineage = Lineage(matrix.shape[0])
        self._clusters: list[dict[str, Any]] = []
        self._node_sums: list[Sums] = []

    def describe(self, k: int, labels: Labels, support: Floats, more: Columns) -> Clusters:
        """Describe a partition, in two passes. `more` holds extra columns of the cluster table."""
        matrix = self._matrix
        sums, typical = portraits(matrix, labels, self._landmarks)
        terms = Terms(sums, self._vocabulary, matrix.kind)
        typical = np.where(typical < 0, -1, self._position[typical])
        table = []
        for c, size in enumerate(sums.sizes):
            cluster = {"k": k, "cluster": c, "size": size, "terms": terms.listed(sums, c)}
            cluster |= {"support": support[c], "typical": typical[c], "node": -1}
            cluster |= {name: values[c] for name, values in more.items()}
            if self._words:
                members = top_terms(row_totals(matrix) * (labels == c), self._words, WORDS)
                cluster |= {"terms": members, "contexts": cluster["terms"]}
            table.append(cluster)
        return Clusters(table, sums)

    def add_level(self, k: int, labels: Labels, clusters: Clusters) -> None:
        """Add the partition at the next k to the hierarchy, given what `describe` made of it."""
        known = len(self._lineage.nodes)
        node_of = self._lineage.add_level(k, labels)
        self._node_sums.append(clusters.sums.only(node_of >= known))
        self._clusters += [row | {"node": node_of[c]} for c, row in enumerate(clusters.table)]

    def clusters(self) -> Columns:
        """Return the table with a row for each cluster of each k."""
        return as_columns(self._clusters)

    def nodes(self, leaf_k: int) -> Columns:
        """Return the table of nodes, whose main tree has the clusters of `leaf_k` as leaves."""
        nodes = self._lineage.nodes
        first, *later = self._node_sums
        sizes = np.array([node.size for node in nodes])
        sums = first.map(sizes, lambda *tables: vstack(tables, format="csr"), *later)
        appearances: list[list[dict[str, Any]]] = [[] for _ in nodes]
        for cluster in self._clusters:
            appearances[cluster["node"]].append(cluster)
        leaves = [cluster["node"] for cluster in self._clusters if cluster["k"] == leaf_k]
        means = csr_array(sums.weights[leaves] / sizes[leaves, None])
        distances = separation(means, has_distribution_rows(self._matrix))
        main = main_nodes(nodes, leaves, np.array([*map(_weight, appearances)]), distances)
        parent = parents(nodes, main)
        contrasts = {} if self._words else self._contrasts(sums, parent, main)
        return as_columns([
            {name: seen[0][name] for name in ("k", "cluster", "size", "support", "terms")}
            | {"typical": seen[0]["typical"], "last_k": seen[-1]["k"], "main": n in main}
            | {"parent": parent[n], "share": node.ancestors.get(parent[n], np.nan)}
            | {"contrast": contrasts.get(n) or seen[0]["terms"], "sources": node.sources}
            for n, (node, seen) in enumerate(zip(nodes, appearances, strict=True))
        ])  # fmt: skip

    def _contrasts(self, sums: Sums, parent: Ints, main: set[int]) -> dict[int, str]:
        """Return the terms that set each node of the main tree apart from its siblings there."""
        contrasts: dict[int, str] = {}
        for above, children in children_of(parent).items():
            siblings = [child for child in children if child in main]
            if above in main and len(siblings) > 1:
                terms = Terms(sums.only(siblings), self._vocabulary, self._matrix.kind)
                contrasts |= {child: terms.listed(sums, child) for child in siblings}
        return contrasts


def _weight(appearances: list[dict[str, Any]]) -> float:
    """Return the sum of support / k over a node's appearances.

    Dividing by k reflects that one more cluster means less as k grows.
    """
    return sum(float(np.nan_to_num(seen["support"], nan=1)) / seen["k"] for seen in appearances)

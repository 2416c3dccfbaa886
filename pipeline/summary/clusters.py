"""The tables that describe the clusters of each k and the hierarchy that they form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.hierarchy.lineage import Lineage, children_of
from narrows.hierarchy.main_tree import main_nodes, parents, separation
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import cluster_sums, joint_of
from narrows.matrix.statistics import has_distribution_rows, row_totals
from narrows.methods.shared.sparse_table import SparseTable
from narrows.model.summary import Columns, as_columns
from narrows.summary.terms import (
    marker_scores,
    marker_terms,
    top_terms,
    typical_rows,
    typical_weights,
)

DENSE_CELLS = 2**22  # the most cells in a dense table of clusters by columns
WORDS = 20  # the number of members that are listed for a cluster of words


class Clusters(NamedTuple):
    """The clusters of one k, described apart from those of any other."""

    table: list[dict[str, Any]]  # a row for each cluster
    sums: csr_array  # (clusters, columns)


def _sparse_sums(matrix: Matrix, labels: Labels, k: int) -> csr_array:
    """Return `cluster_sums`. For counts, a large table is never dense."""
    if matrix.kind == "counts" and k * matrix.shape[1] > DENSE_CELLS:
        return SparseTable(joint_of(matrix, uniform_prior=True), labels, k).sorted()
    return csr_array(cluster_sums(matrix, labels, k))


def _typical(matrix: Matrix, labels: Labels, weights: list[csr_array]) -> Ints:
    table = vstack(weights, format="csr")
    is_small = table.shape[0] * table.shape[1] <= DENSE_CELLS  # A dense one is quicker to look up.
    return typical_rows(matrix, labels, table.toarray() if is_small else table)


class ClusterDescriber:
    """A builder of the tables of clusters and nodes, from partitions added in ascending k.

    `names` are the column names. If the rows are `words`, a cluster's terms are its most frequent
    members, and its marker columns are listed as its contexts.
    """

    def __init__(
        self, matrix: Matrix, names: Any, position: Ints, words: Sequence[str] = ()
    ) -> None:
        self._matrix, self._names, self._words = matrix, names, words
        self._position = position
        self._lineage = Lineage(matrix.shape[0])
        self._clusters: list[dict[str, Any]] = []
        self._node_sums: list[csr_array] = []

    def describe(self, k: int, labels: Labels, support: Floats, more: Columns) -> Clusters:
        """Describe a partition, in two passes. `more` holds extra columns of the cluster table."""
        matrix, sizes = self._matrix, np.bincount(labels[labels >= 0])
        sums = _sparse_sums(matrix, labels, len(sizes))
        around = sums.sum(axis=0) / sizes.sum() if len(sizes) > 1 else None
        terms, weights = [], []
        for c, size in enumerate(sizes):
            mean, cells = np.zeros(matrix.shape[1]), slice(*sums.indptr[c : c + 2])
            mean[sums.indices[cells]] = sums.data[cells] / size
            scores = marker_scores(matrix.kind, mean, around)
            terms.append(marker_terms(matrix, scores, self._names))
            weights.append(csr_array(typical_weights(matrix.kind, mean, scores)[None]))
        typical = _typical(matrix, labels, weights)
        typical, table = np.where(typical < 0, -1, self._position[typical]), []
        for c, size in enumerate(sizes):
            cluster = {"k": k, "cluster": c, "size": size, "terms": terms[c]}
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
        self._node_sums.append(clusters.sums[node_of >= known])
        self._clusters += [row | {"node": node_of[c]} for c, row in enumerate(clusters.table)]

    def clusters(self) -> Columns:
        """Return the table with a row for each cluster of each k."""
        return as_columns(self._clusters)

    def nodes(self, leaf_k: int) -> Columns:
        """Return the table of nodes, whose main tree has the clusters of `leaf_k` as leaves."""
        nodes, sums = self._lineage.nodes, vstack(self._node_sums, format="csr")
        appearances: list[list[dict[str, Any]]] = [[] for _ in nodes]
        for cluster in self._clusters:
            appearances[cluster["node"]].append(cluster)
        leaves = [cluster["node"] for cluster in self._clusters if cluster["k"] == leaf_k]
        means = csr_array(sums[leaves] / np.array([[nodes[leaf].size] for leaf in leaves]))
        distances = separation(means, has_distribution_rows(self._matrix))
        main = main_nodes(nodes, leaves, np.array([*map(_weight, appearances)]), distances)
        parent = parents(nodes, main)
        markers = {} if self._words else self._sibling_markers(sums, parent, main)
        return as_columns([
            {"k": node.k, "cluster": node.cluster, "size": node.size, "last_k": seen[-1]["k"]}
            | {"parent": parent[n], "share": node.ancestors.get(parent[n], np.nan)}
            | {"main": n in main, "support": _support(seen, leaf_k)}
            | {"terms": markers.get(n) or seen[0]["terms"], "sources": node.sources}
            | {"typical": seen[0]["typical"]}
            for n, (node, seen) in enumerate(zip(nodes, appearances, strict=True))
        ])  # fmt: skip

    def _sibling_markers(self, sums: csr_array, parent: Ints, main: set[int]) -> dict[int, str]:
        """Return the marker terms that distinguish each node from its siblings in the main tree.

        An only child, or a node outside the main tree, is compared with its parent instead. Roots,
        including those of the main tree, are left out.
        """

        def mean(group: list[int]) -> Floats:
            rows = sum(self._lineage.nodes[n].size for n in group)
            return np.asarray(sums[group].sum(axis=0) / rows)

        terms = {}
        for above, children in children_of(parent).items():
            siblings = [child for child in children if child in main and above in main]
            for child in children:
                if above < 0 or (child in main and above not in main):
                    continue
                around = siblings if child in siblings and len(siblings) > 1 else [child, above]
                scores = marker_scores(self._matrix.kind, mean([child]), mean(around))
                terms[child] = marker_terms(self._matrix, scores, self._names)
        return terms


def _support(appearances: list[dict[str, Any]], leaf_k: int) -> float:
    """Return a node's mean support over its appearances up to `leaf_k`, or else over all of them.

    Above `leaf_k`, restarts must split good clusters at random, which should not count against
    those clusters.
    """
    counted = [seen for seen in appearances if seen["k"] <= leaf_k] or appearances
    return float(np.mean([seen["support"] for seen in counted]))


def _weight(appearances: list[dict[str, Any]]) -> float:
    """Return the sum of support / k over a node's appearances.

    Dividing by k reflects that one more cluster means less as k grows.
    """
    return sum(float(np.nan_to_num(seen["support"], nan=1)) / seen["k"] for seen in appearances)

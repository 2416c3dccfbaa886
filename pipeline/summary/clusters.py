"""The tables that describe the clusters of each k and the hierarchy that they form."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.hierarchy.lineage import Lineage, children_of
from narrows.hierarchy.main_tree import main_nodes, parents, separation
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import cluster_sums
from narrows.matrix.statistics import has_distribution_rows, row_totals
from narrows.model.summary import Columns, as_columns
from narrows.summary.terms import (
    marker_scores,
    marker_terms,
    top_terms,
    typical_rows,
    typical_weights,
)

WORDS = 20  # the number of members that are listed for a cluster of words


class ClusterDescriber:
    """A builder of the tables of clusters and nodes, from partitions added in ascending k.

    `names` are the column names. If the rows are `words`, a cluster's terms are its most frequent
    members, and its marker columns are listed as its contexts.
    """

    def __init__(
        self, matrix: Matrix, names: Sequence[str], position: Ints, words: Sequence[str] = ()
    ) -> None:
        self._matrix, self._names, self._words = matrix, names, words
        self._position = np.append(position, -1)  # The index -1, for no row, maps to -1.
        self._lineage = Lineage(matrix.shape[0])
        self._clusters: list[dict[str, Any]] = []
        self._node_sums: list[csr_array] = []

    def add_level(self, k: int, labels: Labels, support: Floats, more: Columns) -> None:
        """Describe the clusters at the next k. `more` holds extra columns of the cluster table."""
        sizes = np.bincount(labels[labels >= 0])
        sums = cluster_sums(self._matrix, labels, len(sizes))
        means, overall = sums / sizes[:, None], sums.sum(axis=0) / sizes.sum()
        around = overall if len(sizes) > 1 else None
        scores = np.array([marker_scores(self._matrix.kind, mean, around) for mean in means])
        weights = typical_weights(self._matrix.kind, means, scores)
        typical = self._position[typical_rows(self._matrix, labels, weights)]
        known = len(self._lineage.nodes)
        node_of = self._lineage.add_level(k, labels)
        self._node_sums.append(csr_array(sums[node_of >= known]))
        for c, size in enumerate(sizes):
            terms = marker_terms(self._matrix, scores[c], self._names)
            cluster = {"k": k, "cluster": c, "size": size, "terms": terms}
            cluster |= {"support": support[c], "typical": typical[c], "node": node_of[c]}
            cluster |= {name: values[c] for name, values in more.items()}
            if self._words:
                members = top_terms(row_totals(self._matrix) * (labels == c), self._words, WORDS)
                cluster |= {"terms": members, "contexts": cluster["terms"]}
            self._clusters.append(cluster)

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

"""The table that describes every node of a tree, from sparse sums of its leaves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from narrows.hierarchy.tree_nodes import TreeNodes, best_matches, nodes_of
from narrows.kernels.arrays import Floats, Ints
from narrows.kernels.sparse_table import grouped
from narrows.matrix.joint import joint_of
from narrows.matrix.kinds import MAIN
from narrows.matrix.statistics import row_totals
from narrows.methods.shared.sparse_table import SparseTable
from narrows.metrics.agreement import SAME_CLUSTER
from narrows.model.dendrogram import Dendrogram
from narrows.model.summary import Columns
from narrows.store.datasets import StoredDataset
from narrows.summary.clusters import WORDS
from narrows.summary.terms import TYPICAL, top_terms, typical_rows


def _scores(own: csr_array, around: Floats) -> Floats:
    """Return `marker_scores` at the columns of a sparse row, given the shares of a wider group."""
    return np.asarray(rel_entr(own.data / own.data.sum(), around[own.indices]))


def _markers(nodes: TreeNodes, table: csr_array, names: Any) -> tuple[list[str], list[str]]:
    """Return the terms that set each node apart from its sibling, and those from all the rows."""
    if len(nodes.parent) == 1:
        return ([top_terms(table.data, names[table.indices])],) * 2
    overall, around = table.sum(axis=0) / table.data.sum(), np.zeros(table.shape[1])
    local, general = ([""] * len(nodes.parent) for _ in range(2))
    sums: dict[int, csr_array] = {}
    # Going depth first, only the sums along one path are held at a time.
    pairs = np.arange(0, len(nodes.parent), 2)
    for first in pairs[np.lexsort((-pairs, nodes.stop[pairs + 1]))].tolist():
        parts = {
            n: sums.pop(n) if n in sums else table[nodes.leaves(n)] for n in (first, first + 1)
        }
        both = sums[nodes.parent[first]] = parts[first] + parts[first + 1]
        around[both.indices] = both.data / both.data.sum()
        for node, own in parts.items():
            general[node] = top_terms(_scores(own, overall), names[own.indices])
            local[node] = top_terms(_scores(own, around), names[own.indices]) or general[node]
    return local, general


def _typical(dataset: StoredDataset, tree: Dendrogram, nodes: TreeNodes, table: csr_array) -> Ints:
    """Return each node's typical rows, which are the most typical ones of its largest leaves.

    This overwrites `table` with the leaves' marker scores.
    """
    overall = table.sum(axis=0) / table.data.sum()
    for leaf in range(tree.leaves):
        cells = slice(table.indptr[leaf], table.indptr[leaf + 1])
        if tree.leaves > 1:
            table.data[cells] = _scores(table[[leaf]], overall).clip(min=0)
    of_leaves = typical_rows(dataset.matrices[MAIN], tree.leaf, table)
    typical = np.full((len(nodes.parent), TYPICAL), -1)
    for node, chosen in enumerate(typical):  # The leaves are numbered from the largest down.
        rows = of_leaves[np.sort(nodes.leaves(node))[:TYPICAL]].T.ravel()
        rows = dataset.position[rows[rows >= 0][:TYPICAL]]
        chosen[: len(rows)] = rows
    return typical


def _members(dataset: StoredDataset, tree: Dendrogram, nodes: TreeNodes) -> list[str]:
    """Return the most frequent words in each node, for rows that are words."""
    words, totals = dataset.ids[dataset.position], row_totals(dataset.matrices[MAIN])
    place = np.append(np.argsort(nodes.order), -1).astype(np.int32)
    starts, order = grouped(place[tree.leaf], tree.leaves)
    spans = zip(starts[nodes.start], starts[nodes.stop], strict=True)
    members = (np.sort(order[start:stop]) for start, stop in spans)
    return [top_terms(totals[rows], words[rows].tolist(), WORDS) for rows in members]


def describe_nodes(
    dataset: StoredDataset, tree: Dendrogram, others: Sequence[Dendrogram]
) -> Columns:
    """Return the table of nodes. A node's support is the share of `others` that have it at any k.

    Besides the columns of any hierarchy, it has those that a cut's table of clusters needs.
    """
    nodes, matrix = nodes_of(tree), dataset.matrices[MAIN]
    table = SparseTable(joint_of(matrix, uniform_prior=True), tree.leaf, tree.leaves).sorted()
    local, general = _markers(nodes, table, dataset.terms)
    texts = {"terms": local, "sources": [""] * len(local), "own_terms": general}
    if dataset.rows_are_words:
        members = _members(dataset, tree, nodes)
        texts |= {"terms": members, "own_terms": members, "contexts": general}
    support = np.full(len(local), np.nan)
    if len(others) > 1:
        support = np.mean([best_matches(tree, nodes, t) >= SAME_CLUSTER for t in others], axis=0)
    columns = {name: getattr(nodes, name) for name in ("k", "cluster", "size", "last_k", "parent")}
    columns |= {"share": np.where(nodes.parent < 0, np.nan, 1), "main": np.ones(len(local), bool)}
    columns |= {name: np.array(values, object) for name, values in texts.items()}
    columns |= {"support": support, "typical": _typical(dataset, tree, nodes, table)}
    return columns | {"leaf": nodes.order[nodes.start]}

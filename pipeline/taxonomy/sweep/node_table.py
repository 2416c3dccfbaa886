"""The table that describes every node of a tree, from sparse sums of its leaves."""

from collections.abc import Sequence

import numpy as np

from narrows.kernels.arrays import Floats, Ints
from narrows.kernels.sparse_table import grouped
from narrows.matrix.kinds import MAIN
from narrows.matrix.statistics import row_totals
from narrows.metrics.stability import support_among
from narrows.model.dendrogram import Dendrogram
from narrows.model.summary import Columns
from narrows.model.taxonomy import Sums
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.markers import TYPICAL, top_terms
from narrows.taxonomy.sweep.clusters import WORDS
from narrows.taxonomy.sweep.portraits import portraits
from narrows.taxonomy.sweep.tree_nodes import TreeNodes, best_matches, nodes_of
from narrows.taxonomy.terms import Terms
from narrows.taxonomy.vocabulary import vocabulary_of

NEAR_LEVELS = 0.8, 0.9, 1, 1.12, 1.25  # times the leaves. Another fit might choose any of these.


def _terms(nodes: TreeNodes, leaves: Sums, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """Return each node's terms, and those that set it apart from its sibling."""
    overall = Terms(leaves, vocabulary, "counts")
    if len(nodes.parent) == 1:
        return ([overall.listed(leaves, 0)],) * 2
    terms = [""] * len(nodes.parent)
    contrasts = [""] * len(nodes.parent)
    inner: dict[int, Sums] = {}
    # Going depth first, only the sums along one path are held at a time.
    firsts = np.arange(0, len(nodes.parent), 2)
    for first in firsts[np.lexsort((-firsts, nodes.stop[firsts + 1]))].tolist():
        pair = first, first + 1
        left, right = (inner.pop(n) if n in inner else leaves.only(nodes.leaves(n)) for n in pair)
        inner[nodes.parent[first]] = left.plus(right)
        local = Terms(inner[nodes.parent[first]], vocabulary, "counts")
        for node, sums in zip(pair, (left, right), strict=True):
            terms[node] = overall.listed(sums, 0)
            contrasts[node] = local.listed(sums, 0) or terms[node]
    return terms, contrasts


def _typical(dataset: StoredDataset, nodes: TreeNodes, of_leaves: Ints) -> Ints:
    """Return each node's typical rows, which are the most typical ones of its largest leaves."""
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


def _support(tree: Dendrogram, nodes: TreeNodes, others: Sequence[Dendrogram]) -> Floats:
    """Return each node's mean best Jaccard index in some other trees.

    A leaf must be found at about the same level, and a group at any.
    """
    unions = nodes.indicator()
    support = np.mean([best_matches(tree.leaf, unions, other) for other in others], axis=0)
    cuts = (
        other.cut(round(tree.leaves * ratio))
        for other in others
        for ratio in (NEAR_LEVELS if other.leaves > tree.leaves else [1])
    )
    is_leaf = nodes.stop - nodes.start == 1
    support[is_leaf] = support_among(tree.leaf, cuts)[nodes.order[nodes.start[is_leaf]]]
    return np.asarray(support)


def describe_nodes(
    dataset: StoredDataset, tree: Dendrogram, others: Sequence[Dendrogram]
) -> Columns:
    """Return the table of nodes. `others` give their support.

    Besides the columns of any hierarchy, it has those that a cut's table of clusters needs.
    """
    nodes = nodes_of(tree)
    leaves, typical = portraits(dataset.matrices[MAIN], tree.leaf, dataset.landmark_columns)
    terms, contrasts = _terms(nodes, leaves, vocabulary_of(dataset))
    texts = {"terms": terms, "contrast": contrasts, "sources": [""] * len(terms)}
    if dataset.rows_are_words:
        members = _members(dataset, tree, nodes)
        texts |= {"terms": members, "contrast": members, "contexts": terms}
    support = _support(tree, nodes, others) if len(others) > 1 else np.full(len(terms), np.nan)
    columns = {name: getattr(nodes, name) for name in ("k", "cluster", "size", "last_k", "parent")}
    columns |= {"share": np.where(nodes.parent < 0, np.nan, 1), "main": np.ones(len(terms), bool)}
    columns |= {name: np.array(values, object) for name, values in texts.items()}
    columns |= {"support": support, "typical": _typical(dataset, nodes, typical)}
    return columns | {"leaf": nodes.order[nodes.start]}

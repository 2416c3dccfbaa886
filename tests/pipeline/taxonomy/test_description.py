"""The grouping and the terms of themes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise
from scipy.sparse import csr_array

from narrows.model.dendrogram import Dendrogram
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.sums import sums_of
from narrows.taxonomy.sweep.grouping import MOST_CHILDREN, grouping
from narrows.taxonomy.sweep.tree_nodes import nodes_of
from narrows.taxonomy.terms import Terms


def random_tree(rng, leaf):
    order = rng.permutation(leaf.max() + 1)
    pairs = np.array([(a, rng.choice(order[:i])) for i, a in enumerate(order) if i], int).reshape(
        -1, 2
    )
    return Dendrogram(leaf, rng.permutation(pairs), np.arange(len(order), dtype=float))


@given(st.integers(0, 99), st.integers(1, 200))
def test_the_short_tree_has_every_leaf_once_and_groups_that_are_nodes_of_the_long_one(seed, k):
    nodes = nodes_of(random_tree(np.random.default_rng(seed), np.arange(2 * k, dtype=np.int32) % k))
    parents, node_of = grouping(nodes._asdict() | {"leaf": nodes.order[nodes.start]})
    assert [nodes.leaves(node).tolist() for node in node_of[:k]] == [[leaf] for leaf in range(k)]
    for theme in -1, *range(k, len(parents)):
        below = [nodes.leaves(node_of[t]) for t, parent in enumerate(parents) if parent == theme]
        own = range(k) if theme < 0 else nodes.leaves(node_of[theme])
        assert sorted(np.concatenate(below)) == sorted(own)
        assert min(2, k) <= len(below) <= MOST_CHILDREN


@given(st.integers(0, 99))
def test_the_statistics_of_terms_are_those_of_the_formula(seed):
    X, labels = noise(30, 12, seed), np.arange(30, dtype=np.int32) % 4 - 1
    sums = sums_of(csr_array(X), labels, 3, "counts", slice(10, 12))
    own = X[:, :10] / np.maximum(X[:, :10].sum(axis=1, keepdims=True), 1e-300)
    terms = Terms(sums, Vocabulary(np.arange(12).astype(str), np.ones(12, bool)), "counts")
    table, top = terms.markers(sums, 1), terms.table(sums, 1, most=3)["score"]
    assert top.tolist() == pytest.approx(sorted(table["score"][table["score"] > 1e-9])[:-4:-1])
    for j, *found in zip(*table.values(), strict=True):
        inside, outside, every = (
            own[labels == 1, j],
            own[(labels == 0) | (labels == 2), j],
            own[labels >= 0, j],
        )
        fold = inside.mean() / ((outside.sum() + every[every > 0].mean()) / len(outside))
        shares = np.mean(inside > 0), np.mean(outside > 0)
        assert found == pytest.approx([shares[0] * np.log2(fold), *shares, fold])

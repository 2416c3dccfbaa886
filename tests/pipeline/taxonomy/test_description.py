"""The grouping, the terms and the names of themes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise
from scipy.sparse import csr_array

from narrows.io.words.languages import Language
from narrows.io.words.tokens import Tokeniser
from narrows.model.dendrogram import Dendrogram
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.naming.names import Evidence, Namer, phrase_names
from narrows.taxonomy.naming.phrases import Phrases
from narrows.taxonomy.sums import sums_of
from narrows.taxonomy.sweep.grouping import MOST_CHILDREN, grouping
from narrows.taxonomy.sweep.tree_nodes import nodes_of
from narrows.taxonomy.terms import Terms
from narrows.taxonomy.vocabulary import ADDRESS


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


@pytest.mark.parametrize(
    ("language", "texts", "columns", "name"),
    [
        (
            "english",
            ["A point of sale.", "The Point of Sale", "point of sale"],
            "point sale",
            "point of sale",
        ),
        (
            "english",
            ["Waiting for NASA for now", "I wait for it; NASA is for you"],
            "waiting nasa",
            "NASA, wait",
        ),
        (
            "english",
            ["Mail me@uni.edu, the orbit", "See www.uni.edu. Orbit"],
            "uni edu orbit",
            "orbit",
        ),
        ("french", ["L'eau potable", "De l\u2019eau potable"], "eau potable", "eau potable"),
        (
            "german",
            ["Der Wechselkurs", "Die Wechselkurse, ein Wechselkurs"],
            "wechselkurs",
            "Wechselkurs",
        ),
        ("chinese", ["人民币汇率是多少", "我的人民币汇率"], "人民币 汇率", "人民币汇率"),
        ("japanese", ["為替レートは", "その為替レート"], "為替 レート", "為替レート"),
    ],
)
def test_a_name_is_a_phrase_as_the_corpus_writes_it(language, texts, columns, name):
    tokeniser = Tokeniser(stop_words=Language(language).function_words(), language=language)
    phrases, columns = Phrases({0: texts}, tokeniser, columns.split()), columns.split()
    addresses = " ".join(ADDRESS.findall(" ".join(texts)))
    bits = {j: 4.0 + j for j, column in enumerate(columns) if column not in addresses}
    assert (
        Namer().name(
            phrase_names(
                phrases, [0], {0: len(texts)}, Evidence(bits, dict.fromkeys(bits, 1), set(bits))
            )
        )
        == name
    )


def test_no_two_themes_have_one_name():
    namer, choices = Namer(["Fee, card"]), [["card", "fee"], ["card", "fee", "atm"]]
    names = [namer.name(iter(own)) for own in (choices, choices, [], [])]
    assert names == ["card, fee, atm", "card, fee (2)", "other", "other (2)"]

"""Overlaps, stability and the partial hierarchy, on partitions that are given."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import nested
from scipy.sparse import csr_array

from narrows.matrix.blocked import in_memory
from narrows.metrics.stability import stability
from narrows.model.summary import as_rows
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.sweep.clusters import ClusterDescriber


def partition(labels):
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def hierarchy(*levels, X=None, names=None):
    rows = len(levels[0])
    X = csr_array(np.eye(rows)) if X is None else X.astype(float)
    names = np.array(names or [str(j) for j in range(rows)], object)
    vocabulary = Vocabulary(names, np.ones(len(names), bool))
    themes = ClusterDescriber(in_memory(X, "counts"), vocabulary, np.arange(rows))
    for k, labels in enumerate(map(partition, levels), 2):
        themes.add_level(k, labels, themes.describe(k, labels, np.ones(labels.max() + 1), {}))
    return as_rows(themes.nodes(k)), as_rows(themes.clusters())


def test_a_cluster_that_persists_is_one_node_even_across_a_gap():
    rows = np.arange(120)
    a, rest = rows < 40, rows // 20
    nodes, clusters = hierarchy(
        ~a, np.where(a, 0, rest // 2), np.minimum(rest, 3), np.where(a, 0, rest)
    )
    assert [c["node"] for c in clusters if c["cluster"] == 0 and c["size"] == 40] == [0, 0, 0]
    assert (nodes[0]["k"], nodes[0]["last_k"]) == (2, 5)


def test_a_cluster_across_two_stays_unattached_and_names_them():
    rows = np.arange(100)
    nodes, _ = hierarchy(rows // 50, np.digitize(rows, [26, 66]))
    [lost] = [node for node in nodes if node["k"] == 3 and node["parent"] < 0]
    assert (lost["size"], lost["sources"]) == (40, "k2c0 60%, k2c1 40%")


def test_a_cluster_that_sheds_a_small_part_has_two_children():
    rows = np.arange(200)
    nodes, _ = hierarchy(rows // 100, np.digitize(rows, [90, 100]))
    assert [(n["size"], n["parent"]) for n in nodes] == [(100, -1), (100, -1), (90, 0), (10, 0)]


@given(st.integers(0, 10**6))
def test_every_link_holds_and_no_other_could(seed):
    rng, place = np.random.default_rng(seed), np.arange(80)
    levels = [
        partition(np.digitize(place + rng.normal(0, 3, 80), np.sort(rng.uniform(0, 80, k))))
        for k in range(1, 7)
    ]
    nodes, _ = hierarchy(*levels)
    members = [levels[node["k"] - 2] == node["cluster"] for node in nodes]
    for node, own in zip(nodes, members, strict=True):
        shares = {
            n: other[own].mean()
            for n, other in enumerate(members)
            if nodes[n]["k"] < node["k"] and other.sum() > own.sum() and other[own].mean() >= 0.7
        }
        assert node["share"] == (pytest.approx(shares[node["parent"]]) if shares else None)


def test_children_have_the_terms_that_set_them_apart_from_their_siblings():
    X, truth, names = nested(2, 2)
    nodes, clusters = hierarchy(truth // 2, truth, X=X, names=names)
    for sub, node in enumerate(nodes[2:]):
        assert {term[:2] for term in node["contrast"].split(", ")} == {f"s{sub}"}
        assert set(truth[node["typical"]]) == {sub}
    assert [node["terms"][0] for node in nodes[:2]] == ["t", "t"]
    assert [node["terms"] for node in nodes] == [cluster["terms"] for cluster in clusters]


def test_support_is_of_clusters_and_confidence_of_rows():
    best = np.repeat([0, 1, 2, -1], [10, 10, 10, 1]).astype(np.int32)
    strayed, merged = best.copy(), np.minimum(best, 1)
    strayed[0] = 1
    steady = stability(best, [best, strayed, merged, best])
    assert steady.support.tolist() == pytest.approx([3.9 / 4, (2.5 + 10 / 11) / 4, 3.5 / 4])
    assert steady.confidence[:30].tolist() == [0.75] + [1] * 29
    assert np.isnan(steady.confidence[30])
    alone = stability(best, [best])
    assert np.isnan([alone.agreement, *alone.support, *alone.confidence]).all()

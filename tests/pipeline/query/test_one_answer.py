"""What two exports both show is the same in both, and `assign` has one answer."""

import numpy as np
import pandas as pd
import pytest
from planted import nested
from tickets import month

import narrows

LATER = [
    " ".join(pair)
    for pair in zip(
        *([r["text"] for r in month(n, each=9)[::s]] for n, s in ((5, 1), (6, -1))), strict=True
    )
]


def check_exports(results, method=None):
    """Compare the tables of the leaves, and return that of the clusters."""
    clusters = results.table("clusters", method).set_index("cluster")
    themes = results.table("themes", method).set_index("theme")
    shared = [name for name in ("size", "terms", "support", "name") if name in clusters]
    assert clusters[shared].equals(themes.loc[clusters.index, shared])
    terms = results.table("terms", method).groupby("theme")["term"].agg(lambda t: ", ".join(t[:10]))
    assert terms.equals(themes["terms"][terms.index])
    rows, labels = results.table("rows", method), results.table("labels", method)
    assert [*rows["theme"]] == [*labels["cluster"]] == [*results.labels(method)]
    assert rows["theme"].value_counts()[clusters.index].equals(clusters["size"])
    assert results.table("confidence", method)[["id", "cluster"]].equals(labels)
    return clusters


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    store = tmp_path_factory.mktemp("answer") / "out"
    narrows.Themes(14, settings={"restarts": 3}).fit(pd.DataFrame(month(1, each=40))).save(store)
    return store


def test_assign_gives_one_answer_however_it_is_called(fitted):
    results, model = narrows.open_store(fitted), narrows.Themes.load(fitted)
    answer = results.assign(LATER)["cluster"].to_numpy()
    assert [*results.assign(LATER, k=14)["cluster"]] == [*model.predict(LATER)] == [*answer]
    assert [model.predict([text])[0] for text in LATER[:3]] == [*answer[:3]]
    cut = dict(zip(results.labels(), results.labels(k=3), strict=True))
    assert [*results.assign(LATER, k=3)["cluster"]] == [cut[theme] for theme in answer]


def test_the_exports_of_named_themes_agree_and_an_edit_changes_only_its_own(fitted, tmp_path):
    results = narrows.open_store(fitted)
    before = check_exports(results)
    themes = results.table("themes")
    assert results.table("tree")[themes.columns[2:]].equals(themes[themes.columns[2:]])
    nodes = results.hierarchy()
    assert [*nodes["node"]] == [*themes["theme"]]
    leaf_of = pd.Series(results.labels()).groupby(results.labels(k=13)).unique()
    for cluster in results.clusters(k=13).itertuples():  # All but one of these are themes too.
        if len(leaves := leaf_of[cluster.cluster]) == 1:
            assert (cluster.terms, cluster.support) == (
                *before.loc[leaves[0], ["terms", "support"]],
            )

    narrows.Themes.load(fitted).save(tmp_path / "out")
    model = narrows.Themes.load(tmp_path / "out").rename(4, "Mine")
    after = check_exports(narrows.open_store(tmp_path / "out"))
    assert after.drop(columns="name").equals(before.drop(columns="name"))
    expected = model.merge(0, 1).predict(LATER)
    rows = model.update(LATER).rows()[-len(LATER) :]
    is_old = (rows["theme"] <= themes["theme"].max()).to_numpy()
    assert [*rows["theme"][is_old]] == [*expected[is_old]]
    check_exports(narrows.open_store(tmp_path / "out"))


@pytest.mark.parametrize(
    ("method", "kind"), [("sib", "counts"), ("tree", "counts"), ("kmeans", "vectors")]
)
def test_a_plain_sweep_ends_in_a_taxonomy_of_its_own_labels(tmp_path, method, kind):
    X = nested(2, 2)[0]
    results = narrows.sweep(
        X, tmp_path, methods=method, kind=kind, k="2,4", restarts=2, cluster="none"
    )
    clusters = check_exports(results)
    assert np.array_equal(
        results.labels(),
        results._reader.kept_run(None, 4).labels()[np.argsort(results._reader.dataset.position)],
    )
    for node in results.hierarchy().itertuples():
        cluster = results.clusters(k=node.k).iloc[node.cluster]
        assert (node.size, node.terms, node.support, node.typical_rows) == (
            *cluster[["size", "terms", "support", "typical_rows"]],
        )
    assert len(results.table("themes")) == len(clusters) + 2 * (method != "tree")


def test_compare_sees_edits(narrows_cli, fitted, tmp_path):
    narrows.Themes.load(fitted).save(tmp_path / "out")
    narrows.Themes.load(tmp_path / "out").merge(0, 1).rename(0, "Mine")
    links = narrows_cli("compare", fitted, tmp_path / "out", "--format", "csv").rows()
    merged = [(r["old_cluster"], r["new_terms"]) for r in links if r["change"] != "kept"]
    assert (len(links), merged) == (14, [("0", "Mine"), ("1", "Mine")])

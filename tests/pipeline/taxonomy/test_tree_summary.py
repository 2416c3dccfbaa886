"""A stored tree, read as a user reads it."""

import numpy as np
import pytest
from planted import nested
from released import quietly
from scipy.sparse import save_npz
from sklearn.metrics import adjusted_rand_score

import narrows

X, TRUTH, NAMES = nested(coarse=3, fine=4, each=40)


def run(folder, store, *flags):
    save_npz(folder / "m.npz", X)
    (folder / "names.txt").write_text("\n".join(NAMES))
    places = folder / "m.npz", "-o", folder / store, "--column-names", folder / "names.txt"
    quietly("run", *map(str, (*places, "-m", "tree", "--restarts", 3, *flags)))
    return narrows.open_store(folder / store)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(tmp_path_factory.mktemp("tree"), "out", "--cluster", "none")


def test_the_leaves_are_the_default_and_any_k_can_be_read(results):
    assert (results.recommended_k(), results.levels()["k"].tolist()) == (12, [2, 5, 10, 12])
    assert adjusted_rand_score(TRUTH, results.labels()) == 1
    assert adjusted_rand_score(TRUTH // 4, results.labels(k=3)) == 1
    for k in range(2, 13):
        labels, clusters = results.labels(k=k), results.clusters(k=k)
        assert clusters["size"].tolist() == np.bincount(labels).tolist()
        assert results.assign(X, k=k)["cluster"].tolist() == labels.tolist()
        assert len(results.table("tree", k=k)) == 2 * k - 2
        assert results.table("levels", k=k)["k"].tolist() == [k]
        for cluster in clusters.itertuples():
            assert {labels[int(row)] for row in cluster.typical_rows.split(", ")} == {cluster[1]}
    assert (results.confidence(k=3) == 1).all()
    with pytest.raises(narrows.InputError, match=r"2\.\.12"):
        results.labels(k=13)


def test_every_theme_but_the_roots_has_a_parent_that_is_the_sum_of_its_children(results):
    nodes = results.hierarchy().set_index("node")
    assert (len(nodes), nodes["parent"].isna().sum(), nodes["main"].all()) == (22, 2, True)
    sizes = nodes.groupby("parent")["size"].sum()
    assert sizes.tolist() == nodes["size"][sizes.index].tolist()
    assert results.linkage().shape == (len(TRUTH) - 1, 4)


def test_terms_name_what_is_particular_to_a_theme(results):
    themes, leaves = results.clusters(k=3), results.tree().query("last_k == 12")
    assert sorted(terms[:2] for terms in themes["terms"]) == ["t0", "t1", "t2"]
    assert {terms.partition("w")[0] for terms in leaves["terms"]} == {f"s{s}" for s in range(12)}
    assert {*themes["support"], *leaves["support"]} == {1}


def test_given_k_are_cuts_of_one_tree_which_the_estimator_also_finds(tmp_path):
    given = run(tmp_path, "out", "-k", "7,30", "--cluster", "none")
    assert set(given.runs["k"]) == {30}
    assert given.levels()["k"].tolist() == [2, 5, 7, 10, 20, 30]
    model = narrows.SIB(30, 0, n_init=3, search="tree").fit(X)
    assert given.labels().tolist() == model.labels_.tolist()
    assert given.labels(k=7).tolist() == model.cut(7).tolist()

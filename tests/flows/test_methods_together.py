"""Soft and pairwise methods in a sweep, and the similarity stage."""

import shutil

import numpy as np
import pytest
from driving import finished_runs, snapshot
from planted import topics
from scipy.io import mmread, mmwrite
from scipy.sparse import csr_array, load_npz, save_npz
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.neighbours import search as neighbours

THREE = ("-m", "sib", "-m", "ib", "-m", "pairwise")


@pytest.fixture
def counts(tmp_path):
    save_npz(tmp_path / "counts.npz", topics(boost=3)[0])
    return tmp_path / "counts.npz"


def test_three_methods_side_by_side_with_the_labels_of_the_estimators(
    narrows_cli, counts, tmp_path
):
    flags = (*THREE, "-k", "2..5", "--restarts", 2, "--set", "pairwise.measure=js")
    flags += ("--recombine", 0)
    printed = narrows_cli("run", counts, "-o", tmp_path / "out", *flags).ok().out
    assert "The methods side by side" in printed
    results, X = narrows.open_store(tmp_path / "out"), load_npz(counts)
    soft = narrows.InformationBottleneck(3, 0, n_init=2).fit(X)
    np.testing.assert_array_equal(results.memberships("ib", 3), soft.memberships_)
    assert results.curve("ib", 3).equals(soft.curve_)
    assert results.splits("ib", 3).equals(soft.splits_)
    hard = narrows.PairwiseClustering(5, 0, n_init=2, measure="js", recombine=0).fit(X)
    np.testing.assert_array_equal(results.labels("pairwise", 5), hard.labels_)


def test_an_annealing_run_adds_only_the_k_that_are_missing(narrows_cli, counts, tmp_path):
    def run(store, ks):
        return narrows_cli("run", counts, "-o", tmp_path / store, "-m", "em", "-k", ks).ok()

    run("grown", "3,6")
    grown, fresh = run("grown", "2..6"), run("fresh", "2..6")
    assert "20 already done, 30 to do" in grown.err
    assert len(finished_runs(tmp_path / "grown")) == 50
    assert grown.out == fresh.out


def test_soft_exports(narrows_cli, corpus, tmp_path):
    store = tmp_path / "out"
    narrows_cli("run", corpus, "-o", store, "-m", "sib,ib", "-k", "2,4", "--restarts", 1).ok()
    rows = narrows_cli("export", store, "-m", "ib", "-k", 4, "--what", "memberships").rows()
    assert list(rows[0]) == ["id", "cluster", "p0", "p1", "p2", "p3"]
    assert all(float(row[f"p{row['cluster']}"]) > 0.5 for row in rows)
    curve = narrows_cli("export", store, "-m", "ib", "--what", "curve").rows()
    assert (curve[0]["clusters"], curve[-1]["clusters"]) == ("1", "4")
    assert len(narrows_cli("export", store, "-m", "ib", "--what", "splits").rows()) == 7
    narrows_cli("export", store, "-m", "sib", "-k", 4, "--what", "memberships").refused("hard")
    narrows_cli("export", store, "-m", "sib", "--what", "curve").refused("no curve")


def test_a_graph_resumes_and_is_shared(narrows_cli, counts, tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours, "PART_ROWS", 50)
    store = tmp_path / "out"
    first = narrows_cli("similarity", counts, "-o", store, "--top", 9).ok()
    assert "4 parts, 4 to do" in first.err
    before = snapshot(store)
    assert narrows_cli("similarity", counts, "-o", store, "--top", 9).out == first.out
    assert snapshot(store) == before

    lost, active = sorted(store.glob("neighbours/*-*"))[:2]
    shutil.rmtree(lost)
    for entry in active, next(store.glob("graphs/*-*")):
        (entry / "X/data/c/0").write_bytes(b"torn")
    again = narrows_cli("similarity", counts, "-o", store, "--top", 9).ok()
    assert "4 parts, 2 to do" in again.err
    assert "fails its checksum" in again.err
    assert again.out == first.out

    flags = ("-o", store, "-m", "pairwise", "--set", "pairwise.top=9", "--restarts", 1)
    assert "4 parts, 0 to do" in narrows_cli("run", counts, *flags, "-k", 2).ok().err
    assert "Already stored the graph" in narrows_cli("run", counts, *flags, "-k", 3).ok().err


def test_the_command_exports_the_graph_of_the_function(narrows_cli, counts, tmp_path):
    expected = narrows.similarity(load_npz(counts), "skew", 5, alpha=0.1).toarray()
    command = ("similarity", counts, "-o", tmp_path / "out", "--measure", "skew", "--top", 5)
    command += ("--alpha", 0.1)
    rows = narrows_cli(*command).rows()
    assert [float(row["similarity"]) for row in rows[:5]] == sorted(expected[0])[:-6:-1]
    assert all(expected[int(row["id"]), int(row["neighbour"])] for row in rows)
    for name, read in ("graph.npz", load_npz), ("graph.mtx", mmread):
        narrows_cli(*command, "--export", tmp_path / name).ok()
        np.testing.assert_array_equal(read(tmp_path / name).toarray(), expected)
    narrows_cli(*command, "--export", tmp_path / "graph.txt").refused(".npz")
    narrows_cli("similarity", counts, "-o", tmp_path / "graph.csv").refused("--export")


def test_a_matrix_of_distances_as_input(narrows_cli, tmp_path):
    X, truth = topics(60)
    D = cdist(X.toarray(), X.toarray())
    mmwrite(tmp_path / "d.mtx", D)
    names = [f"{label}/{i}" for i, label in enumerate(truth)]
    (tmp_path / "names").write_text("\n".join(names))
    flags = ("--kind", "distances", "--distance-scale", 5, "--row-names", tmp_path / "names")
    command = ("run", tmp_path / "d.mtx", "-o", tmp_path / "out", "-k", 4, *flags)
    narrows_cli(*command).refused("sib takes counts", "-m one of: pairwise")
    narrows_cli(*command, "-m", "pairwise").ok()
    results = narrows.open_store(tmp_path / "out")
    assert adjusted_rand_score(truth, results.labels()) == 1
    assert results.columns.tolist() == names
    np.testing.assert_allclose(results.matrix.compute().todense(), np.exp(-D / 5) - np.eye(60))
    for terms in results.clusters()["terms"]:
        assert len({term[0] for term in terms.split(", ")}) == 1


def test_what_is_odd_about_a_given_matrix_is_said(narrows_cli, tmp_path):
    def run(S, *flags):
        save_npz(tmp_path / "s.npz", csr_array(S))
        flags += ("-m", "pairwise", "--kind", "similarities", "--restarts", 2)
        return narrows_cli("run", tmp_path / "s.npz", "-o", tmp_path / "out", *flags)

    S = np.full((100, 100), 0.01)
    S[[0, 2, 4, 6], [1, 3, 5, 7]] = 2
    messages = run(S, "-k", 5, "--set", "pairwise.cost=compact").ok().err
    assert "not symmetric" in messages
    assert "Warning: pairwise put 92% or more of the rows in one cluster at k=5. Try" in messages
    run(S[:, :9]).refused("100 rows and 9 columns")
    run(np.eye(4)).refused("only zeros off its diagonal")
    run(-S, "-k", 2, "--set", "pairwise.cost=sqrt").refused("compact cost")

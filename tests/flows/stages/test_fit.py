"""Soft and pairwise methods in a sweep, and the similarity stage."""

import numpy as np
import pytest
from driving import finished_runs
from planted import topics
from scipy.sparse import load_npz, save_npz

import narrows

THREE = ("-m", "sib", "-m", "ib", "-m", "pairwise")


@pytest.fixture
def counts(tmp_path):
    save_npz(tmp_path / "counts.npz", topics(boost=3)[0])
    return tmp_path / "counts.npz"


@pytest.mark.slow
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


@pytest.mark.slow
def test_an_annealing_run_adds_only_the_k_that_are_missing(narrows_cli, counts, tmp_path):
    def run(store, ks):
        return narrows_cli("run", counts, "-o", tmp_path / store, "-m", "em", "-k", ks).ok()

    run("grown", "3,6")
    grown, fresh = run("grown", "2..6"), run("fresh", "2..6")
    assert "20 already done, 30 to do" in grown.err
    assert len(finished_runs(tmp_path / "grown")) == 50
    assert grown.out == fresh.out


@pytest.mark.slow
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

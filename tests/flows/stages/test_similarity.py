"""The similarity stage, and the command that runs it alone."""

import shutil

import numpy as np
import pytest
from driving import snapshot
from planted import topics
from scipy.io import mmread, mmwrite
from scipy.sparse import csr_array, load_npz, save_npz
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.neighbours import search as neighbours


@pytest.fixture
def counts(tmp_path):
    save_npz(tmp_path / "counts.npz", topics(boost=3)[0])
    return tmp_path / "counts.npz"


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

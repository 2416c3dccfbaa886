import shutil

import numpy as np
import pytest
import xarray
from planted import noise
from scipy.sparse import csr_array, load_npz, save_npz

import narrows
from narrows.metrics.stability import stability
from narrows.query.reader import SweepReader
from narrows.store.root import Store


@pytest.fixture
def counts(tmp_path):
    """With no structure, so that restarts disagree."""
    save_npz(tmp_path / "counts.npz", csr_array(noise(600, 60, 0, density=0.1)))
    return tmp_path / "counts.npz"


def levels(narrows_cli, store, method="sib"):
    path = narrows_cli("status", store, "--json").ok().json()["summary"]
    return xarray.open_zarr(path, group=method, consolidated=False).load()


@pytest.mark.parametrize("recombine", [0, 8])
@pytest.mark.slow
def test_information_never_falls_as_k_rises_even_from_poor_restarts(
    narrows_cli, counts, tmp_path, recombine
):
    poor = ("--restarts", 1, "--set", "sib.search=greedy", "--set", "sib.max_iter=1")
    narrows_cli(
        "run", counts, "-o", tmp_path / "s", "-k", "1,40..52", *poor, "--recombine", recombine
    ).ok()
    found = levels(narrows_cli, tmp_path / "s")
    assert (np.diff(found["objective"]) >= 0).all()
    assert [len(set(labels)) for labels in found["labels"].values] == [1, *range(40, 53)]


@pytest.mark.parametrize(
    ("method", "estimator"), [("sib", narrows.SIB), ("pairwise", narrows.PairwiseClustering)]
)
@pytest.mark.slow
def test_crossing_beats_the_restarts_and_equals_the_estimator(
    narrows_cli, counts, tmp_path, method, estimator
):
    store, flags = tmp_path / "s", ("-m", method, "-k", 25, "--restarts", 10)
    flags += ("--set", f"{method}.search=greedy")
    narrows_cli("run", counts, "-o", store, *flags, "--recombine", 0).ok()
    polished = levels(narrows_cli, store, method)
    narrows_cli("run", counts, "-o", store, *flags).ok()
    crossed = levels(narrows_cli, store, method)
    assert crossed["objective"] > polished["objective"] >= crossed["best_restart_objective"] - 1e-12
    model = estimator(25, 0, n_init=10, search="greedy", recombine=8).fit(load_npz(counts))
    assert crossed["labels"][0].values.tolist() == model.labels_.tolist()
    assert (crossed["restarts"], len(narrows.open_store(store).runs)) == (10, 10)


@pytest.mark.slow
def test_it_resumes_and_readers_follow_it_without_a_summary(narrows_cli, counts, tmp_path):
    store = tmp_path / "s"
    command = ("run", counts, "-o", store, "-k", "5..7", "--restarts", 4)
    printed, labels = narrows_cli(*command).ok().out, narrows_cli("export", store, "-k", 6).out
    shutil.rmtree(next(store.glob("summaries/*-*")))
    assert narrows_cli("export", store, "-k", 6)[1:] == (labels, "")

    derived = sorted(store.glob("derived/*-*"))
    for entry in derived[::2]:
        shutil.rmtree(entry)
    (derived[1] / "zarr.json").write_bytes(b"torn")
    assert "before recombination" in narrows_cli("export", store, "-k", 6).ok().err
    again = narrows_cli(*command).ok()
    assert "fails its checksum" in again.err
    assert again.out == printed
    assert len(list(store.glob("derived/*-*"))) == len(derived) + 1


@pytest.mark.parametrize("method", ["sib", "kmeans"])
@pytest.mark.slow
def test_a_consensus_is_judged_only_by_restarts_that_did_not_vote(
    narrows_cli, counts, tmp_path, method
):
    store, flags = tmp_path / "s", ("-m", method, "-k", 5, "--restarts", 4, "--cluster", "none")
    narrows_cli("run", counts, "-o", store, *flags, "--select", "consensus").ok()
    reader = SweepReader(store)
    kept, restarts = reader.kept_run(None, None), reader.run_status.done
    assert kept.artifact.record["step"]["parents"] == [done.run.key for done in restarts[:4]]
    witnessed = stability(kept.labels(), [done.labels() for done in restarts[4:]])
    assert len(restarts) == 6
    assert reader.confidence(None, None)[reader.dataset.position].tolist() == [
        *witnessed.confidence
    ]
    narrows_cli("verify", store).ok()

    # The best of the same restarts is another sweep, and asking for it by name changes nothing.
    assert "0 to do" in narrows_cli("run", counts, "-o", store, *flags).ok().err
    narrows_cli("run", counts, "-o", store, *flags, "--select", "best").ok()
    assert len(list(store.glob("sweeps/*-*"))) == 2


def test_one_k_is_recombined_while_the_restarts_of_another_still_run(narrows_cli, counts, tmp_path):
    flags = "-k", "2,60", "--restarts", 30, "--no-held-out", "--cluster", "none"
    narrows_cli("run", counts, "-o", tmp_path / "s", *flags).ok()
    runs, derived = (Store(tmp_path / "s").collection(n).records() for n in ("runs", "derived"))
    assert min(r["finished"] for r in derived.values()) < max(r["finished"] for r in runs.values())

"""A later release may raise the version of any stage. Stored sweeps then stay intact, and exactly
the stages that depend on that one are computed again."""

import json
import shutil
from dataclasses import replace

import pytest
from driving import snapshot
from planted import documents, write_corpus
from released import quietly

import narrows
from narrows.methods import registry
from narrows.model.versions import VERSIONS

METHODS = {"sib", "ib", "pairwise", "aib", "two-way"}
FLAGS = "-k 2,4 --restarts 2 --label-column label -m sib,ib,pairwise,aib,two-way"
FLAGS += " --set pairwise.top=5"

RECOMBINING = {name for name in METHODS if registry.METHODS[name].refine}
NEW_SWEEP = {"sweeps", "selections", "summaries", "taxonomies", "sums", "reports"}


def of(methods, *collections):
    return {f"{collection} of {method}" for collection in collections for method in methods}


RECOMPUTED = {
    "readers": set(),  # The input is read again, and gives the data set that is stored.
    "graph": {"neighbours", "graphs", *of(["pairwise"], "runs", "refits", "derived"), *NEW_SWEEP},
    "recombination": of(RECOMBINING, "refits", "derived") | NEW_SWEEP,
    "consensus": set(),  # The stored sweep keeps its best runs.
    "held_out": of(METHODS, "refits") | NEW_SWEEP,
    "summary": {"summaries", "taxonomies", "sums", "reports"},
    "taxonomy": {"taxonomies", "sums", "reports"},
    "report": {"reports"},
    "map": set(),  # Only the explorer makes one.
}


def describe(artifact):
    """Name an artifact by its collection and, if it is a fit, by its method."""
    collection = artifact.parent.name
    if collection not in ("runs", "refits", "derived"):
        return collection
    record = json.loads((artifact / "zarr.json").read_text())["attributes"]["narrows"]["record"]
    origin = record["step"] if collection == "derived" else record["run"]["recipe"]
    return f"{collection} of {origin['method']}"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    corpus = write_corpus(folder / "corpus.jsonl", documents(12))
    quietly("run", str(corpus), "-o", str(folder / "out"), *FLAGS.split())
    return folder


@pytest.fixture
def store(swept, tmp_path):
    return shutil.copytree(swept / "out", tmp_path / "out")


@pytest.fixture
def sweep_again(narrows_cli, swept, store):
    """Run the stored sweep again, and return what kinds of artifact that added."""

    def run():
        before = set(store.glob("*/*-*"))
        narrows_cli("run", swept / "corpus.jsonl", "-o", store, *FLAGS.split()).ok()
        return {describe(artifact) for artifact in set(store.glob("*/*-*")) - before} - {"sources"}

    return run


def check_intact(narrows_cli, store, sweep, labels):
    assert narrows_cli("verify", store, "--json").ok().json()["damage"] == []
    status = narrows_cli("status", store, "--sweep", sweep, "--json").ok().json()
    assert status["runs"] == {"planned": 18, "done": 18, "failed": 0}
    assert narrows_cli("export", store, "--sweep", sweep, "-m", "sib", "-k", 4)[1:] == (labels, "")


def test_every_stage_is_covered_here():
    assert RECOMPUTED.keys() == VERSIONS.keys()


@pytest.mark.parametrize("stage", [*RECOMPUTED, "sib"])
def test_a_raised_version(narrows_cli, store, sweep_again, monkeypatch, stage):
    sweep, before = narrows.open_store(store).sweep, snapshot(store)
    labels = narrows_cli("export", store, "-m", "sib", "-k", 4).ok().out
    if stage == "sib":
        sib = registry.METHODS["sib"]
        raised = replace(sib, version=sib.version + 1)
        monkeypatch.setattr("narrows.methods.sequential.sib.METHOD", raised)
        expected = of(["sib"], "runs", "refits", "derived") | NEW_SWEEP
    else:
        monkeypatch.setitem(VERSIONS, stage, VERSIONS[stage] + 1)
        expected = RECOMPUTED[stage]

    check_intact(narrows_cli, store, sweep, labels)
    assert snapshot(store) == before
    assert sweep_again() == expected
    check_intact(narrows_cli, store, sweep, labels)
    narrows_cli("prune", store, "--leftovers", "--yes").ok()
    check_intact(narrows_cli, store, sweep, labels)


def test_raising_the_readers_reads_the_input_again(narrows_cli, corpus, tmp_path, monkeypatch):
    def is_read():
        ran = narrows_cli("run", corpus, "-o", tmp_path / "out", "--prepare-only").ok()
        return "Already stored" not in ran.err

    assert [is_read(), is_read()] == [True, False]
    monkeypatch.setitem(VERSIONS, "readers", VERSIONS["readers"] + 1)
    assert [is_read(), is_read()] == [True, False]

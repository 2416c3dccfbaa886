"""A later release may raise the version of any stage. Stores of release 1 then stay intact, and
exactly the stages that depend on that one are computed again."""

import json
from dataclasses import replace

import pytest
from driving import snapshot
from planted import documents, write_corpus

import narrows
from narrows.methods import registry
from narrows.model.versions import VERSIONS

# The sweep that the store of format 1 opens with.
METHODS = {"sib", "ib", "pairwise", "aib", "two-way"}
FLAGS = "-k 2,4 --restarts 2 --label-column label -m sib,ib,pairwise,aib,two-way"
FLAGS += " --set pairwise.top=5"

RECOMBINING = {name for name in METHODS if registry.METHODS[name].refine}
NEW_SWEEP = {"sweeps", "selections", "summaries", "reports"}


def of(methods, *collections):
    return {f"{collection} of {method}" for collection in collections for method in methods}


RECOMPUTED = {
    "readers": set(),  # The input is read again, and gives the data set that is stored.
    "graph": {"neighbours", "graphs", *of(["pairwise"], "runs", "refits", "derived"), *NEW_SWEEP},
    "recombination": of(RECOMBINING, "refits", "derived") | NEW_SWEEP,
    "consensus": set(),  # The stored sweep keeps its best runs.
    "held_out": of(METHODS, "refits") | NEW_SWEEP,
    "summary": {"summaries", "reports"},
    "themes": set(),  # The stored sweep has no named themes.
    "report": {"reports"},
}


def describe(artifact):
    """Name an artifact by its collection and, if it is a fit, by its method."""
    collection = artifact.parent.name
    if collection not in ("runs", "refits", "derived"):
        return collection
    record = json.loads((artifact / "zarr.json").read_text())["attributes"]["narrows"]["record"]
    origin = record["step"] if collection == "derived" else record["run"]["recipe"]
    return f"{collection} of {origin['method']}"


@pytest.fixture
def sweep_again(narrows_cli, format_1, tmp_path):
    """Run the stored sweep again, and return what kinds of artifact that added."""
    corpus = write_corpus(tmp_path / "corpus.jsonl", documents(12))

    def run():
        before = set(format_1.glob("*/*-*"))
        narrows_cli("run", corpus, "-o", format_1, *FLAGS.split()).ok()
        added = set(format_1.glob("*/*-*")) - before
        return {describe(artifact) for artifact in added} - {"sources"}  # The file is new.

    assert run() == {"reports"}  # The archive leaves out the report, which is large.
    return run


def check_intact(narrows_cli, store, sweep, labels):
    assert narrows_cli("verify", store, "--json").ok().json()["damage"] == []
    status = narrows_cli("status", store, "--sweep", sweep, "--json").ok().json()
    assert status["runs"] == {"planned": 18, "done": 18, "failed": 0}
    assert narrows_cli("export", store, "--sweep", sweep, "-m", "sib", "-k", 4)[1:] == (labels, "")


def test_every_stage_is_covered_here():
    assert RECOMPUTED.keys() == VERSIONS.keys()


@pytest.mark.parametrize("stage", [*RECOMPUTED, "sib"])
def test_a_raised_version(narrows_cli, format_1, sweep_again, monkeypatch, stage):
    sweep, before = narrows.open_store(format_1).sweep, snapshot(format_1)
    labels = narrows_cli("export", format_1, "-m", "sib", "-k", 4).ok().out
    if stage == "sib":
        sib = registry.METHODS["sib"]
        raised = replace(sib, version=sib.version + 1)
        monkeypatch.setattr("narrows.methods.sequential.sib.METHOD", raised)
        expected = of(["sib"], "runs", "refits", "derived") | NEW_SWEEP
    else:
        monkeypatch.setitem(VERSIONS, stage, VERSIONS[stage] + 1)
        expected = RECOMPUTED[stage]
    if stage == "held_out":  # Only today's versions can be refitted, and they need their runs.
        expected = expected | of(["ib", "aib"], "runs")

    check_intact(narrows_cli, format_1, sweep, labels)
    assert snapshot(format_1) == before
    assert sweep_again() == expected
    check_intact(narrows_cli, format_1, sweep, labels)
    narrows_cli("prune", format_1, "--leftovers", "--yes").ok()
    check_intact(narrows_cli, format_1, sweep, labels)


def test_raising_the_themes_names_them_again_and_keeps_edits(
    narrows_cli, corpus, tmp_path, monkeypatch
):
    command = "themes", corpus, "-o", (out := tmp_path / "out"), "-k", 4, "--restarts", 2
    narrows_cli(*command).ok()
    narrows_cli("edit", out, "rename", 0, "Mine").ok()
    before = set(out.glob("*/*-*"))
    monkeypatch.setitem(VERSIONS, "themes", VERSIONS["themes"] + 1)
    narrows_cli(*command).ok()
    assert {*map(describe, set(out.glob("*/*-*")) - before)} == {"themes", "reports"}
    assert "Mine" in narrows_cli("export", out, "--what", "themes").ok().out
    narrows_cli("verify", out).ok()


def test_raising_the_readers_reads_the_input_again(narrows_cli, corpus, tmp_path, monkeypatch):
    def is_read():
        ran = narrows_cli("run", corpus, "-o", tmp_path / "out", "--prepare-only").ok()
        return "Already stored" not in ran.err

    assert [is_read(), is_read()] == [True, False]
    monkeypatch.setitem(VERSIONS, "readers", VERSIONS["readers"] + 1)
    assert [is_read(), is_read()] == [True, False]

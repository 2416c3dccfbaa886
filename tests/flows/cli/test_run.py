"""A sweep from the command line, on a real scheduler: results, resuming and refusals."""

import json

import pytest
from driving import finished_runs, snapshot
from planted import THEMES, documents, write_corpus

from narrows import open_store
from narrows.flows.stages import fit

SMALL = ("-k", "2..4", "--restarts", 3)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_prints_the_themes_as_a_tree_with_their_scores(narrows_cli, corpus, out):
    ran = narrows_cli("run", corpus, "-o", out, *SMALL, "--label-column", "label").ok()
    assert sum(line.startswith("#") for line in ran.out.splitlines()) == 4
    assert ran.out.splitlines()[-3].split()[-3:] == ["1.000"] * 3
    assert "120 rows" in ran.err
    clusters = narrows_cli("export", out, "-k", 4, "--what", "clusters").rows()
    found = {frozenset(row["terms"].split(", ")[:6]) for row in clusters}
    assert found == {frozenset(words.split()) for words in THEMES.values()}


def test_default_k_goes_as_far_as_the_rows_allow(narrows_cli, tmp_path, out):
    narrows_cli("run", write_corpus(tmp_path / "c.jsonl", documents(4)), "-o", out).ok()
    report = narrows_cli("status", out, "--json").ok().json()
    assert report["runs"] == {"planned": 30, "done": 30, "failed": 0}
    assert list(report["recommended_k"]) == ["sib"]


def test_running_again_writes_nothing_and_needs_no_cluster(narrows_cli, corpus, out):
    first = narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    before = snapshot(out)
    again = narrows_cli("run", corpus, "-o", out, *SMALL, "--scheduler", "not://used").ok()
    assert (again.out, snapshot(out)) == (first.out, before)


@pytest.mark.slow
def test_more_restarts_more_k_or_labels_repeat_no_run(narrows_cli, corpus, out):
    narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    first, before = open_store(out).sweep, snapshot(out / "runs")
    more = ("-k", "2..5", "--restarts", 4, "--label-column", "label")
    assert "9 already done, 7 to do" in narrows_cli("run", corpus, "-o", out, *more).ok().err
    assert len(finished_runs(out)) == 16
    assert before.items() <= snapshot(out / "runs").items()
    assert (len(open_store(out).runs), len(open_store(out, first).runs)) == (16, 9)
    narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    assert open_store(out).sweep == first
    assert len(narrows_cli("status", out, "--json").json()["sweeps"]) == 2


@pytest.mark.slow
def test_a_changed_input_reuses_nothing_and_destroys_nothing(narrows_cli, corpus, out):
    narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    old = open_store(out)
    labels = old.labels(k=4).tolist()
    write_corpus(corpus, documents(seed=1))
    assert "0 already done" in narrows_cli("run", corpus, "-o", out, *SMALL).ok().err
    assert open_store(out).sweep != old.sweep
    assert open_store(out, old.sweep).labels(k=4).tolist() == labels


@pytest.mark.parametrize("part", ["zarr.json", "rows/c/0", "rows/zarr.json"])
@pytest.mark.usefixtures("unpacked")
@pytest.mark.slow
def test_a_truncated_result_is_named_and_recomputed(narrows_cli, corpus, out, part):
    clean = narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    victim = finished_runs(out)[0].parent / part
    victim.write_bytes(victim.read_bytes()[:-9])
    status = narrows_cli("status", out)
    assert (status.code, str(victim) in status.out) == (1, True)
    again = narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    assert str(victim) in again.err
    assert "1 to do" in again.err
    assert again.out == clean.out
    narrows_cli("status", out).ok()


def test_a_run_without_its_record_is_to_do_and_no_alarm(narrows_cli, corpus, out):
    narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    finished_runs(out)[0].unlink()
    assert "8 of 9 done" in narrows_cli("status", out).ok().out
    assert "was cut short" in narrows_cli("run", corpus, "-o", out, *SMALL).ok().err


def test_a_deleted_chunk_of_the_matrix_is_read_again(narrows_cli, corpus, out):
    narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    next(out.glob("datasets/*/X/data/c/0")).unlink()
    assert narrows_cli("status", out).code == 1
    again = narrows_cli("run", corpus, "-o", out, *SMALL).ok()
    assert "reading the input again" in again.err
    assert "0 to do" in again.err
    narrows_cli("status", out).ok()


def test_failed_runs_stop_no_others_and_are_tried_again(narrows_cli, corpus, out, monkeypatch):
    save = fit.save_run

    def fails_after_one(store, run, *rest):
        if run.restart > 0:
            raise ArithmeticError("out of luck")
        return save(store, run, *rest)

    command = ("run", corpus, "-o", out, "-k", 4, "--restarts", 20)
    monkeypatch.setattr(fit, "save_run", fails_after_one)
    failed = narrows_cli(*command)
    assert (failed.code, "out of luck" in failed.err) == (1, True)
    status = narrows_cli("status", out)
    assert (status.code, "restart 1: failed: ArithmeticError: out of luck" in status.out) == (
        1,
        True,
    )
    report = narrows_cli("status", out, "--json").json()
    assert report["runs"] == {"planned": 20, "done": 1, "failed": 19}
    assert [run["restart"] for run in report["missing"]] == list(range(1, 20))
    partial = narrows_cli("export", out, "--what", "clusters")
    assert "1 of its 20 runs" in partial.err
    assert {row["support"] for row in partial.rows()} == {""}

    monkeypatch.undo()
    assert "19 to do" in narrows_cli(*command).ok().err
    assert narrows_cli("status", out, "--json").ok().json()["runs"]["failed"] == 0


def test_emptied_rows_get_no_cluster_and_keep_their_place(narrows_cli, tmp_path, out):
    records = documents()
    for record in records[::6]:
        record["text"] = f"the rare{record['id']}"
    path = write_corpus(tmp_path / "c.jsonl", records)
    ran = narrows_cli("run", path, "-o", out, "-k", 4, "--max-features", 26).ok()
    assert "Empty rows: 20" in ran.err
    rows = narrows_cli("export", out).rows()
    assert [row["id"] for row in rows] == [record["id"] for record in records]
    assert [i for i, row in enumerate(rows) if row["cluster"] == "-1"] == list(range(0, 120, 6))


def test_config_file_equals_flags_and_flags_override_it(narrows_cli, corpus, tmp_path, out):
    config = tmp_path / "sweep.toml"
    config.write_text(
        '\ufeffinput = "corpus.jsonl"\noutput = "out"\nk = [3, 4]\nrestarts = 9\n'
        "max-features = 20\n[params.sib]\ntol = 0.5\ninv_beta = 0.1\n"
    )
    narrows_cli("run", "--config", config, "--restarts", 2, "--set", "sib.tol=0").ok()
    flags = ("-k", "4,3", "--restarts", 2, "--max-features", 20)
    flags += ("--set", "sib.tol=0.0", "--set", "sib.inv_beta=.1")
    assert "4 already done, 0 to do" in narrows_cli("run", corpus, "-o", out, *flags).ok().err
    config.write_text('input = "corpus.jsonl"\noutput = "out"\nrestart = 3')
    narrows_cli("run", "--config", config).refused("restart is not a setting", "'restarts'")


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["-k", "0"], "2..20"),
        (["-k", "2.5"], "whole numbers"),
        (["-k", "9..3"], "whole numbers"),
        (["-k", "2..999999999"], "100,000"),
        (["-k", "2..9999", "--restarts", "9999"], "limit"),
        (["--restarts", "many"], "restarts = 'many'"),
        (["-m", "sibb"], "Did you mean 'sib'?"),
        (["--set", "sib.inv_bet=1"], "Did you mean 'inv_beta'?"),
        (["--set", "sib.tol=7"], "sib.tol = '7'"),
        (["--set", "tol=7"], "METHOD.PARAM=VALUE"),
        (["--format", "jsonll"], "Did you mean 'jsonl'?"),
        (["--encoding", "klingon"], "no such encoding"),
        (["--text-column", "body"], "line 1 has no field 'body'"),
        (["--memory-limit", "lots"], "4GB"),
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "one or the other"),
        (["--config", "absent.toml"], "absent.toml"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(narrows_cli, corpus, out, flags, phrase):
    narrows_cli("run", corpus, "-o", out, *flags).refused(phrase)
    assert not out.exists()


def test_more_clusters_than_rows_is_refused(narrows_cli, corpus, out):
    narrows_cli("run", corpus, "-o", out, "-k", 121).refused("k = 121", "120 rows")


def test_missing_input_and_missing_store_are_named(narrows_cli, tmp_path, out):
    narrows_cli("run", tmp_path / "absent.jsonl", "-o", out).refused("absent.jsonl")
    narrows_cli("status", out).refused("no store at", out)
    assert not out.exists()


@pytest.mark.parametrize("name", ["thesis.tex", "zarr.json"])
def test_a_folder_that_holds_something_else_is_untouched(narrows_cli, corpus, out, name):
    out.mkdir()
    (out / name).write_text('{"zarr_format": 3, "node_type": "group", "attributes": {}}')
    before = snapshot(out)
    narrows_cli("run", corpus, "-o", out).refused("not a narrows store", name)
    narrows_cli("run", corpus, "-o", out / name).refused("is a file")
    assert snapshot(out) == before


def test_a_newer_format_is_refused_with_both_versions(narrows_cli, corpus, out):
    out.mkdir()
    (out / "zarr.json").write_text(json.dumps({"attributes": {"narrows_format": 99}}))
    narrows_cli("status", out).refused("version 99", "up to version 3")
    narrows_cli("run", corpus, "-o", out).refused("version 99")


def test_no_snippets_keeps_the_text_out_of_the_store(narrows_cli, corpus, out):
    narrows_cli("run", corpus, "-o", out, "-k", 2, "--restarts", 1, "--no-snippets").ok()
    assert [path.parent.name for path in sorted(out.glob("datasets/*/obs/*/zarr.json"))] == [
        "id",
        "position",
    ]


def test_methods_lists_the_registry(narrows_cli):
    assert "--set sib.inv_beta=0.0" in narrows_cli("methods").ok().out
    assert narrows_cli("methods", "--json").ok().json()[0]["objective"]["unit"] == "bits"

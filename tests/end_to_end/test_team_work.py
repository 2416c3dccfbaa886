"""A team's edits and updates are never lost, hidden or doubled."""

import errno
import json
import shutil

import fsspec
import numpy as np
import pandas as pd
import pytest
from driving import snapshot
from keeping import all_text, are_equal, checked, secret_rows
from planted import write_corpus
from released import quietly
from tickets import hashed_words, month, vague

import narrows
from narrows.model.versions import VERSIONS
from narrows.query.reader import SweepReader

FLAGS = "-k", 6, "--restarts", 2
FEW = {"restarts": 2}
FIRST, SECOND = month(1, each=30), month(2, each=10)
TEXTS = [record["text"] for record in FIRST]


@pytest.fixture(scope="module")
def worked_on(tmp_path_factory):
    """A store whose revision 1 is a rename, and 2 an update."""
    folder = tmp_path_factory.mktemp("team")
    store = str(folder / "out")
    quietly(
        "themes", str(write_corpus(folder / "first.jsonl", FIRST)), "-o", store, *map(str, FLAGS)
    )
    quietly("edit", store, "rename", "0", "Mine")
    quietly("update", store, str(write_corpus(folder / "second.jsonl", SECOND)))
    return folder


@pytest.fixture
def store(worked_on, tmp_path, monkeypatch):
    monkeypatch.setattr("narrows.store.upkeep.prune.GRACE", 0)
    shutil.copytree(worked_on, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def newest(store, pattern):
    layer = SweepReader(store).taxonomy().state.layers[-1]
    return next(store.glob(pattern.format(layer=layer.key)))


def test_a_changed_request_is_refused_and_the_same_one_changes_nothing(
    narrows_cli, store, monkeypatch
):
    before, first = snapshot(store), store.parent / "first.jsonl"
    changed = write_corpus(
        store.parent / "changed.jsonl", [FIRST[0] | {"text": "s1w1"}, *FIRST[1:]]
    )
    narrows_cli("themes", changed, "-o", store, *FLAGS).refused("narrows update", "--refit")
    narrows_cli("themes", first, "-o", store, "-k", 5, "--restarts", 2).refused(
        "another -k", "--refit"
    )
    narrows_cli("themes", first, "-o", store, *FLAGS, "--drop-words", "common").refused(
        "--drop-words"
    )
    with pytest.raises(narrows.InputError, match="refit=True"):
        narrows.sweep(pd.DataFrame(SECOND), store, methods="tree", k=6, themes=True)
    for stage in VERSIONS:  # as after an upgrade
        monkeypatch.setitem(VERSIONS, stage, VERSIONS[stage] + 1)
    shown = narrows_cli("themes", first, "-o", store, *FLAGS).ok().out
    assert ("Mine" in shown, "240 rows" in shown) == (True, True)
    assert snapshot(store) == before


def test_a_plain_sweep_in_the_same_store_hides_nothing(narrows_cli, store):
    narrows_cli("run", store.parent / "second.jsonl", "-o", store, "-k", 2, "--restarts", 1).ok()
    labels = narrows_cli("export", store)
    assert (len(labels.rows()), "Its named themes are those of --sweep" in labels.err) == (60, True)
    assert "Mine" in narrows_cli("export", store, "--what", "themes").ok().out
    narrows_cli("edit", store, "rename", "Mine", "Ours").ok()
    assert "Ours" in narrows.Themes.load(store).themes_["name"].tolist()


def test_themes_that_nobody_has_touched_give_way_to_a_new_fit(narrows_cli, store):
    plain, inputs = (
        store.parent / "plain",
        [store.parent / f"{n}.jsonl" for n in ("first", "second")],
    )
    for input, rows in zip([*inputs, inputs[0]], (180, 60, 180), strict=True):
        narrows_cli("themes", input, "-o", plain, *FLAGS).ok()
        assert len(checked(plain, revision=0)[0]) == rows


@pytest.mark.parametrize("pattern", ["heads/*_2/record.json", "sums/{layer}-*/zarr.json"])
@pytest.mark.parametrize("way_back", [["undo"], ["restore", 1]])
def test_after_damage_the_last_sound_revision_is_read_and_restored(
    narrows_cli, store, pattern, way_back
):
    sound = checked(store, 1)
    layer = SweepReader(store).taxonomy().state.layers[-1]
    for file in store.glob(pattern.format(layer=layer.key)):
        file.write_text("torn")
    again = "themes", store.parent / "first.jsonl", "-o", store, *FLAGS
    for command in ("export", store, "--what", "themes"), again, ("verify", store):
        outcome = narrows_cli(*command)
        assert outcome.code == 1
        assert (
            "--revision 1 reads it, and `narrows edit STORE restore 1`" in outcome.out + outcome.err
        )
    assert are_equal(checked(store, 1), sound)
    narrows_cli("edit", store, *way_back).ok()
    assert are_equal(checked(store), sound)
    narrows_cli("update", store, store.parent / "second.jsonl").ok()
    narrows_cli("prune", store, "--leftovers", "--yes").ok()
    narrows_cli("verify", store).ok()
    assert len(checked(store)[0]) == 240


@pytest.mark.parametrize(
    "pattern", ["sweeps/*/zarr.json", "taxonomies/*/zarr.json", "datasets/{first}-*/X/data/c/0"]
)
def test_the_first_command_repairs_the_fit_under_the_edits(narrows_cli, store, pattern):
    expected = checked(store)
    next(store.glob(pattern.format(first=SweepReader(store).sweep.dataset))).write_text("torn")
    narrows_cli("themes", store.parent / "first.jsonl", "-o", store, *FLAGS).ok()
    assert are_equal(checked(store), expected)
    narrows_cli("verify", store).ok()


def test_a_lost_head_is_named_and_repaired(narrows_cli, store):
    expected = checked(store)
    shutil.rmtree(store / "heads/main_2")
    assert are_equal(checked(store), expected)
    assert "main_2/record.json is missing" in narrows_cli("export", store).ok().err
    verified = narrows_cli("verify", store)
    assert (verified.code, "main_2/record.json is missing" in verified.out) == (1, True)
    assert "written again" in narrows_cli("edit", store, "rename", 1, "Next").ok().err
    narrows_cli("verify", store).ok()
    assert len(checked(store)[0]) == 240


def test_prune_stops_at_damage_to_what_a_head_needs(narrows_cli, store):
    narrows_cli("edit", store, "merge", 1, 2).ok()
    newest(store, "sums/{layer}-*/zarr.json").unlink()
    before = snapshot(store)
    outcome = narrows_cli("prune", store, "--leftovers", "--yes")
    assert (outcome.code, "has no record" in outcome.err, snapshot(store)) == (1, True, before)


def test_a_cumulative_export_adds_only_its_new_rows(narrows_cli, store):
    edited = [FIRST[0] | {"text": "s1w1"}, FIRST[1] | {"channel": "phone"}, *FIRST[2:]]
    export = write_corpus(store.parent / "all.jsonl", edited + SECOND + month(3, each=5))
    shown = narrows_cli("update", store, export).ok()
    assert "Added 30 rows" in shown.out
    assert f"1 row of all.jsonl, such as '{FIRST[0]['id']}', changed" in shown.err
    assert "Nothing was changed" in narrows_cli("update", store, export).ok().out
    assert [*checked(store)[0]["id"]] == [
        record["id"] for record in FIRST + SECOND + month(3, each=5)
    ]


def test_only_the_new_rows_of_an_export_are_embedded(monkeypatch):
    embedded = []
    monkeypatch.setattr("narrows.io.embeddings.embedder.encode", hashed_words)
    monkeypatch.setattr("narrows.flows.stages.embed.current_revision", lambda name: "first")
    monkeypatch.setattr(
        "narrows.flows.stages.embed.encode",
        lambda m, t: embedded.append(len(t)) or hashed_words(m, t),
    )
    model = narrows.Themes(6, embed="some/model", settings=FEW).fit(pd.DataFrame(FIRST))
    assert len(model.update(pd.DataFrame(FIRST + SECOND)).rows()) == 240
    assert embedded == [180, 1, 60]  # The one text is the model's probe.


def test_each_file_of_a_url_pattern_is_added_once(narrows_cli, store):
    for number, total in (3, 270), (4, 300), (5, 330):
        with fsspec.open(f"memory://{store.parent.name}/2026-{number}.jsonl", "w") as file:
            file.write("\n".join(json.dumps({"text": r["text"]}) for r in month(number, each=5)))
        narrows_cli("update", store, f"memory://{store.parent.name}/2026-*.jsonl").ok()
        rows = checked(store)[0]
        assert (len(rows), rows["batch"].iloc[-1]) == (total, f"2026-{number}.jsonl")


def test_texts_without_ids_are_numbered_after_the_highest_id():
    frame = pd.DataFrame(FIRST).assign(id=np.arange(100, 280))
    model = narrows.Themes(6, settings=FEW).fit(frame).update([r["text"] for r in SECOND])
    assert [*model.rows()["id"]] == [*map(str, range(100, 340))]


def test_nothing_stays_of_an_update_that_is_refused_or_undone_and_pruned(narrows_cli, store):
    secrets = [record | {"text": f"{record['text']} zebulon"} for record in month(3, each=5)]
    clash = [record | {"text": "zebulon"} for record in FIRST[:2]]
    before = snapshot(store)
    narrows_cli(
        "update", store, write_corpus(store.parent / "clash.jsonl", secrets + clash)
    ).refused("ids")
    assert snapshot(store) == before
    narrows_cli("update", store, write_corpus(store.parent / "third.jsonl", secrets)).ok()
    narrows_cli("edit", store, "undo").ok()
    assert "zebulon" in all_text(store)
    assert "Goes:  revision 3" in narrows_cli("prune", store, "--leftovers", "--yes").ok().out
    narrows.Themes.load(store).save(store.parent / "saved")
    assert "zebulon" not in all_text(store) + all_text(store.parent / "saved")
    narrows_cli("export", store, "--revision", 3).refused("was pruned")
    assert "Undid revision 2" in narrows_cli("edit", store, "undo").ok().out


def test_old_revisions_are_dropped_with_the_sweeps_that_only_they_used(narrows_cli, store):
    narrows_cli("themes", store.parent / "second.jsonl", "-o", store, *FLAGS, "--refit").ok()
    expected, old = checked(store), narrows.open_store(store, revision=0).sweep
    narrows_cli("prune", store, old, "--yes").refused("--keep-revisions")
    narrows_cli("prune", store, "--keep-revisions", 1, "--yes").ok()
    assert are_equal(checked(store), expected)
    assert (len([*store.glob("sweeps/*-*")]), len([*store.glob("datasets/*-*")])) == (1, 1)
    narrows_cli("edit", store, "undo").refused("was pruned")
    narrows_cli("verify", store).ok()


def test_status_gives_the_current_state(narrows_cli, store):
    status = narrows_cli("status", store, "--json").ok().json()
    assert (status["dataset"]["rows"], status["themes"]["revision"], status["report"]) == (
        240,
        2,
        None,
    )
    shown = narrows_cli("status", store).ok().out
    assert ("6 themes in 240 rows" in shown, "report.html" in shown) == (True, False)


def test_edits_need_no_hard_links(narrows_cli, store, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.link", refuse)
    narrows_cli("edit", store, "rename", 1, "Linkless").ok()
    assert checked(store)[1]["name"][1] == "Linkless"


def theme_of(rows):
    return rows.groupby("label")["theme"].agg(lambda themes: themes.mode()[0])


def test_a_refit_keeps_ids_names_and_drops_and_says_what_changed(narrows_cli, store):
    was = theme_of(checked(store)[0])
    for words in (
        ("merge", was.s1, was.s2),
        ("rename", was.s1, "Both"),
        ("drop", was.s3),
        ("split", was.s4, "-k", 2),
    ):
        narrows_cli("edit", store, *words).ok()
    before = checked(store)
    grown = [r for r in FIRST + SECOND + month(3, {6: 60}, each=10) if r["label"] != "s5"]
    command = (
        "themes",
        write_corpus(store.parent / "grown.jsonl", grown),
        "-o",
        store,
        *FLAGS,
        "--refit",
    )
    shown = narrows_cli(*command).ok().out
    assert "1 kept, 1 merged, 1 split, 1 added, 1 gone." in shown
    assert "Left out 40 earlier rows that grown.jsonl does not have." in shown
    rows, themes = checked(store)
    now = theme_of(rows)
    assert [now.s0, now.s3, now.s4] == [was.s0, -1, was.s4]
    assert min(now.s1, now.s2, now.s6) > before[1].index.max()
    assert (themes["name"][was.s1], *themes["parent"][[now.s1, now.s2]]) == ("Both", was.s1, was.s1)
    assert narrows_cli(*command).ok().out == shown  # It adds no second revision.
    assert "Undid revision 7. Fitted again" in narrows_cli("edit", store, "undo").ok().out
    assert are_equal(checked(store), before)


def test_a_refit_with_new_landmarks_matches_themes_by_their_rows():
    (records, vectors), (later, more) = vague(), vague(seed=1)
    model = narrows.Themes(4, settings=FEW).fit(pd.DataFrame(records), embeddings=vectors)
    before = model.rename(2, "Mine").labels_
    model.refit(pd.DataFrame(later + records), embeddings=np.vstack([more, vectors]))
    assert [*model.labels_] == [*before, *before]
    assert model.themes_.set_index("theme")["name"][2] == "Mine"


def test_forgotten_words_leave_the_log_of_pruned_revisions(narrows_cli, store):
    model = narrows.Themes.load(store).update(pd.DataFrame(secret_rows(30))).rename(6, "Debts")
    assert "Zebulon" in model.rename(1, "Other").log()["change"][4]
    narrows_cli("prune", store, "--keep-revisions", 1, "--yes").ok()
    model.forget([record["id"] for record in secret_rows(30)])
    assert "zebulon" not in all_text(store)


def test_a_report_goes_with_its_revision_and_no_save_brings_that_back(narrows_cli, store):
    model = narrows.Themes.load(store).update(pd.DataFrame(secret_rows(30)))
    model.save(store)
    model.undo().save(store.parent / "saved")
    narrows_cli("prune", store.parent / "saved", "--leftovers", "--yes").ok()
    with pytest.raises(narrows.InputError, match="other edits"):
        model.save(store.parent / "saved")
    narrows_cli("prune", store, "--leftovers", "--yes").ok()
    assert "zebulon" not in all_text(store) + all_text(store.parent / "saved")


def test_a_refit_keeps_out_what_the_first_fit_kept_out(narrows_cli, tmp_path):
    store, settings = tmp_path / "out", FEW | {"snippets": False}
    narrows.Themes(6, settings=settings).fit(pd.DataFrame(FIRST)).save(store)
    assert narrows.Themes.load(store).refit(pd.DataFrame(SECOND)).settings["restarts"] == 2
    narrows_cli(
        "themes",
        write_corpus(tmp_path / "all.jsonl", FIRST + SECOND),
        "-o",
        store,
        *FLAGS,
        "--refit",
    ).ok()
    assert [*store.glob("datasets/*/obs/text"), *store.glob("datasets/*/obs/snippet")] == []


def test_edits_behind_a_newer_fit_come_back_with_their_own_command(narrows_cli, store):
    plain, first = store.parent / "plain", store.parent / "first.jsonl"
    narrows_cli("themes", first, "-o", plain, *FLAGS).ok()
    model = narrows.Themes.load(plain)
    narrows_cli("themes", store.parent / "second.jsonl", "-o", plain, *FLAGS).ok()
    with pytest.raises(narrows.InputError, match="newer themes"):
        model.rename(0, "Precious").refit(TEXTS)
    assert "(themes at revision 1)" in narrows_cli("status", plain).ok().out
    assert "Precious" in narrows_cli("themes", first, "-o", plain, *FLAGS).ok().out
    assert "Undid revision 1" in narrows_cli("edit", plain, "undo").ok().out


def test_the_loss_of_the_whole_log_is_named(narrows_cli, store):
    shutil.rmtree(store / "heads")
    before = snapshot(store)
    for words in ["export"], ["verify"], ["prune", "--leftovers", "--yes"]:
        outcome = narrows_cli(words[0], store, *words[1:])
        assert (outcome.code, "heads is missing" in outcome.out + outcome.err) == (1, True)
    assert snapshot(store) == before


def test_a_restore_is_undone_after_what_it_restored_is_pruned(narrows_cli, store):
    expected = checked(store)
    narrows.Themes.load(store, revision=1).save(store.parent / "early")
    assert len(checked(store.parent / "early")[0]) == 180
    narrows_cli("edit", store, "restore", 0).ok()
    narrows_cli("prune", store, "--keep-revisions", 2, "--yes").ok()
    narrows_cli("edit", store, "undo").ok()
    assert are_equal(checked(store), expected)


def test_an_export_whose_new_rows_hold_no_word_changes_nothing(narrows_cli, store):
    export = write_corpus(
        store.parent / "all.jsonl",
        [*FIRST, {"id": "x", "text": "no", "label": "", "date": "", "channel": ""}],
    )
    assert "Left out 1 row that had no word" in narrows_cli("update", store, export).ok().err

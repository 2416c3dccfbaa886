"""What a team deletes is gone from every revision, and does not come back."""

import pandas as pd
import pytest
from driving import snapshot
from keeping import all_text, checked, secret_rows
from planted import write_corpus
from sklearn.preprocessing import normalize
from tickets import hashed_words, month

import narrows
from narrows.preprocess.nearest import LENGTH
from narrows.query.reader import SweepReader
from narrows.taxonomy.changes import forget

FLAGS = "-k", 6, "--restarts", 2
FEW = {"restarts": 2}
FIRST, SECOND = month(1, each=30), month(2, each=10)
TEXTS = [record["text"] for record in FIRST]


def test_forgotten_rows_leave_every_revision_and_do_not_come_back(narrows_cli, tmp_path):
    store, secrets = tmp_path / "out", secret_rows(30)
    first = write_corpus(tmp_path / "first.jsonl", FIRST + secrets[:20])
    fit = "themes", first, "-o", store, "-k", 7, "--restarts", 2
    assert "Zebulon" in narrows_cli(*fit).ok().out
    narrows_cli("run", first, "-o", store, "-k", 2, "--restarts", 1).ok()
    everything = write_corpus(tmp_path / "all.jsonl", FIRST + secrets + SECOND)
    for words in (
        ("edit", "rename", 0, "Mine"),
        ("update", everything),
        ("edit", "split", 6, "-k", 2),
    ):
        narrows_cli(words[0], store, *words[1:]).ok()
    (tmp_path / "ids.csv").write_text(
        "Ticket ID,why\n" + "".join(f"{r['id']},asked\n" for r in secrets[1:])
    )
    command = "forget", store, "zz-0", "--ids", tmp_path / "ids.csv"
    narrows_cli(*fit).ok()
    before, kept = snapshot(store), checked(store)[0].query("label != 'z'").reset_index(drop=True)
    shown = narrows_cli(*command).ok().out
    assert ("30 rows" in shown, "go whole" in shown, "add --yes" in shown) == (True,) * 3
    narrows_cli(*command, "nobody", "--yes").refused("no row with the id 'nobody'")
    assert snapshot(store) == before

    narrows_cli(*command, "--yes").ok()
    assert checked(store)[0].equals(kept)
    assert [len(checked(store, revision)[0]) for revision in range(4)] == [180, 180, 240, 240]
    assert "Mine" in narrows_cli(*fit).ok().out
    assert "Nothing was changed" in narrows_cli("update", store, everything).ok().out
    shown = narrows_cli("report", store, "-o", "-").ok().out
    for words in (
        ["status"],
        ["verify"],
        ["trends"],
        ["export", "--what", "clusters"],
        ["export", "--what", "confidence"],
    ):
        shown += narrows_cli(words[0], store, *words[1:]).ok().out
    narrows_cli("export", store, "--what", "levels").refused("--refit")
    assert (
        "Left out 30 rows"
        in narrows_cli("themes", everything, "-o", store, *FLAGS, "--refit").ok().err
    )
    everywhere = all_text(store) + shown.lower()
    assert [
        word for word in ("zebulon", "quixote", "zz-", "roe.example") if word in everywhere
    ] == []
    narrows_cli(*command, "--yes").ok()


@pytest.mark.parametrize("settings", [{}, {"snippets": False}])
def test_rows_without_ids_are_forgotten_by_their_numbers_in_every_fit(tmp_path, settings):
    texts = [record["text"] for record in FIRST]
    model = narrows.Themes(6, settings=FEW | settings).fit([*texts, "s0w1 s5w2 zebulon"])
    model.refit(["s0w1 s5w2 zebulon", *texts]).forget(0).save(tmp_path / "saved")
    assert "zebulon" not in all_text(tmp_path / "saved")
    assert [*model.update(["s0w1 s5w2 zebulon", *texts]).rows()["id"]] == [*map(str, range(1, 181))]
    assert [*model.undo().rows()["id"]] == [*map(str, range(180))]


def test_a_forgotten_row_s_vector_is_gone(narrows_cli, tmp_path, monkeypatch):
    monkeypatch.setattr("narrows.flows.stages.embed.encode", hashed_words)
    monkeypatch.setattr("narrows.io.embeddings.embedder.encode", hashed_words)
    monkeypatch.setattr("narrows.flows.stages.embed.current_revision", lambda name: "first")
    store, secrets = tmp_path / "out", secret_rows(4)
    first = write_corpus(tmp_path / "first.jsonl", FIRST + secrets)
    narrows_cli("themes", first, "-o", store, *FLAGS, "--embed", "some/model").ok()
    narrows_cli(
        "update", store, write_corpus(tmp_path / "second.jsonl", SECOND), "--cluster", "none"
    ).ok()

    def nearest():
        vectors = hashed_words("", [record["text"] for record in secrets])
        cosines = []
        for dataset in SweepReader(store).taxonomy().datasets:
            centred = normalize(LENGTH * normalize(vectors) - dataset.landmarks.centre)
            cosines.append((normalize(dataset.landmarks.points) @ centred.T).max())
        return max(cosines)

    assert nearest() > 0.85
    narrows_cli("forget", store, *(record["id"] for record in secrets), "--yes").ok()
    assert (nearest() < 0.7, [*store.glob("embeddings/*-*")]) == (True, [])
    third = write_corpus(tmp_path / "third.jsonl", month(3, each=5))
    narrows_cli("update", store, third, "--cluster", "none").ok()
    assert checked(store)[0].groupby("label")["theme"].nunique().max() == 1


def test_a_number_that_is_forgotten_twice_takes_no_second_row():
    model = narrows.Themes(6, settings=FEW).fit(TEXTS[:150]).refit(TEXTS[::-1])
    assert len(model.forget(5).forget(5).rows()) == 179
    before = model.rows()[["id", "text"]]
    assert model.refit(TEXTS[::-1]).forget(5).rows()[["id", "text"]].equals(before)
    with pytest.raises(narrows.InputError, match="no row at all"):
        model.forget(before["id"])


def test_only_the_forgotten_one_of_equal_answers_goes():
    model = narrows.Themes(6, settings=FEW).fit(TEXTS[:150] + ["s0w1"] * 10)
    model.refit(TEXTS + ["s0w1"] * 10).forget(180)
    assert [len(model.rows()), len(model.undo().rows())] == [189, 159]
    assert len(model.update(["s0w1", "s1w1 s1w2"]).rows()) == 161


def test_a_row_that_was_forgotten_by_its_id_stays_out_of_an_export_without_ids():
    model = narrows.Themes(6, settings=FEW).fit(pd.DataFrame(FIRST)).forget(FIRST[3]["id"])
    assert len(model.update(pd.DataFrame(FIRST + SECOND).drop(columns="id")).rows()) == 239


@pytest.mark.parametrize("survivor", [0, 1])
def test_any_later_forget_finishes_one_that_was_interrupted(tmp_path, monkeypatch, survivor):
    secret, scrub = "s0w1 s5w2 zebulon", forget.scrub_dataset
    narrows.Themes(6, settings=FEW).fit([*TEXTS, secret]).refit([secret, *TEXTS]).save(tmp_path)
    spared = SweepReader(tmp_path, revision=survivor).sweep.dataset
    with monkeypatch.context() as cut_short:
        cut_short.setattr(
            forget, "scrub_dataset", lambda s, d, *a: d.key == spared or scrub(s, d, *a)
        )
        narrows.Themes.load(tmp_path).forget(0)
    assert "zebulon" in all_text(tmp_path)
    assert len(narrows.Themes.load(tmp_path).forget(0).rows()) == 180
    assert "zebulon" not in all_text(tmp_path)

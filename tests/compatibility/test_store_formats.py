"""A store of every format version opens, whole."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from driving import killed_after, snapshot
from planted import documents, views, write_corpus
from sklearn.metrics import adjusted_rand_score
from tickets import messages, month

import narrows
from narrows.store.root import Store


def test_format_1(format_1, narrows_cli):
    """Made from `documents(12)`, with -k 2,4 --restarts 2 --label-column label
    -m sib,ib,pairwise,aib,two-way --set pairwise.top=5."""
    narrows_cli("verify", format_1).ok()
    report = narrows_cli("status", format_1, "--json").ok().json()
    assert report["runs"] == {"planned": 18, "done": 18, "failed": 0}
    results = narrows.open_store(format_1)
    records = documents(12)
    assert results.ids.tolist() == [record["id"] for record in records]
    for method in "sib", "ib", "pairwise", "aib", "two-way":
        assert adjusted_rand_score([r["label"] for r in records], results.labels(method, 4)) == 1
    assert results.memberships("ib", 4).argmax(axis=1).tolist() == results.labels("ib", 4).tolist()
    assert (results.linkage("aib").shape, len(results.blocks("two-way", 4))) == ((11, 4), 16)
    assert len(results.splits("ib")) == 7
    assert results.hierarchy("sib")["k"].tolist() == [2, 2, 4, 4, 4, 4]
    assert results.matrix.compute().nnz == report["dataset"]["nonzeros"]


def test_the_further_matrices_of_format_1(format_1):
    """Its other sweeps have a reduction, constraints and groups; directed ties; a second view."""
    kmeans, blockmodel, associative = (
        narrows.open_store(format_1, name)
        for name in ("904f9708a19f", "c0d9f5b9eb40", "6c2881b6d2e5")
    )
    texts = [record["text"] for record in documents(12)]
    assert kmeans.assign(texts)["cluster"].tolist() == kmeans.labels().tolist()
    assert kmeans.clusters()["seed"][kmeans.labels()[0]] == "a"
    assert kmeans.analogies()[["size:a", "size:b"]].sum().tolist() == [6, 6]
    assert sorted(blockmodel.blocks()["density"]) == [0] * 6 + [1] * 3
    assert associative.blocks()["count"].sum() == 24
    assert associative.assign(views(24)[0])["cluster"].tolist() == associative.labels().tolist()


def test_a_store_of_format_1_takes_a_new_sweep_and_keeps_its_own(format_1, narrows_cli, tmp_path):
    old = narrows.open_store(format_1)
    corpus = write_corpus(tmp_path / "corpus.jsonl", documents(12))
    narrows_cli("run", corpus, "-o", format_1, "-m", "sib,ib", "-k", "2,4", "--restarts", 2).ok()
    narrows_cli("prune", format_1, "--leftovers", "--yes").ok()
    assert Store(format_1).format == 3
    assert narrows.open_store(format_1, old.sweep).clusters("ib", 4).equals(old.clusters("ib", 4))
    narrows_cli("verify", format_1).ok()


def test_format_2(narrows_cli, tmp_path):
    """Made from `documents(12)`, with -k 2,4 --restarts 2 --label-column label -m sib,ib."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-2.zip", tmp_path)
    narrows_cli("verify", tmp_path).ok()
    results, records = narrows.open_store(tmp_path), documents(12)
    assert (Store(tmp_path).format, len(results.runs)) == (2, 8)
    for method in "sib", "ib":
        assert adjusted_rand_score([r["label"] for r in records], results.labels(method, 4)) == 1
    assert results.memberships("ib", 4).argmax(axis=1).tolist() == results.labels("ib", 4).tolist()
    assigned = results.assign([record["text"] for record in records], "sib", 4)
    assert assigned["cluster"].tolist() == results.labels("sib", 4).tolist()


def test_format_2_with_themes_that_were_updated_and_edited(narrows_cli, tmp_path):
    """Made from `month(1, each=10)` with k=6, `month(2, each=5)`, and then one new name."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-2-themes.zip", tmp_path)
    narrows_cli("verify", tmp_path).ok()
    model, later = narrows.Themes.load(tmp_path), pd.DataFrame(month(3, each=5))
    assert (len(model.log()), len(model.rows()), model.themes_["name"][0]) == (3, 90, "Mine")
    assert len(narrows.open_store(tmp_path, revision=0).table("rows")) == 60
    rows = model.undo().update(later).rows()
    assert (len(rows), adjusted_rand_score(rows["label"], rows["theme"])) == (120, 1)


@pytest.fixture
def revised(tmp_path):
    """A store with eight revisions and an earlier sweep, and what release 2 exported of each."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-2-revisions.zip", tmp_path)
    return tmp_path / "store"


def check_revisions(narrows_cli, store, revisions=range(8)):
    for revision in revisions:
        for what in "rows", "themes", "terms", "log", "trends":
            words = (
                ("trends", store, "--date-order", "dmy")
                if what == "trends"
                else ("export", store, "--what", what)
            )
            exported = narrows_cli(*words, "--revision", revision).ok().out
            expected = pd.read_csv(store.parent / f"expected/{what}-{revision}.csv")
            table = pd.read_csv(io.StringIO(exported))
            if what == "trends" and (table["theme"] < 0).any():
                # Release 2 left the rows with no theme out of the table and out of its totals.
                expected = expected[["theme", "name", "period", "count"]]
                table = table.loc[table["theme"] >= 0, expected.columns]
            if what == "themes":  # Later releases have more columns.
                assert table["example"].isna().all()
                table = table[expected.columns]
            pd.testing.assert_frame_equal(table, expected)


@pytest.mark.slow
def test_every_revision_of_format_2_is_the_same_before_and_after_an_upgrade(narrows_cli, revised):
    before = snapshot(revised)
    check_revisions(narrows_cli, revised)
    for words in ["verify"], ["status"], ["report", "-o", "-"], ["prune", "--leftovers"]:
        narrows_cli(words[0], revised, *words[1:]).ok()
    assert snapshot(revised) == before

    assert "Undid revision 7" in narrows_cli("edit", revised, "undo").ok().out
    assert "Undid revision 4" in narrows_cli("edit", revised, "undo").ok().out
    narrows_cli("edit", revised, "restore", 7).ok()
    narrows_cli("prune", revised, "--leftovers", "--yes").ok()
    assert (
        Store(revised).format,
        [*revised.glob("revisions/*-*"), *revised.glob("themes/*-*")],
    ) == (3, [])
    check_revisions(narrows_cli, revised)
    earlier = (revised.parent / "expected/first-sweep").read_text()
    assert (
        "Hidden" in narrows_cli("export", revised, "--sweep", earlier, "--what", "themes").ok().out
    )

    model = narrows.Themes.load(revised).update(
        pd.DataFrame(month(2, {6: 30}, each=5) + month(4, each=5))
    )
    assert len(model.rows()) == 72 + 60 + 18 + 30
    assert (
        model.refit(pd.DataFrame(month(1, each=12))).themes_.set_index("theme")["name"][0] == "Mine"
    )
    narrows_cli("verify", revised).ok()


@pytest.mark.slow
@pytest.mark.parametrize("writes", [3, 30, 49, 50])
def test_an_upgrade_that_is_killed_loses_nothing(narrows_cli, revised, writes):
    assert killed_after(writes, "edit", revised, "rename", 5, "Late")
    check_revisions(narrows_cli, revised, [7])
    narrows_cli("edit", revised, "rename", 5, "Late").ok()
    check_revisions(narrows_cli, revised, [0, 4, 7])
    narrows_cli("verify", revised).ok()


def test_a_model_of_format_2_is_saved_in_today_s_format(narrows_cli, revised):
    narrows.Themes.load(revised).save(revised.parent / "saved")
    assert (Store(revised).format, Store(revised.parent / "saved").format) == (2, 3)
    check_revisions(narrows_cli, revised.parent / "saved", [7])


@pytest.mark.slow
def test_format_3(narrows_cli, tmp_path):
    """It has the same edits and updates, then a refit, and one row is forgotten."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-3.zip", tmp_path)
    narrows_cli("verify", tmp_path / "store").ok()
    check_revisions(narrows_cli, tmp_path / "store", range(9))
    model = narrows.Themes.load(tmp_path / "store").undo()
    assert len(model.update(pd.DataFrame(month(1, each=12) + month(4, each=5))).rows()) == 179


@pytest.fixture
def steered(tmp_path):
    """A folder with the stores `steered` and `passages`, and what release 3 exported of them."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-3-steering.zip", tmp_path)
    return tmp_path


def check_exports(narrows_cli, store, tables):
    narrows_cli("verify", store).ok()
    for what in tables:
        expected = pd.read_csv(store.parent / f"expected/{store.name}-{what}.csv")
        table = pd.read_csv(io.StringIO(narrows_cli("export", store, "--what", what).ok().out))
        pd.testing.assert_frame_equal(table[expected.columns], expected, atol=2e-3)


@pytest.mark.slow
def test_format_3_with_a_codebook_and_corrections(narrows_cli, steered):
    """Made from `messages(24)` with --across, then a move, add, group, update and map."""
    store = steered / "steered"
    check_exports(narrows_cli, store, ["rows", "themes", "terms", "log", "tags", "map"])
    texts, _ = messages(24)
    ids = [f"m0-{row}" for row in range(len(texts))]
    again = pd.DataFrame({"id": ids, "text": texts, "channel": ["app", "web"] * 48})
    model = narrows.Themes.load(store).refit(again)
    assert model.rows().set_index("id").loc["m0-1", "name"] == "Money"
    assert {"Parcels", "Volcanoes", "Mowing", "Outdoors"} <= set(model.themes_["name"])


@pytest.mark.slow
def test_format_3_with_passages(narrows_cli, steered):
    """Made from 8 documents that were cut into passages, and then 2 more."""
    store = steered / "passages"
    check_exports(narrows_cli, store, ["rows", "themes", "terms", "log", "tags"])
    texts, _ = messages(15, seed=2)
    later = pd.DataFrame({"id": ["late"], "text": [" ".join(texts)]})
    assert len(narrows.Themes.load(store).update(later).rows()) == 11

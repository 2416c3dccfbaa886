"""`edit`, `update`, `trends`, `plot` and the exports that follow them."""

import shutil
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from driving import snapshot
from planted import write_corpus
from released import quietly
from tickets import month

import narrows

FORMULA = '=HYPERLINK("x") $a^$'


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("themes")
    corpus = write_corpus(folder / "2026-01.jsonl", month(1))
    quietly("themes", str(corpus), "-o", str(folder / "out"), "-k", "6", "--restarts", "3")
    return folder


@pytest.fixture
def store(fitted, tmp_path):
    return shutil.copytree(fitted / "out", tmp_path / "out")


def table(store, what, revision=None):
    return narrows.open_store(store, revision=revision).table(what)


def test_edits_move_no_other_row_and_show_everywhere_until_they_are_undone(
    narrows_cli, fitted, store
):
    before, themes = table(store, "rows"), table(store, "themes")
    for words in (
        ("rename", 0, FORMULA),
        ("merge", 1, themes["name"][2]),
        ("split", 3, "-k", 2),
        ("drop", 4),
    ):
        narrows_cli("edit", store, *words).ok()
    after = table(store, "rows")
    moves = {*zip(before["theme"], after["theme"], strict=True)}
    assert moves == {(0, 0), (1, 1), (2, 1), (3, 6), (3, 7), (4, -1), (5, 5)}
    now = table(store, "themes").set_index("theme")
    assert (now["name"][0], now["name"][1], now["parent"][7]) == (FORMULA, themes["name"][1], 3)
    assert now["name"].is_unique
    assert [int(row["cluster"]) for row in narrows_cli("export", store).rows()] == [*after["theme"]]
    for what in "clusters", "themes", "tree", "rows":
        assert "'=HYPERLINK" in narrows_cli("export", store, "--what", what).ok().out
    assert "=HYPERLINK" in narrows_cli("export", store, "--format", "newick").ok().out
    assert "=HYPERLINK(&#34;x&#34;)" in narrows_cli("report", store, "-o", "-").ok().out
    assert table(store, "confidence")["confidence"].isna().equals(before["theme"] != after["theme"])
    assigned = pd.DataFrame(
        narrows_cli("assign", store, fitted / "2026-01.jsonl", "--what", "rows").rows()
    )
    assert [*assigned] == [*after]
    is_whole = before["theme"] != 3  # That theme had no real parts.
    assert assigned["theme"].astype(int)[is_whole].tolist() == after["theme"][is_whole].tolist()
    narrows_cli("export", store, "-k", 2).refused("--revision 0")
    assert table(store, "rows", revision=0).equals(before)

    for _ in range(4):
        narrows_cli("edit", store, "undo").ok()
    assert table(store, "rows").equals(before)
    narrows_cli("edit", store, "undo").refused("nothing to undo")
    assert "into 8 (" in narrows_cli("edit", store, "split", 3).ok().out
    log = narrows_cli("edit", store, "log").ok().out.splitlines()
    assert (len(log), "Undid revision 1. Renamed 0" in log[8]) == (10, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("edit rename 9 x", "no theme '9'"),
        ("edit rename 0 12", "not just a number"),
        ("edit rename 0 two words", "in quotes"),
        ("edit merge 1 1", "two or more"),
        ("edit split 0 -k 999", "from 2 to that"),
        ("export --revision 3", "no revision 3"),
        ("trends --by chanel", "Did you mean 'channel'?"),
        ("trends --time channel", "no date"),
        ("plot -o x.jpg", ".pdf, .svg or .png"),
    ],
)
def test_mistakes_change_nothing(narrows_cli, fitted, words, message):
    before, (command, *rest) = snapshot(fitted), words.split()
    narrows_cli(command, fitted / "out", *rest).refused(message)
    assert snapshot(fitted) == before


def test_updates_find_a_new_theme_and_a_rise_and_leave_the_old_rows_alone(
    narrows_cli, fitted, store, tmp_path
):
    before, themes = table(store, "rows"), table(store, "themes")
    shutil.copy(fitted / "2026-01.jsonl", tmp_path)
    write_corpus(tmp_path / "2026-02.jsonl", month(2))
    quiet = narrows_cli("update", store, tmp_path / "2026-02.jsonl").ok().out
    assert "New: none\nGrowing: none\nShrinking: none" in quiet
    strange = {
        "id": "odd",
        "text": "The weather in Paris is lovely, s0w1",
        "date": "2026-03-01",
        "label": "?",
    }
    write_corpus(tmp_path / "2026-03.jsonl", [*month(3, {0: 300, 6: 60}), strange])
    shown = narrows_cli("update", store, tmp_path / "2026-*.jsonl").ok().out
    assert shown.count("Nothing was changed.") == 2
    assert all(f"\n{line}\n" in shown for line in ("New: 1", "Growing: 1", "Shrinking: none"))
    rows = table(store, "rows")
    assert rows[: len(before)][before.columns].equals(before)
    assert table(store, "themes").set_index("theme")["name"][themes["theme"]].tolist() == [
        *themes["name"]
    ]
    assert rows.groupby("label")["theme"].unique().map(list)["s6"] == [6]
    assert (rows["outlier"].iloc[-1], rows["outlier"].mean() < 0.06) == (True, True)
    probe = write_corpus(tmp_path / "probe.jsonl", [{"text": "s6w1 s6w2"}, {"text": "it is"}])
    assert [row["cluster"] for row in narrows_cli("assign", store, probe).rows()] == ["6", "-1"]

    trends = narrows_cli("trends", store, "--time", "date", "--every", "month")
    rising = rows.loc[rows["label"] == "s0", "theme"].iloc[0]
    changes = {(int(r["theme"]), r["period"], r["change"]) for r in trends.rows() if r["change"]}
    assert changes == {(rising, "2026-03", "up"), (6, "2026-03", "up")}
    assert "more than chance: none" in narrows_cli("trends", store, "--by", "channel").ok().err

    kept = snapshot(store)
    reused = [record | {"text": "s1w1 s2w2"} for record in month(2)[:2]]
    clash = write_corpus(tmp_path / "clash.jsonl", month(4)[:9] + reused)
    narrows_cli("update", store, clash).refused("other rows under 2 ids")
    narrows_cli("prune", store, "--leftovers", "--yes").ok()
    assert snapshot(store) == kept
    narrows_cli("verify", store).ok()
    sweep = narrows.open_store(store).sweep
    for record in store.glob("heads/*_1/record.json"):
        record.write_text("lost")
    assert "lost revision 1" in narrows_cli("verify", store).out
    narrows_cli("prune", store, sweep, "--yes").ok()
    assert [path.name for path in store.glob("*/*") if path.name != "zarr.json"] == []


def test_a_workbook_has_sheets_in_which_no_text_is_a_formula(narrows_cli, store, tmp_path):
    texts = FORMULA, "{=1+1}", "<r><t>x</t></r>", "http://x.invalid", "s1w1 " * 9000
    records = [
        {"id": f"={n}", "text": text, "=head": "@x", "date": "2026-02-02"}
        for n, text in enumerate(texts)
    ]
    narrows_cli("update", store, write_corpus(tmp_path / "odd.jsonl", records)).ok()
    assert "Cut 1 text" in narrows_cli("export", store, "-o", tmp_path / "all.xlsx").ok().err
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    assert book.sheetnames == ["rows", "themes", "terms", "trends"]
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n", "b"}
    assert {*texts[:4], "=head", "=0"} < {str(cell.value).strip() for cell in cells}
    narrows_cli("export", store, "-o", tmp_path / "all.xlsx").ok()  # The bytes are the same.


@pytest.mark.parametrize(
    ("what", "ending", "start"),
    [
        ("tree", "svg", b"<?xml"),
        ("terms", "pdf", b"%PDF"),
        ("trends", "png", b"\x89PNG"),
        ("flow", "svg", b"<?xml"),
    ],
)
def test_figures(narrows_cli, store, tmp_path, what, ending, start):
    narrows_cli("edit", store, "rename", 0, FORMULA).ok()
    file, more = (
        tmp_path / f"figure.{ending}",
        ("--theme", 0) if what in ("terms", "trends") else (),
    )
    narrows_cli(
        "plot", store, "--what", what, "-o", file, *more, *("--revision", 0) * (what == "flow")
    ).ok()
    assert file.read_bytes().startswith(start)
    if ending == "svg":
        ElementTree.parse(file)
        assert (FORMULA in file.read_text()) == (what == "tree")


def test_the_estimator_edits_updates_and_saves_its_history(tmp_path):
    texts = [[record["text"] for record in month(number)] for number in (1, 2)]
    model = narrows.Themes(6, settings={"restarts": 2}).fit(texts[0])
    model.rename(0, "mine").merge("mine", 1).update(texts[1]).update(texts[1]).split(2, 2).drop(
        3
    ).undo()
    assert model.rows()["id"].tolist() == [*map(str, range(1200))]
    assert model.trends()["period"].nunique() == 2
    assert model.plot("tree").axes
    model.save(tmp_path / "saved")
    loaded = narrows.Themes.load(tmp_path / "saved")
    assert (loaded.log().equals(model.log()), len(model.log())) == (True, 7)
    assert [*loaded.labels_] == [*model.labels_]
    loaded.rename(0, "theirs")
    with pytest.raises(ValueError, match="other edits"):
        model.rename(0, "ours").save(tmp_path / "saved")


def test_readers_name_the_sweep_and_compare_warns_of_unequal_k(narrows_cli, finished, fitted):
    sweep = narrows.open_store(finished.store).sweep
    assert f"Reading sweep {sweep}" in narrows_cli("export", finished.store).ok().err
    assert "Reading sweep" not in narrows_cli("export", fitted / "out").ok().err
    both = "compare", finished.store, finished.store, "-k", 5, "--new-k"
    assert "by itself forces merges" in narrows_cli(*both, 2).ok().err
    assert "forces" not in narrows_cli(*both, 4).ok().err
    narrows_cli("edit", finished.store, "log").refused("no named themes")

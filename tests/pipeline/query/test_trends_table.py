"""The trends and the rows of a store with two inputs, some rows without a theme and odd values."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from planted import documents

import narrows
from narrows.io.export.tables import ENCODERS
from narrows.io.other_columns import pack_fields, unpack_fields

HALF_EMOJI = "Hi \ud83d"


def write_corpus(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """March has 120 rows. April has 120 more, and 40 with no known word."""
    folder = tmp_path_factory.mktemp("trends")
    texts = [record["text"] for record in documents(240)]
    march = [
        {"text": text, "created_at": "4. März 2025", "Sales Region": "north", HALF_EMOJI: "a"}
        for text in texts[::2]
    ]
    march[0] |= {"id": HALF_EMOJI, "text": f"{texts[0]} {HALF_EMOJI}", "Sales Region": HALF_EMOJI}
    march = [{"id": f"m{number}"} | record for number, record in enumerate(march)]
    april = [
        {"id": f"a{number}", "text": text, "Created At": "04.04.2025", "sales_region": "south"}
        for number, text in enumerate([*texts[1::2], *["!"] * 40])
    ]
    model = narrows.Themes(4, settings={"restarts": 1, "language": "german"})
    model.fit(write_corpus(folder / "march.jsonl", march))
    model.update(write_corpus(folder / "april.jsonl", april))
    model.save(folder / "store")
    return folder / "store"


def test_the_total_is_all_rows_and_those_with_no_theme_have_a_line(store, narrows_cli):
    ran = narrows_cli("trends", store).ok()
    table = pd.read_csv(io.StringIO(ran.out), keep_default_na=False)
    totals = {"2025-03": 120, "2025-04": 160}
    assert table.groupby("period")["count"].sum().to_dict() == totals
    assert table["total"].tolist() == table["period"].map(totals).tolist()
    unassigned = table.loc[table["theme"] == -1, ["name", "count", "share", "change"]]
    assert unassigned.to_numpy().tolist() == [
        ["(no theme)", 0, 0, ""],
        ["(no theme)", 40, 0.25, "up"],
    ]
    assert "Up in 2025-04: rows with no theme, 25.0% against 0.0% before" in ran.err
    assert narrows.Themes.load(store).trends()["count"].tolist() == table["count"].tolist()


def test_without_such_rows_there_is_no_such_line(store, narrows_cli):
    rows = narrows_cli("trends", store, "--revision", 0).rows()
    assert sorted(row["theme"] for row in rows) == ["0", "1", "2", "3"]


def test_columns_that_differ_in_case_or_spacing_are_one(store, narrows_cli):
    rows = narrows_cli("export", store, "--what", "rows").rows()
    assert [*rows[0]][-4:] == ["created_at", "Sales Region", "Hi \\ud83d", "batch"]
    assert (rows[1]["Sales Region"], rows[-1]["Sales Region"]) == ("north", "south")
    by_region = narrows_cli("trends", store, "--by", "salesregion").rows()
    assert sum(int(row["count"]) for row in by_region) == len(rows)


def test_two_columns_of_one_input_stay_apart():
    rows = [{"date": "a"}, {"Date": "b", "date": "c"}, {"DATE ": "d"}]
    columns = unpack_fields(map(pack_fields, rows))
    assert columns == {"date": ["a", "c", "d"], "Date": ["", "b", ""]}


def test_an_input_that_lacks_the_column_is_named(store, narrows_cli):
    ran = narrows_cli("trends", store, "--by", "Hi \\ud83d").ok()
    assert "Left out 160 rows with a blank" in ran.err
    assert "every row of april.jsonl" in ran.err


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_half_an_emoji_is_exported(store, narrows_cli, tmp_path, ending):
    path = tmp_path / f"rows.{ending}"
    narrows_cli("export", store, "--what", "rows", "-o", path).ok()
    if ending == "jsonl":
        first = json.loads(path.read_text().partition("\n")[0])
    else:
        reader = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}[ending]
        first = reader(path).iloc[0]
    assert first["id"] == first["Sales Region"] == first["text"][-9:] == "Hi \\ud83d"


@pytest.mark.parametrize("ending", ENCODERS)
def test_the_name_of_a_file_that_is_not_utf_8_is_exported(ending):
    def encoded(name):
        return b"".join(ENCODERS[ending]({"batch": np.array([name], object)}))

    assert encoded("caf\udce9.csv") == encoded("caf\\udce9.csv")


def test_half_an_emoji_in_trends_and_in_the_report(store, narrows_cli):
    groups = {row["group"] for row in narrows_cli("trends", store, "--by", "Sales Region").rows()}
    assert groups == {"Hi \\ud83d", "north", "south"}
    page = narrows_cli("report", store, "--by", "Sales Region", "-o", "-").ok().out
    assert "Hi \\\\ud83d" in page


def test_the_rows_with_no_theme_are_drawn(store, narrows_cli):
    panels = narrows.Themes.load(store).plot("trends").axes
    titles = [axes.get_title(side) for axes in panels for side in ("left", "center")]
    assert "(no theme)" in titles
    assert '"unassigned": {' in narrows_cli("report", store, "-o", "-").ok().out


def test_a_chart_has_a_line_of_bars_for_each_theme_in_the_order_of_their_peaks(
    narrows_cli, tmp_path
):
    decade_of = {"sea": 2020, "farm": 1990, "law": 2000, "music": 2010}
    records = [
        record | {"year": decade_of[record["label"]] + number % 10}
        for number, record in enumerate(documents())
    ]
    model = narrows.Themes(4, settings={"restarts": 1})
    model.fit(write_corpus(tmp_path / "years.jsonl", records)).save(tmp_path / "out")
    command = "trends", tmp_path / "out", "--time", "year", "--every", "decade", "--chart"
    heading, *lines = narrows_cli(*command).ok().out.splitlines()
    assert heading.split() == ["theme", "1990s", "2020s", "peak", "name"]
    assert [line[7:11] for line in lines] == ["█   ", " █  ", "  █ ", "   █"]
    assert int(lines[0][:5]) == model.labels_[30]
    assert "100% in 1990s" in lines[0]
    narrows_cli(*command, "--by", "label").refused("over time")

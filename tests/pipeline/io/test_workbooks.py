"""Workbooks with merged cells, errors, formulas and several sheets."""

import zipfile

import openpyxl
import pytest
import xlsxwriter
from reading import dense, notes, read, refused

from narrows.io.other_columns import unpack_fields


def workbook(path, rows, merged=(), **other_sheets):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for title, other_rows in other_sheets.items():
        sheet = book.create_sheet(title)
        for row in other_rows:
            sheet.append(row)
    book.save(path)
    return path


def texts_and_fields(path, **options):
    reading = read(path, keep_columns=True, **options)
    return {"text": list(reading.rows["snippet"]), **unpack_fields(reading.rows["fields"])}


def test_a_merged_value_fills_its_range_but_a_title_stays_a_title(tmp_path):
    rows = [
        [None, "Answers of May"],
        [None, "region", "town", "text"],
        [None, "north", "Oban", "red fox"],
        [None, None, "Wick", "grey owl"],
        [None, "abroad", None, "brown hare"],
    ]
    path = workbook(tmp_path / "b.xlsx", rows, merged=["B1:D1", "B3:B4", "B5:C5"])
    assert texts_and_fields(path) == {
        "text": ["red fox", "grey owl", "brown hare"],
        "region": ["north", "north", "abroad"],
        "town": ["Oban", "Wick", "abroad"],
    }


def test_cells_that_are_merged_only_to_be_larger_are_not_repeated(tmp_path):
    rows = [["text", None, "day"], ["red fox", None, "Monday"], [], ["grey owl", None, "Friday"]]
    path = workbook(tmp_path / "b.xlsx", rows, merged=["A1:B1", "A2:B3", "C2:C3", "A4:B4"])
    assert texts_and_fields(path) == {"text": ["red fox", "grey owl"], "day": ["Monday", "Friday"]}


def test_an_error_is_named_and_is_neither_a_text_nor_a_zero(tmp_path):
    rows = [["text", "region"], ["#NAME?", "north"], ["grey owl", "#N/A"]]
    path = workbook(tmp_path / "b.xlsx", rows)
    assert texts_and_fields(path) == {"text": ["", "grey owl"], "region": ["north", "#N/A"]}
    assert "2 error cells, such as #NAME? in A2, #N/A in B3" in notes(read(path))
    workbook(path, [["id", "a", "b", "c"], ["x", 1, 2, 0], ["y", 3, "#DIV/0!", 1]])
    with refused("line 3, column 'b': '#DIV/0!' is not a number"):
        read(path)


def test_a_formula_with_no_saved_value_is_named(tmp_path):
    rows = [["text", "region"], ["red fox", "north"], ["grey owl", "=B2"]]
    path = workbook(tmp_path / "b.xlsx", rows)
    assert texts_and_fields(path)["region"] == ["north", "(formula with no saved value)"]
    assert "1 formula with no saved value, such as B3" in notes(read(path))
    for options in {"text_column": "region"}, {"label_column": "region"}:
        with refused("line 3 has a formula with no saved value. Open the workbook"):
            read(path, **options)


@pytest.mark.parametrize("saved", [None, 4])
def test_the_zero_that_xlsxwriter_saves_for_a_formula_is_no_value(tmp_path, saved):
    path = tmp_path / "b.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["id", "a", "b", "c"], ["x", 2, 1], ["y", 0, 1]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("D2", "=2*B2", None, saved or 0)
        sheet.write_formula("D3", "=2*B3")
    if saved:
        assert dense(read(path)).tolist() == [[2, 1, 4], [0, 1, 0]]
    else:
        with refused("column 'c': '.formula with no saved value"):
            read(path)


def test_open_document(tmp_path):
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    error = 'table:formula="of:=1/0" office:string-value="" calcext:value-type="error"'
    rows = [
        cell("region") + cell("text"),
        cell("north", 'table:number-rows-spanned="2"') + cell("red fox"),
        "<table:covered-table-cell/>" + cell("grey owl"),
        cell("#DIV/0!", error) + cell("hare"),
        '<table:table-cell table:formula="of:=[.A2]"/>' + cell("stoat"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text", "calcext")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "b.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    regions = texts_and_fields(tmp_path / "b.ods")["region"]
    assert regions == ["north", "north", "#DIV/0!", "(formula with no saved value)"]


def test_a_sheet_is_chosen_only_if_no_other_can_be_meant(tmp_path):
    may = [["text"], ["red fox"]]
    path = workbook(tmp_path / "b.xlsx", may, June=[["text"], ["grey owl"]])
    with refused("2 sheets with data: 'Sheet', 'June'.*--sheet Sheet"):
        read(path)
    assert read(path, sheet="June").columns == ["grey", "owl"]
    workbook(path, [["About this survey"], ["It ran in May"]], Answers=may)
    assert read(path).columns == ["fox", "red"]
    workbook(path, [["Comment"], ["grey owl"]], Codes=[["code", "meaning"], [1, "yes"]])
    assert read(path, find_columns=True).columns == ["grey", "owl"]
    workbook(path, [["Q1"], ["grey owl"]], Codes=[["Description"], ["first question"]])
    with refused("2 sheets"):
        read(path, find_columns=True)

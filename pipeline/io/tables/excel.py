"""The reader of workbooks: Excel's .xlsx, .xlsm, .xlsb and .xls, and OpenDocument's .ods."""

import re
import zipfile
from collections.abc import Iterable
from datetime import date, time
from itertools import islice, product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from narrows.errors import InputError, suggest
from narrows.io.locate.files import read_errors, seekable
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser
from narrows.io.tables.records import (
    HEAD_LINES,
    Record,
    filled_width,
    has_name,
    header_index,
    table_of,
)
from narrows.io.tables.sheet_marks import Cell, Range, SheetMarks, cell_name, sheet_marks
from narrows.io.tables.table import SAVE_AGAIN, UNSAVED_FORMULA, ErrorCell, Table, same_name
from narrows.io.usual_columns import is_text_name
from narrows.wording import counted, size

ENDINGS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
# A sheet is read whole, as a rectangle that holds every filled cell.
MAX_CELLS = 100_000_000
MAX_UNPACKED = 2 * 10**9  # bytes
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def _check_size(plain: Path, path: Path) -> None:
    """Refuse a zipped workbook that declares more than the limits, before any sheet is read."""
    if not zipfile.is_zipfile(plain):
        return
    with zipfile.ZipFile(plain) as zipped:
        if sum(member.file_size for member in zipped.infolist()) > MAX_UNPACKED:
            raise InputError(f"{path} unpacks past the limit of {size(MAX_UNPACKED)}. Save as CSV.")
        for name in zipped.namelist():
            with zipped.open(name) as member:
                last = _LAST_CELL.search(member.read(4096))
            columns = sum((c - 64) * 26**i for i, c in enumerate(last[1][::-1])) if last else 0
            if last and columns * int(last[2]) > MAX_CELLS:
                raise InputError(
                    f"A sheet of {path} reaches to the cell {(last[1] + last[2]).decode()}, past "
                    f"the limit of {MAX_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _as_written(cell: object) -> str:
    """Return a cell as it would be in CSV. A workbook stores a whole number as a float."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _header(records: Iterable[Record], options: ReadOptions, expected_name: str) -> Record:
    """Return the record that `table_of` will take for the header. Its line is 0 if none is."""
    first_line = options.header_line or 0
    filled = (record for record in records if record[0] >= first_line and filled_width(record[1]))
    head = [*islice(filled, HEAD_LINES)]
    if not head or options.header_line == 0:
        return 0, []
    return head[0 if options.header_line else header_index(head, expected_name)]


def _column_names(sheet: Any, options: ReadOptions, expected_name: str) -> list[str]:
    rows = sheet.to_python(skip_empty_area=True, nrows=HEAD_LINES + (options.header_line or 0))
    records = enumerate(([*map(_as_written, row)] for row in rows), sheet.start[0] + 1)
    return _header(records, options, expected_name)[1]


def _only_fitting_sheet(sheets: list[Any], options: ReadOptions, expected_name: str) -> Any:
    """Return the one sheet that has the expected column, or None if several or none may have it."""
    headers = [_column_names(sheet, options, expected_name) for sheet in sheets]
    exact = [number for number, names in enumerate(headers) if has_name(names, expected_name)]
    usual = []
    if options.find_columns and options.text_column == "text":
        usual = [number for number, names in enumerate(headers) if any(map(is_text_name, names))]
    if len(exact) == 1 and min([*exact, *usual]) == exact[0]:
        return sheets[exact[0]]
    # A code book has a column such as Description too, but it does not come first.
    return sheets[0] if not exact and usual == [0] else None


def _chosen_sheet(
    book: Any, path: Path, options: ReadOptions, expected_name: str, notes: list[str]
) -> Any:
    """Return the sheet with a name or a number from 1, or else the only one that can be meant."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    wanted = options.sheet
    if wanted:
        found = [name for name in names if same_name(name, wanted)]
        found += [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not found:
            raise InputError(f"{path} has no sheet {wanted!r}. {suggest(wanted, names)}")
        return book.get_sheet_by_name(found[0])
    visible = (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
    filled = [sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height]
    if not filled:
        raise InputError(f"{path} has no visible sheet with data. Name a hidden one with `sheet`.")
    if len(filled) == 1:
        return filled[0]
    chosen = _only_fitting_sheet(filled, options, expected_name)
    if chosen is None:
        listed = ", ".join(repr(sheet.name) for sheet in filled[:10])
        raise InputError(
            f"{path} has {len(filled)} sheets with data: {listed}. Choose one, as in "
            f"`sheet={filled[0].name!r}`, or save it as a file of its own."
        )
    others = [repr(sheet.name) for sheet in filled if sheet is not chosen]
    notes.append(
        f"Read the sheet {chosen.name!r} of {path.name}, and left out "
        f"{counted(len(others), 'other')}: {', '.join(others[:10])}. Choose with `sheet`."
    )
    return chosen


class _Grid:
    """The rectangle that holds a sheet's values and marked cells, as strings."""

    def __init__(self, sheet: Any, marks: SheetMarks, path: Path) -> None:
        marked: dict[Cell, str] = {cell: ErrorCell(code) for cell, code in marks.errors.items()}
        marked |= dict.fromkeys(marks.unsaved, UNSAVED_FORMULA)
        corners = [sheet.start, sheet.end, *marked]
        self._top = min(row for row, _ in corners)
        self._left = min(column for _, column in corners)
        height = max(row for row, _ in corners) + 1 - self._top
        self._width = max(column for _, column in corners) + 1 - self._left
        if height * self._width > MAX_CELLS:
            raise InputError(
                f"A sheet of {path} is past the limit of {MAX_CELLS:,} cells. Delete stray cells."
            )
        self._rows = [[""] * self._width for _ in range(height)]
        start = sheet.start[1] - self._left
        for row, values in enumerate(sheet.to_python(skip_empty_area=True), sheet.start[0]):
            self._rows[row - self._top][start : start + len(values)] = map(_as_written, values)
        for (row, column), mark in marked.items():
            self._rows[row - self._top][column - self._left] = mark

    def records(self) -> Iterable[Record]:
        return enumerate(self._rows, self._top + 1)

    def fill(self, merged: list[Range], header: Record) -> None:
        """Give each merged value to all of its range, in the table below the header.

        A row with nothing of its own, or a column with no name, only makes its neighbour larger.
        """
        header_line, names = header
        is_filled = [any(row) for row in self._rows]
        is_named = [bool(name.strip()) for name in names] or [True] * self._width
        for (top, left), (bottom, right) in merged:
            rows = range(top - self._top, min(bottom + 1 - self._top, len(self._rows)))
            columns = range(left - self._left, min(right + 1 - self._left, self._width))
            if top < header_line or not (rows and columns) or min(rows[0], columns[0]) < 0:
                continue
            value = self._rows[rows[0]][columns[0]]
            for row, column in product(rows, columns):
                if is_filled[row] and (is_named[column] or column == columns[0]):
                    self._rows[row][column] = value


def _mark_notes(marks: SheetMarks, path: Path) -> list[str]:
    notes = []
    if marks.errors:
        first = islice(marks.errors.items(), 3)
        examples = ", ".join(f"{code} in {cell_name(cell)}" for cell, code in first)
        notes.append(
            f"{path.name} has {counted(len(marks.errors), 'error cell')}, such as {examples}. "
            "As a text or a label, such a cell is blank."
        )
    if marks.unsaved:
        examples = ", ".join(map(cell_name, marks.unsaved[:3]))
        formulas = counted(len(marks.unsaved), "formula")
        notes.append(
            f"{path.name} has {formulas} with no saved value, such as {examples}. {SAVE_AGAIN}"
        )
    return notes


def open_excel(path: Path, options: ReadOptions, expected_name: str) -> Table:
    """Open one sheet of a workbook. A formula gives the value that was last saved for it."""
    from python_calamine import CalamineError, CalamineWorkbook

    notes: list[str] = []
    errors = read_errors(path, CalamineError, zipfile.BadZipFile, ParseError, KeyError, ValueError)
    with errors, seekable(path) as plain, plain.open("rb") as stream:
        _check_size(plain, path)
        book = CalamineWorkbook.from_filelike(stream)
        sheet = _chosen_sheet(book, path, options, expected_name, notes)
        marks = sheet_marks(plain, sheet.name)
    records: Iterable[Record] = ()
    if sheet.height:
        grid = _Grid(sheet, marks, path)
        header = _header(grid.records(), options, expected_name)
        merged = marks.merged if marks.is_open_document else sheet.merged_cell_ranges
        grid.fill(merged or [], header)
        records = grid.records()
    notes += _mark_notes(marks, path)
    numbers = NumberParser(options.decimal, presume_point=True)
    return table_of(path, iter(records), options, expected_name, numbers, notes)

"""The reader of workbooks: Excel's .xlsx, .xlsm, .xlsb and .xls, and OpenDocument's .ods."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path
from typing import Any

from narrows.errors import InputError, suggest
from narrows.io.locate.files import read_errors, seekable
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser
from narrows.io.tables.records import Record, table_of
from narrows.io.tables.table import Table, same_name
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


def _chosen_sheet(book: Any, path: Path, wanted: str | None, notes: list[str]) -> Any:
    """Return the sheet with a name or a number from 1, or else the first visible one with data."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted:
        found = [name for name in names if same_name(name, wanted)]
        found += [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not found:
            raise InputError(f"{path} has no sheet {wanted!r}. {suggest(wanted, names)}")
        return book.get_sheet_by_name(found[0])
    visible = (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
    filled = (sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height)
    if (first := next(filled, None)) is None:
        raise InputError(f"{path} has no visible sheet with data. Name a hidden one with `sheet`.")
    if others := [repr(sheet.name) for sheet in filled]:
        notes.append(
            f"Warning: read the sheet {first.name!r} of {path.name}, and left out "
            f"{counted(len(others), 'other')}: {', '.join(others[:10])}. Choose with `sheet`."
        )
    return first


def _as_written(cell: object) -> str:
    """Return a cell as it would be in CSV. A workbook stores a whole number as a float."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _records(sheet: Any) -> Iterator[Record]:
    """Yield each row with its number in the sheet, from the first column that has data."""
    for number, row in enumerate(sheet.to_python(skip_empty_area=True), sheet.start[0] + 1):
        yield number, [*map(_as_written, row)]


def open_excel(path: Path, options: ReadOptions, expected_name: str) -> Table:
    """Open one sheet of a workbook. A formula gives the value that was last saved for it."""
    from python_calamine import CalamineError, CalamineWorkbook

    notes: list[str] = []
    errors = read_errors(path, CalamineError, zipfile.BadZipFile)
    with errors, seekable(path) as plain, plain.open("rb") as stream:
        _check_size(plain, path)
        sheet = _chosen_sheet(CalamineWorkbook.from_filelike(stream), path, options.sheet, notes)
    numbers = NumberParser(options.decimal, presume_point=True)
    records = _records(sheet) if sheet.height else iter(())
    return table_of(path, records, options, expected_name, numbers, notes)

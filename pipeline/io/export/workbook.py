"""Encoding tables as the sheets of an .xlsx workbook, in which text never becomes a formula."""

import io
import logging
import math
from collections.abc import Mapping
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING, Any

from narrows.errors import InputError
from narrows.io.locate.files import encodable
from narrows.wording import counted

if TYPE_CHECKING:
    from narrows.model.summary import Table

log = logging.getLogger(__name__)

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own limits
_SHARES = {
    "share",
    "low",
    "high",
    "baseline",
    "support",
    "distinctness",
    "share_inside",
    "share_outside",
}


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> bool:
    """Write a value by its type, and return whether it had to be cut short."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float):
        if math.isfinite(value):
            sheet.write_number(row, column, value)
    elif value:
        text = encodable(str(value))[:MAX_CHARACTERS]
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes it for its XML.
            text = text[: MAX_CHARACTERS - 1] + " "
        sheet.write_string(row, column, text)
        return len(str(value)) > MAX_CHARACTERS
    return False


def workbook(tables: Mapping[str, "Table"]) -> bytes:
    from xlsxwriter import Workbook

    from narrows.model.summary import joined

    sheets = {title: joined(table, most=MAX_ROWS) for title, table in tables.items()}
    for title, columns in sheets.items():
        if len(next(iter(columns.values()))) >= MAX_ROWS or len(columns) > MAX_COLUMNS:
            raise InputError(
                f"The table {title} is past Excel's limit of {MAX_ROWS - 1:,} rows and "
                f"{MAX_COLUMNS:,} columns. Write it as .csv or .parquet."
            )
    cut = 0
    stream = io.BytesIO()
    with Workbook(stream, {"constant_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # Equal tables give equal bytes.
        bold = book.add_format({"bold": True})
        percent = book.add_format({"num_format": "0.0%"})
        for title, columns in sheets.items():
            sheet = book.add_worksheet(title)
            lists = [values.tolist() for values in columns.values()]
            sheet.set_row(0, None, bold)
            for j, (name, values) in enumerate(zip(columns, lists, strict=True)):
                if name in _SHARES and columns[name].dtype.kind == "f":
                    sheet.set_column(j, j, len(name) + 4, percent)
                else:
                    longest = max(len(encodable(str(value))) for value in (name, *values[:200]))
                    sheet.set_column(j, j, min(60, longest + 3))
            for i, row in enumerate(chain([columns], zip(*lists, strict=True))):
                cut += sum(_write_cell(sheet, i, j, value) for j, value in enumerate(row))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(lists[0]), len(lists) - 1)
    if cut:
        log.warning(
            "Cut %s at Excel's limit of %d characters.", counted(cut, "text"), MAX_CHARACTERS
        )
    return stream.getvalue()

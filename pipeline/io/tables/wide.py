"""The wide layout, in which a table has a line for each row and a field for each column."""

import re
from array import array
from itertools import pairwise

import numpy as np

from narrows.errors import InputError
from narrows.io.annotations import Annotations
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import is_number
from narrows.io.tables.table import USUAL_NAMES, Table
from narrows.kernels.arrays import Floats
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import SQUARE
from narrows.model.dataset import InputData
from narrows.wording import counted

_TOTALS = ("total", "totals", "grand total", "sum", "all")


class _Margins:
    """Running sums that show whether the last line or column totals the others.

    A pivot table often has such margins, and they must not be clustered.
    """

    def __init__(self, width: int) -> None:
        self._sums = np.zeros(width)
        self._last = np.zeros(width)
        self._lines = 0
        self.last_column = width > 2

    def add(self, values: Floats) -> None:
        self._sums, self._last = self._sums + values.sum(axis=0), values[-1]
        self._lines += len(values)
        self.last_column &= np.allclose(values[:, :-1].sum(axis=1), values[:, -1])

    @property
    def last_line(self) -> bool:
        return self._lines > 2 and np.allclose(self._sums, 2 * self._last)


def _fields(table: Table, options: ReadOptions) -> tuple[dict[str, int], list[int]]:
    """Return the positions of the id, label and group by name, and those of the data columns."""
    fields = table.annotation_fields(options)
    header = table.header
    line = table.first_line()
    # A column to leave out may be in only one of two views, or of the old and the new rows.
    ignored = {j for name in options.ignore_columns if (j := table.find(name)) is not None}
    for j in sorted(ignored - {*fields.values()}):
        table.notes.append(f"Left out the column {header[j]!r}.")
    absent = [name for name in options.ignore_columns if table.find(name) is None]
    table.notes += [f"There is no column {name!r} to leave out." for name in absent]
    taken = {*fields.values(), *ignored}
    is_id_decided = 0 in taken or "id" in fields or options.id_column
    is_data = (is_number(line[0]) or line[0] == "") and not re.match(r"0[0-9]", str(line[0]))
    if not is_id_decided and (header[0].lower() in {"", *USUAL_NAMES["id"]} or not is_data):
        fields["id"] = 0
        taken.add(0)
    data = [j for j in range(len(header)) if j not in taken]
    names = [header[j] for j in data]
    if options.header_line is None and names and all(map(is_number, names)):
        rising = all((len(a), a) < (len(b), b) for a, b in pairwise(names))
        if not rising or (len(fields) == 0 and table.path.suffix != ".parquet"):
            raise InputError(
                f"The first line of {table.path} holds numbers. Give `header_line=0` if it is a "
                "row, or the number of its line if those are the columns' names."
            )
    return fields, data


def _remedy(table: Table, data: list[int]) -> str:
    """Return the advice to give if a data cell turns out not to be a number."""
    line = table.first_line()
    if any(is_number(line[j]) for j in data):
        return (
            "If that column holds no data, name it with `text_column`, `id_column`, "
            "`label_column` or `ignore_columns`."
        )
    names = ", ".join(map(repr, table.header[:20]))
    return f"If the table holds texts, give `text_column` one of: {names}."


def read_wide(table: Table, options: ReadOptions) -> InputData:
    """Read a table in the wide layout. A blank cell counts as 0, but is refused in vectors."""
    fields, data = _fields(table, options)
    buffer = CooBuffer(options.kind == "distances")
    rows = Annotations()
    margins = _Margins(len(data))
    first_column, blanks = array("d"), 0
    remedy = _remedy(table, data)
    for batch in table.batches if data else ():
        values = table.read_numbers(batch, data, remedy)
        if (is_blank := np.isnan(values)).any() and options.kind == "vectors":
            row, j = np.argwhere(is_blank)[0]
            raise InputError(
                f"{batch.place(row)} has no value for {table.header[data[j]]!r}. Fill it in, or "
                "leave out the line, or the column (`ignore_columns`)."
            )
        blanks += int(is_blank.sum())
        values[is_blank] = 0
        buffer.add_rows(values)
        margins.add(values)
        first_column.extend(values[:, 0])
        annotations = {name: batch.texts(j) for name, j in fields.items()}
        for row, line in enumerate(batch.lines):
            rows.add(
                batch.path, line, {name: cells[row].strip() for name, cells in annotations.items()}
            )
    has_ids = "id" in fields or options.id_column
    if data[:1] == [0] and not has_ids and options.header_line != 0:
        _refuse_numbered_rows(table, np.array(first_column), options)
    names = None if options.header_line == 0 else [table.header[j] for j in data]
    reading = InputData(buffer.entries(len(rows), len(data)), rows=rows.finished(), columns=names)
    reading.notes += table.notes
    if blanks:
        reading.notes.append(f"Read {counted(blanks, 'blank cell')} as 0.")
    _drop_margins(reading, margins)
    return reading


def _refuse_numbered_rows(table: Table, first_column: Floats, options: ReadOptions) -> None:
    """Raise an error if the first column holds distinct integers, which may well be ids."""
    is_square = options.kind in SQUARE and len(first_column) == len(table.header)
    if (
        not is_square
        and len(np.unique(first_column)) == len(first_column)
        and (first_column % 1 == 0).all()
    ):
        raise InputError(
            f"The first column of {table.path} holds a different whole number in each line. Give "
            f"`id_column={table.header[0]!r}` if those are ids, or else `id_column='none'`."
        )


def _drop_margins(reading: InputData, margins: _Margins) -> None:
    """Drop the last row or column if it is named like a total and is the sum of the others."""
    height, width = reading.values.shape
    ids, names = reading.rows.get("id"), reading.columns
    if ids and ids[height - 1].lower() in _TOTALS and margins.last_line:
        reading.notes.append(f"Left out the line {ids[height - 1]!r}, the sum of the others.")
        reading.values = reading.values.with_rows(np.append(np.arange(height - 1), -1), height - 1)
        reading.rows = {name: list(column)[:-1] for name, column in reading.rows.items()}
    if names and names[-1].lower() in _TOTALS and margins.last_column:
        reading.notes.append(f"Left out the column {names.pop()!r}, the sum of the others.")
        reading.values = reading.values.with_columns(np.append(np.arange(width - 1), -1), width - 1)

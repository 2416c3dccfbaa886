"""The wide layout, in which a table has a line for each row and a field for each column."""

import re
from array import array
from functools import partial
from itertools import pairwise

import numpy as np

from narrows.errors import InputError
from narrows.io.annotations import Annotations, put_annotations
from narrows.io.id_columns import NO_COLUMNS, CountedIds
from narrows.io.locate.files import ending
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import is_number
from narrows.io.tables.table import USUAL_NAMES, Table
from narrows.kernels.arrays import Floats
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import SQUARE
from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.scratch.staging import run_here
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
    unwanted = [name for name in options.ignore_columns if name != NO_COLUMNS]
    ignored = {j for j in map(table.find, unwanted) if j is not None}
    for j in sorted(ignored - {*fields.values()}):
        table.notes.append(f"Left out the column {header[j]!r}.")
    absent = [name for name in unwanted if table.find(name) is None]
    table.notes += [f"There is no column {name!r} to leave out." for name in absent]
    taken = {*fields.values(), *ignored}
    is_data = (is_number(line[0]) or line[0] == "") and not re.match(r"0[0-9]", str(line[0]))
    has_names = 0 not in taken and (not header[0] or not is_data)
    if "id" not in fields and not options.id_column:
        is_usual = 0 not in taken and header[0].lower() in USUAL_NAMES["id"]
        if (has_names or is_usual) and not table.index_fields:
            fields["id"] = 0
            taken.add(0)
    elif has_names or (table.index_fields and 0 not in taken):
        table.notes.append(f"Left out the rows' names in the first column, such as {line[0]!r}.")
        taken.add(0)
    data = [j for j in range(table.index_fields, len(header)) if j not in taken]
    if not data:
        raise InputError(
            f"{table.path} has no column {options.text_column!r}, and none of numbers; it has "
            f"{', '.join(map(repr, header[:20]))}. {table.text_advice()}"
        )
    names = [header[j] for j in data]
    if options.header_line is None and names and all(map(is_number, names)):
        rising = all((len(a), a) < (len(b), b) for a, b in pairwise(names))
        if not rising or (len(fields) == 0 and ending(table.path) not in (".parquet", ".pq")):
            raise InputError(
                f"The first line of {table.path} holds numbers. Give `header_line=0` if it is a "
                "row, or the number of its line if those are the columns' names."
            )
    return fields, data


def _remedy(table: Table, data: list[int]) -> str:
    """Return the advice to give if a data cell turns out not to be a number."""
    line = table.first_line()
    names = ", ".join(repr(name[:40]) for name in table.header[:10])
    texts = f"The table has no column 'text', but {names}. {table.text_advice()}"
    if any(is_number(line[j]) for j in data):
        return (
            f"{texts} If it holds numbers, name that column with `id_column`, `label_column` or "
            "`ignore_columns`."
        )
    return f"{texts} If that line is a further header, give `skip_rows=1`."


def read_wide(table: Table, options: ReadOptions) -> InputData:
    """Read a table in the wide layout. A blank cell counts as 0, but is refused in vectors."""
    fields, data = _fields(table, options)
    buffer = CooBuffer(options.kind == "distances")
    rows = Annotations()
    scratch = ScratchFile()
    margins = _Margins(len(data))
    first_column, blanks = array("d"), 0
    remedy = _remedy(table, data)
    counted_ids = CountedIds([table.header[j] for j in data])
    takes_keys, has_keys = "id" not in fields and not options.id_column, False
    for batch in table.batches:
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
        counted_ids.add(values)
        keys = batch.keys if takes_keys else None
        has_keys = has_keys or bool(keys)
        own = {name: [*map(str.strip, cells)] for name, cells in annotations.items()}
        lines = np.asarray(batch.lines, np.int64)
        files = [(batch.path, len(lines))]
        rows.add(run_here(partial(put_annotations, files, lines, own, keys or None), scratch))
    has_ids = has_keys or not takes_keys
    if data[:1] == [0] and not has_ids and options.header_line != 0:
        _refuse_numbered_rows(table, np.array(first_column), options)
    names = None if options.header_line == 0 else [table.header[j] for j in data]
    reading = InputData(buffer.entries(len(rows), len(data)), columns=names)
    reading.rows = rows.finished(table.notes, unique=not options.transpose)
    reading.notes += table.notes
    if options.kind not in SQUARE and NO_COLUMNS not in options.ignore_columns:
        counted_ids.check()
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

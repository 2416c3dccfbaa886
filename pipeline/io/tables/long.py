"""The long layout, in which each line is a (row, column, count). Repeated pairs add up."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import natural_key, to_nfc
from narrows.io.locate.spans import QUICK_BYTES, count_spans, spans
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import is_number
from narrows.io.tables.plain_long import PlainLines
from narrows.io.tables.table import USUAL_NAMES, Batch, Table, check_same_header
from narrows.kernels.arrays import Labels
from narrows.matrix.coo import CooBuffer, CooPart, CooStream, entries_of
from narrows.matrix.kinds import SQUARE
from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.scratch.staging import Job, Staging
from narrows.matrix.scratch.strings import unpack_strings
from narrows.model.dataset import InputData
from narrows.wording import counted


class _NameIndex:
    """A numbering of the names in one field, in the order of their first appearance.

    Names that differ only in surrounding spaces or in Unicode form get the same number.
    """

    def __init__(self, field: int) -> None:
        self.field, self.names = field, list[str]()
        self._number: dict[str, int] = {}

    def numbers(self, cells: list[str]) -> Labels:
        """Return the number of each name, adding those that are new."""
        number = self._number
        for cell in filterfalse(number.__contains__, cells):
            number[cell] = number.setdefault(to_nfc(cell.strip()), len(self.names))
            if number[cell] == len(self.names):
                self.names.append(cell.strip())
        return np.fromiter(map(number.__getitem__, cells), np.int32, len(cells))

    def encode(self, batch: Batch) -> Labels:
        """Return the number of the name in each line."""
        numbers = self.numbers(batch.texts(self.field))
        if (blank := self._number.get("")) is not None:
            place = batch.place(int((numbers == blank).argmax()))
            raise InputError(f"{place} lacks a row's or column's name.")
        return numbers


class _Lines(NamedTuple):
    """What the lines of a long table hold."""

    rows: _NameIndex
    columns: _NameIndex
    parts: Sequence[CooPart]
    by_row: dict[str, dict[int, str]]  # each annotation of the rows that have it


def _fields(table: Table, options: ReadOptions) -> tuple[dict[str, int], dict[str, int]]:
    """Return the positions of the id, feature and count, and those of the label and group.

    A role goes to the field that a setting names, else to one with a usual name, else to the next
    free one.
    """
    annotations = table.annotation_fields(options)
    named = {"feature": options.feature_column, "count": options.count_column}
    roles = {role: table.require(name, f"`{role}_column`") for role, name in named.items() if name}
    if "id" in annotations:
        roles["id"] = annotations.pop("id")
    for role in USUAL_NAMES.keys() - roles.keys():
        if (field := table.usual(role)) is not None and field not in roles.values():
            roles[role] = field
    free = [j for j in range(len(table.header)) if j not in (roles | annotations).values()]
    open_roles = [role for role in ("id", "feature", "count") if role not in roles]
    if (open_roles and len(free) > len(open_roles)) or len(roles) + len(free) < 2:
        raise InputError(
            f"{table.path} has {len(table.header)} columns. Say which are the row, the column and "
            "the count with `id_column`, `feature_column` and `count_column`."
        )
    roles |= dict(zip(open_roles, free, strict=False))
    if lacking := {"id", "feature"} - roles.keys():
        axis = "rows" if "id" in lacking else "columns"
        raise InputError(
            f"{table.path} has no column that names the {axis}: "
            f"it has {', '.join(map(repr, table.header))}. A long table has a line for each (row, "
            "column, count). If each line is a whole row, give `layout='wide'`."
        )
    if unused := [repr(table.header[j]) for j in free[len(open_roles) :]]:
        table.notes.append(f"Left out {counted(len(unused), 'column')}: {', '.join(unused[:10])}.")
    if options.header_line is None and is_number(table.header[roles.get("count", roles["id"])]):
        raise InputError(f"{table.path} starts with data, not a header. Give `header_line=0`.")
    return roles, annotations


def _read_lines(table: Table, roles: dict[str, int], fields: dict[str, int], remedy: str) -> _Lines:
    rows, columns, buffer = _NameIndex(roles["id"]), _NameIndex(roles["feature"]), CooBuffer()
    by_row: dict[str, dict[int, str]] = {name: {} for name in fields}
    for batch in table.batches:
        counts = np.ones(len(batch.lines))
        if "count" in roles:
            counts = table.read_numbers(batch, [roles["count"]], remedy)[:, 0]
        if (blank := np.isnan(counts)).any():
            raise InputError(f"{batch.place(int(blank.argmax()))} has no count. Give one, or 0.")
        numbers = rows.encode(batch)
        buffer.add(numbers, columns.encode(batch), counts)
        for name, field in fields.items():
            for i, (row, cell) in enumerate(zip(numbers.tolist(), batch.texts(field), strict=True)):
                value = to_nfc(cell.strip())
                if value and by_row[name].setdefault(row, value) != value:
                    raise InputError(f"{batch.place(i)} gives {rows.names[row]!r} a second {name}.")
    return _Lines(rows, columns, buffer.entries(0, 0).parts, by_row)


def _read_plain_lines(
    first: Table, tables: Iterator[Table], roles: dict[str, int], options: ReadOptions,
    staging: Staging,
) -> _Lines | None:  # fmt: skip
    """Do as `_read_lines` does, by a job for each span, or return None if a line is not plain."""

    def jobs() -> Iterator[Job]:
        for table in tables:
            check_same_header(first, table)
            first.notes += table.notes
            if batch := table.first_batch():
                delimiter, path = table.delimiter or "", table.path
                has_point = options.decimal in ("point", "auto" if delimiter != ";" else None)
                form = PlainLines(delimiter, len(table.header), roles, has_point)
                body = spans(path, options.encoding, staging.reader(path), batch.lines[0])
                yield from (partial(form.parse, span) for span in body)

    indices, scratch, parts = [_NameIndex(roles[r]) for r in ("id", "feature")], ScratchFile(), []
    for output in staging.run("Reading", jobs(), count_spans([first.path])):
        if output.facts is None:
            return None
        rows, columns = (
            scratch.keep([index.numbers(unpack_strings(*output.groups[group]()))])
            for index, group in zip(indices, output.facts["names"], strict=True)
        )
        parts.append(
            entries_of(output, output.facts["entries"]).with_rows(rows).with_columns(columns)
        )
    return _Lines(indices[0], indices[1], parts, {})


def read_long(
    table: Table, options: ReadOptions, reopen: Callable[[], Iterator[Table]], staging: Staging
) -> InputData:
    """Read a table in the long layout. `reopen` opens each of its files again.

    Rows are in the order of their first appearance, and columns in the natural order of their
    names. For a square kind of matrix, the columns are the same as the rows.
    """
    (roles, fields), remedy, found = _fields(table, options), table.text_advice(), None
    has_other_quotes = options.quotes is False or options.quote_char or options.escape_char
    is_large = table.delimiter and table.path.stat().st_size >= QUICK_BYTES
    if is_large and not (fields or has_other_quotes):
        found = _read_plain_lines(table, reopen(), roles, options, staging)
    rows, columns, pieces, by_row = found or _read_lines(table, roles, fields, remedy)
    lines = sum(piece.size for piece in pieces)
    if (options.layout, options.kind) == ("auto", "counts") and lines == len(rows.names) > 2:
        raise InputError(
            f"{table.path} has one line for each id, unlike a table of (row, column, count). "
            f"{remedy} If it is such a table, give `layout='long'`."
        )
    names = [*map(to_nfc, columns.names)]
    entries = CooStream((len(rows.names), len(names)), pieces)
    if options.kind in SQUARE:  # Rows and columns share one set of names.
        number = {to_nfc(name): i for i, name in enumerate(rows.names)}
        places = np.array([number.setdefault(name, len(number)) for name in names], int)
        rows.names += list(number)[len(rows.names) :]
        names, entries = rows.names, CooStream((len(number), len(names)), pieces)
    else:
        order = sorted(range(len(names)), key=lambda j: (natural_key(names[j]), names[j]))
        names, places = [names[j] for j in order], np.argsort(order)
    annotations = {n: [v.get(i, "") for i in range(len(rows.names))] for n, v in by_row.items()}
    read_as = {"id": "row", "feature": "column", "count": "count"}
    parts = [f"{table.header[roles[r]]!r} as the {read_as[r]}" for r in read_as if r in roles]
    notes = [*table.notes, f"Took {', '.join(parts)}."]
    if options.layout == "auto" and sum(name.count(" ") for name in names) > 3 * len(names):
        raise InputError(
            f"As a table of (row, column, count), {table.path} would have whole sentences for "
            f"columns. {remedy} If it is such a table, give `layout='long'`."
        )
    entries = entries.with_columns(places, len(names))
    return InputData(entries, rows={"id": rows.names, **annotations}, columns=names, notes=notes)

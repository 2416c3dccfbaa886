"""The long layout, in which each line is a (row, column, count). Repeated pairs add up."""

from itertools import filterfalse

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import natural_key, to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import is_number
from narrows.io.tables.table import USUAL_NAMES, Batch, Table
from narrows.kernels.arrays import Ints
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import SQUARE
from narrows.model.dataset import InputData
from narrows.wording import counted


class _NameIndex:
    """A numbering of the names in one field, in the order of their first appearance.

    Names that differ only in surrounding spaces or in Unicode form get the same number.
    """

    def __init__(self, field: int) -> None:
        self.field, self.names = field, list[str]()
        self._number: dict[str, int] = {}

    def encode(self, batch: Batch) -> Ints:
        """Return the number of the name in each line, adding the names that are new."""
        cells, number = batch.texts(self.field), self._number
        for cell in filterfalse(number.__contains__, cells):
            if not (name := cell.strip()):
                place = batch.place(cells.index(cell))
                raise InputError(f"{place} lacks a row's or column's name.")
            number[cell] = number.setdefault(to_nfc(name), len(self.names))
            if number[cell] == len(self.names):
                self.names.append(name)
        return np.fromiter(map(number.__getitem__, cells), int, len(cells))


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


def read_long(table: Table, options: ReadOptions) -> InputData:
    """Read a table in the long layout.

    Rows are in the order of their first appearance, and columns in the natural order of their
    names. For a square kind of matrix, the columns are the same as the rows.
    """
    roles, fields = _fields(table, options)
    rows, columns = _NameIndex(roles["id"]), _NameIndex(roles["feature"])
    buffer, remedy = CooBuffer(), table.text_advice()
    by_row: dict[str, dict[int, str]] = {name: {} for name in fields}
    lines = 0
    for batch in table.batches:
        lines += len(batch.lines)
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
    if (options.layout, options.kind) == ("auto", "counts") and lines == len(rows.names) > 2:
        raise InputError(
            f"{table.path} has one line for each id, unlike a table of (row, column, count). "
            f"{remedy} If it is such a table, give `layout='long'`."
        )
    names = [*map(to_nfc, columns.names)]
    entries = buffer.entries(len(rows.names), len(names))
    if options.kind in SQUARE:  # Rows and columns share one set of names.
        number = {to_nfc(name): i for i, name in enumerate(rows.names)}
        places = np.array([number.setdefault(name, len(number)) for name in names], int)
        rows.names += list(number)[len(rows.names) :]
        names, entries = rows.names, buffer.entries(len(number), len(names))
    else:
        order = sorted(range(len(names)), key=lambda j: (natural_key(names[j]), names[j]))
        names, places = [names[j] for j in order], np.argsort(order)
    annotations = {n: [v.get(i, "") for i in range(len(rows.names))] for n, v in by_row.items()}
    read_as = {"id": "row", "feature": "column", "count": "count"}
    parts = [f"{table.header[roles[r]]!r} as the {read_as[r]}" for r in read_as if r in roles]
    notes = [*table.notes, f"Took {', '.join(parts)}."]
    if options.layout == "auto" and sum(name.count(" ") for name in names) > 3 * len(names):
        notes.append(f"Warning: whole sentences name the columns. {remedy}")
    entries = entries.with_columns(places, len(names))
    return InputData(entries, rows={"id": rows.names, **annotations}, columns=names, notes=notes)

"""A table of (row, column, count). Repeated pairs add up."""

import re
from itertools import filterfalse

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import composed
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import is_number
from narrows.io.tables.table import USUAL_NAMES, Batch, Table
from narrows.kernels.arrays import Ints
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import SQUARE
from narrows.model.dataset import InputData

_REMEDY = "If the table holds texts, name their column with `text_column`."


class _Names:
    """Numbers names as they come. Spaces around one, and the form of its accents, do not count."""

    def __init__(self, field: int) -> None:
        self.field, self.spelt = field, list[str]()
        self._number: dict[str, int] = {}

    def of(self, batch: Batch) -> Ints:
        cells, number = batch.texts(self.field), self._number
        for cell in filterfalse(number.__contains__, cells):
            if not (name := cell.strip()):
                raise InputError(
                    f"{batch.place(cells.index(cell))} lacks a row's or column's name."
                )
            number[cell] = number.setdefault(composed(name), len(self.spelt))
            self.spelt += [name] * (number[cell] == len(self.spelt))
        return np.fromiter(map(number.__getitem__, cells), int, len(cells))


def _natural(name: str) -> list[tuple[int, str]]:
    """A sort key under which w2 comes before w10."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]


def _fields(table: Table, options: ReadOptions) -> tuple[dict[str, int], dict[str, int]]:
    """Those of the id, feature and count, and those of the label and group."""
    known = table.annotation_fields(options)
    named = {"feature": options.feature_column, "count": options.count_column}
    roles = {role: table.require(name, f"`{role}_column`") for role, name in named.items() if name}
    roles |= {"id": known.pop("id")} if "id" in known else {}
    for role in USUAL_NAMES.keys() - roles.keys():
        if (field := table.usual(role)) is not None and field not in roles.values():
            roles[role] = field
    free = [j for j in range(len(table.header)) if j not in {*roles.values(), *known.values()}]
    open_roles = [role for role in ("id", "feature", "count") if role not in roles]
    if (open_roles and len(free) > len(open_roles)) or len(roles) + len(free) < 2:
        raise InputError(
            f"{table.path} has {len(table.header)} columns. Say which are the row, the column and "
            "the count with `id_column`, `feature_column` and `count_column`."
        )
    roles |= dict(zip(open_roles, free, strict=False))
    if options.header_line is None and is_number(table.header[roles.get("count", roles["id"])]):
        raise InputError(f"{table.path} starts with data, not a header. Give `header_line=0`.")
    return roles, known


def read_long(table: Table, options: ReadOptions) -> InputData:
    """Rows come in the order of their first lines, and columns in that of their names."""
    roles, fields = _fields(table, options)
    rows = _Names(roles["id"])
    columns = _Names(roles["feature"])
    buffer = CooBuffer()
    known: dict[str, dict[int, str]] = {name: {} for name in fields}
    lines = 0
    for batch in table.batches:
        lines += len(batch.lines)
        counts = np.ones(len(batch.lines))
        if "count" in roles:
            counts = table.read_numbers(batch, [roles["count"]], _REMEDY)[:, 0]
        if (blank := np.isnan(counts)).any():
            raise InputError(f"{batch.place(int(blank.argmax()))} has no count. Give one, or 0.")
        buffer.add(numbers := rows.of(batch), columns.of(batch), counts)
        for name, field in fields.items():
            for line, (row, cell) in enumerate(
                zip(numbers.tolist(), batch.texts(field), strict=True)
            ):
                if (value := composed(cell.strip())) and known[name].setdefault(
                    row, value
                ) != value:
                    raise InputError(
                        f"{batch.place(line)} gives {rows.spelt[row]!r} a second {name}."
                    )
    if (options.layout, options.kind) == ("auto", "counts") and lines == len(rows.spelt) > 2:
        raise InputError(
            f"{table.path} has one line for each id, unlike a table of (row, column, count). "
            f"{_REMEDY} If it is such a table, give `layout='long'`."
        )
    names = [*map(composed, columns.spelt)]
    entries = buffer.entries(len(rows.spelt), len(names))
    if options.kind in SQUARE:  # one set of names for both
        number = {composed(name): i for i, name in enumerate(rows.spelt)}
        places = np.array([number.setdefault(name, len(number)) for name in names], int)
        rows.spelt += list(number)[len(rows.spelt) :]
        names, entries = rows.spelt, buffer.entries(len(number), len(names))
    else:
        order = sorted(range(len(names)), key=lambda j: (_natural(names[j]), names[j]))
        names, places = [names[j] for j in order], np.argsort(order)
    annotations = {n: [of.get(i, "") for i in range(len(rows.spelt))] for n, of in known.items()}
    read_as = {"id": "row", "feature": "column", "count": "count"}
    parts = [f"{table.header[roles[r]]!r} as the {read_as[r]}" for r in read_as if r in roles]
    notes = [*table.notes, f"Took {', '.join(parts)}."]
    return InputData(
        entries.with_columns(places, len(names)),
        rows={"id": rows.spelt, **annotations},
        columns=names,
        notes=notes,
    )

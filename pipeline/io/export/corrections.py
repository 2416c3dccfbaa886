"""The reader of an export whose themes someone has corrected."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from narrows.errors import InputError
from narrows.io.annotate.labels import OPENERS
from narrows.io.export.tables import unguarded
from narrows.io.locate.files import ending
from narrows.io.options import ReadOptions
from narrows.io.tables.frames import frame_table
from narrows.io.tables.table import Table

THEME_COLUMNS = "theme", "cluster", "name"
_WITH_POINT = re.compile(r"^(-?\d+)\.0+$")  # as pandas writes a column of ids that has blanks
CHECKED = "x", "y", "yes", "ok", "true", "1"


class Line(NamedTuple):
    """What a table says of one row."""

    place: str  # for messages
    id: str
    themes: tuple[str, ...]  # by id or by name, from each column that is filled
    is_checked: bool  # whether a person has marked it as right


def _opened(table: Any) -> Table:
    if not isinstance(table, str | Path):
        has_ids = any(str(name).strip().lower() == "id" for name in table.columns)
        frame = table if has_ids else table.rename_axis("id").reset_index()
        return frame_table(frame, "the table", [*map(str, frame.columns)], "auto", [])
    path = Path(table)
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if ending(path) not in OPENERS:
        raise InputError(f"Cannot read {path} as a table. Save it as CSV or as a workbook.")
    return OPENERS[ending(path)](path, ReadOptions.parse({}), "id")


def read_moves(table: Any) -> Iterator[Line]:
    """Yield the lines of a file or a DataFrame that give a theme."""
    opened = _opened(table)
    ids = opened.find("id")
    fields = [field for field in map(opened.find, THEME_COLUMNS) if field is not None]
    if ids is None or not fields:
        present = ", ".join(repr(name[:40]) for name in opened.header[:10])
        raise InputError(
            f"{opened.path} needs the column id, and the column theme or name. It has {present}."
        )
    checked = opened.find("checked")
    for batch in opened.batches:
        marks = None if checked is None else batch.texts(checked)
        columns = [batch.texts(field) for field in (ids, *fields)]
        for row, cells in enumerate(zip(*columns, strict=True)):
            id, *themes = (unguarded(cell).strip() for cell in cells)
            themes = [_WITH_POINT.sub(r"\1", theme) for theme in themes]
            if any(themes):
                is_checked = marks is not None and marks[row].strip().casefold() in CHECKED
                yield Line(batch.place(row), id, tuple(filter(None, themes)), is_checked)

"""Collecting the id, label, group and snippet of each row in scratch files."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import to_nfc
from narrows.matrix.scratch.files import StringColumn


def place_of(path: Path, line: int) -> str:
    """Describe a position in a file for a message.

    A positive `line` is a line number, and 0 means the whole file. A negative one is a row number,
    counted from -1 down, in a file that has no lines.
    """
    return f"{path}, {'line' if line > 0 else 'row'} {abs(line)}" if line else str(path)


def first_repeat(ids: Sequence[str]) -> tuple[int, int] | None:
    """Return the first two rows of the first id that is repeated, or None if all are unique.

    Only ids whose hashes collide are compared as strings. A hash takes 8 bytes a row.
    """
    hashes = np.fromiter((hash(to_nfc(name)) for name in ids), np.int64, len(ids))
    ordered = np.sort(hashes)
    first: dict[str, int] = {}
    for row in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        if (earlier := first.setdefault(to_nfc(ids[row]), row)) != row:
            return earlier, row
    return None


class Annotations:
    """The annotations of the rows read so far, and each row's file and line for messages."""

    def __init__(self) -> None:
        self._columns: dict[str, StringColumn] = defaultdict(StringColumn)
        self._lines = array("q")
        self._starts: list[int] = []  # the first row of each file
        self._paths: list[Path] = []
        self._index: StringColumn | None = None

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, path: Path, line: int, values: Mapping[str, str], index: str | None) -> None:
        """Append one row's annotations. Every row must have the same keys.

        `index` is the row's label in a saved index, which gives the ids if it turns out unique.
        """
        if self._index is not None:
            self._index.append(str(len(self)) if index is None else index)
        elif index is not None and index != str(len(self)):
            self._index = StringColumn(chain(map(str, range(len(self))), [index]))
        if not self._paths or path is not self._paths[-1]:
            if self._paths and values.keys() != self._columns.keys():
                previous = self._paths[-1]
                raise InputError(f"Only one of {previous} and {path} has ids. Give both ids.")
            self._starts.append(len(self))
            self._paths.append(path)
        if values.get("id") == "":
            raise InputError(f"{place_of(path, line)}: the id is empty. Give every row an id.")
        self._lines.append(line)
        for name, value in values.items():
            self._columns[name].append(value if name == "id" else to_nfc(value))

    def finished(self, notes: list[str], unique: bool) -> dict[str, Sequence[str]]:
        """Return the annotations as columns. With `unique`, a repeated id is an error."""
        if self._index is not None:
            if not all(self._index) or (unique and first_repeat(self._index)):
                notes.append("The saved index has repeats or blanks, so the rows count from 0.")
                return dict(self._columns)
            notes.append("Took the ids from the saved index. For numbers, give `id_column='none'`.")
            return {"id": self._index, **self._columns}
        if unique and "id" in self._columns and (rows := first_repeat(self._columns["id"])):
            first, again = (self._paths[bisect_right(self._starts, row) - 1] for row in rows)
            before = place_of(first, self._lines[rows[0]]).removeprefix(f"{again}, ")
            raise InputError(
                f"{place_of(again, self._lines[rows[1]])}: the id {self._columns['id'][rows[0]]!r} "
                f"is also on {before}. Make the ids unique, name another field with `id_column`, "
                "or number the rows with `id_column='none'`."
            )
        return dict(self._columns)

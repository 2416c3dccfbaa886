"""Collecting the id, label, group and snippet of each row in scratch files."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import to_nfc
from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.strings import StringColumn, pack_strings, unpack_strings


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
    hashes = np.fromiter(map(hash, map(to_nfc, ids)), np.int64, len(ids))
    ordered = np.sort(hashes)
    first: dict[str, int] = {}
    for row in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        if (earlier := first.setdefault(to_nfc(ids[row]), row)) != row:
            return earlier, row
    return None


def packed_columns(
    annotations: Mapping[str, Sequence[str]], index: Sequence[str] | None
) -> dict[str, Arrays]:
    """Return some rows' annotations, and their labels in a saved index, for `Annotations.add`."""
    columns = {n: v if n == "id" else [*map(to_nfc, v)] for n, v in annotations.items()}
    columns |= {} if index is None else {"index": index}
    return {name: pack_strings(values) for name, values in columns.items()}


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

    def add(self, files: list[tuple[Path, int]], lines: Ints, columns: dict[str, Arrays]) -> None:
        """Append some rows, given their files with the number of rows from each, and their lines.

        `columns` holds packed strings, under the same names for all rows. The one exception is
        "index": the rows' labels in a saved index, which give the ids if they turn out unique.
        """
        start = len(self)
        self._add_index(columns.pop("index", None), len(lines))
        if self._paths and columns.keys() != self._columns.keys():
            both = f"{self._paths[-1]} and {files[0][0]}"
            raise InputError(f"Only one of {both} has ids. Give both ids.")
        self._lines.frombytes(lines.tobytes())
        row = start
        for path, count in files:
            if self._paths[-1:] != [path]:
                self._starts.append(row)
                self._paths.append(path)
            row += count
        if "id" in columns and not (lengths := columns["id"][1]).all():
            place = place_of(*self._place(start + int(lengths.argmin())))
            raise InputError(f"{place}: the id is empty. Give every row an id.")
        for name, packed in columns.items():
            self._columns[name].add_packed(packed)

    def _add_index(self, packed: Arrays | None, count: int) -> None:
        """Keep the labels of the next rows, unless all so far are only the rows' numbers."""
        if packed is None and self._index is None:
            return
        numbers = [*map(str, range(len(self), len(self) + count))]
        labels = unpack_strings(*packed) if packed else numbers
        if self._index is None and labels != numbers:
            self._index = StringColumn(map(str, range(len(self))))
        if self._index is not None:
            self._index.extend(labels)

    def _place(self, row: int) -> tuple[Path, int]:
        return self._paths[bisect_right(self._starts, row) - 1], self._lines[row]

    def skipped_lines(self) -> int:
        """Count the lines above each file's last row at which no row starts."""
        files = pairwise([*self._starts, len(self)])
        return sum(self._lines[stop - 1] - (stop - start) for start, stop in files)

    def finished(self, notes: list[str], unique: bool) -> dict[str, Sequence[str]]:
        """Return the annotations as columns. With `unique`, a repeated id is an error."""
        if self._index is not None:
            if not all(self._index) or (unique and first_repeat(self._index)):
                notes.append("The saved index has repeats or blanks, so the rows count from 0.")
                return dict(self._columns)
            notes.append("Took the ids from the saved index. For numbers, give `id_column='none'`.")
            return {"id": self._index, **self._columns}
        if unique and "id" in self._columns and (rows := first_repeat(self._columns["id"])):
            first, again = map(self._place, rows)
            before = place_of(*first).removeprefix(f"{again[0]}, ")
            raise InputError(
                f"{place_of(*again)}: the id {self._columns['id'][rows[0]]!r} "
                f"is also on {before}. Make the ids unique, name another field with `id_column`, "
                "or number the rows with `id_column='none'`."
            )
        return dict(self._columns)

"""Collecting the id, label, group and snippet of each row, and checking that ids are unique."""

import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import to_nfc
from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.columns import Column, spans_of
from narrows.matrix.scratch.exchange import by_bucket, members
from narrows.matrix.scratch.staging import HERE, Load, Output, Put, Staging
from narrows.matrix.scratch.strings import StringColumn, as_column, pack_strings, unpack_strings

RowPair = tuple[int, int]


def place_of(path: Path, line: int) -> str:
    """Describe a position in a file for a message.

    A positive `line` is a line number, and 0 means the whole file. A negative one is a row number,
    counted from -1 down, in a file that has no lines.
    """
    return f"{path}, {'line' if line > 0 else 'row'} {abs(line)}" if line else str(path)


def _first_pair(ids: list[str], rows: Sequence[int]) -> RowPair | None:
    if len(set(ids)) < len(ids):
        first: dict[str, int] = {}
        for name, row in zip(ids, rows, strict=True):
            if first.setdefault(name, row) != row:
                return first[name], row
    return None


def _deal_ids(column: StringColumn, span: slice, buckets: int, put: Put) -> RowPair | None:
    """Deal some ids into buckets, up to the first that they repeat among themselves."""
    ids = [*map(to_nfc, column)]
    pair = _first_pair(ids, range(span.start, span.stop))
    if buckets == 1:
        return pair
    if pair:
        del ids[pair[1] - span.start :]
    checksums = np.fromiter(map(zlib.crc32, map(str.encode, ids)), np.int64, len(ids))
    strings = np.array(ids, object)
    for chosen in members(checksums % buckets, buckets):
        put([chosen + span.start, *StringColumn.pack(strings[chosen])])
    return pair


def _pair_in_bucket(groups: list[Load]) -> RowPair | None:
    dealt = [load() for load in groups]
    ids = [*chain.from_iterable(unpack_strings(*packed) for _, *packed in dealt)]
    return _first_pair(ids, np.concatenate([rows for rows, *_ in dealt]).data)


def first_repeat(ids: Iterable[str], staging: Staging = HERE) -> RowPair | None:
    """Return the first two rows of the first id that is repeated, or None if all are unique."""
    column = as_column(ids)
    spans = spans_of(len(column), column.rows_at_once(staging))
    deals = (partial(_deal_ids, column.part(span), span, len(spans)) for span in spans)
    outputs = [*staging.run("Checking ids", deals, len(spans), here=column.is_local)]
    pairs = staging.map("Checking ids", [partial(_pair_in_bucket, g) for g in by_bucket(outputs)])
    pairs += [output.facts for output in outputs]
    earliest = min(((again, first) for first, again in filter(None, pairs)), default=None)
    return earliest and (earliest[1], earliest[0])


def put_columns(put: Put, annotations: Mapping[str, Sequence[str]]) -> list[tuple[str, int, int]]:
    """In a job, keep some annotations. Return the name, the group and the bytes of each."""
    kept = []
    for name, values in annotations.items():
        packed = pack_strings(values if name == "id" else [*map(to_nfc, values)])
        kept.append((name, put(packed), len(packed[0])))
    return kept


def put_annotations(
    files: list[tuple[Path, int]],
    lines: Ints,
    annotations: Mapping[str, Sequence[str]],
    index: Sequence[str] | None,
    put: Put,
) -> dict[str, Any]:
    """In a job, keep some rows for `Annotations.add`.

    `files` has the number of rows from each file. `index` has the rows' labels in a saved index,
    which give the ids if they turn out unique.
    """
    ids = annotations.get("id", ())
    return {
        "files": [(str(path), count) for path, count in files],
        "lines": put([lines]),
        "columns": put_columns(put, annotations),
        "index": None if index is None else put(pack_strings(index)),
        "empty_id": ids.index("") if "" in ids else None,
    }


class Annotations:
    """The annotations of the rows read so far, and each row's file and line for messages."""

    def __init__(self) -> None:
        self._columns: dict[str, StringColumn] = defaultdict(StringColumn)
        self._lines = Column()
        self._starts: list[int] = []  # the first row of each file
        self._paths: list[Path] = []
        self._index: StringColumn | None = None

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, output: Output, further: Output | None = None) -> None:
        """Append the rows of `put_annotations`, with any `further` columns of `put_columns`."""
        facts, groups = output
        start = len(self)
        count = sum(rows for _, rows in facts["files"])
        self._add_index(None if facts["index"] is None else groups[facts["index"]], count)
        columns = {name: (groups[group], size) for name, group, size in facts["columns"]}
        if further:
            columns |= {name: (further.groups[g], size) for name, g, size in further.facts}
        if self._paths and columns.keys() != self._columns.keys():
            both = f"{self._paths[-1]} and {facts['files'][0][0]}"
            raise InputError(f"Only one of {both} has ids. Give both ids.")
        self._lines.append(groups[facts["lines"]], count)
        self._add_files(facts["files"], start)
        if facts["empty_id"] is not None:
            place = place_of(*self._place(start + facts["empty_id"]))
            raise InputError(f"{place}: the id is empty. Give every row an id.")
        for name, (load, size) in columns.items():
            self._columns[name].append(load, count)
            self._columns[name].bytes += size

    def _add_files(self, files: list[tuple[str, int]], row: int) -> None:
        for name, count in files:
            if self._paths[-1:] != [Path(name)]:
                self._starts.append(row)
                self._paths.append(Path(name))
            row += count

    def _add_index(self, load: Load | None, count: int) -> None:
        """Keep the labels of the next rows, unless all so far are only the rows' numbers."""
        if load is None and self._index is None:
            return
        numbers = [*map(str, range(len(self), len(self) + count))]
        labels = unpack_strings(*load()) if load else numbers
        if self._index is None and labels != numbers:
            self._index = StringColumn(map(str, range(len(self))))
        if self._index is not None:
            self._index.extend(labels)

    def _place(self, row: int) -> tuple[Path, int]:
        return self._paths[bisect_right(self._starts, row) - 1], int(self._lines[row])

    def skipped_lines(self) -> int:
        """Count the lines above each file's last row at which no row starts."""
        files = pairwise([*self._starts, len(self)])
        return sum(int(self._lines[stop - 1]) - (stop - start) for start, stop in files)

    def finished(
        self, notes: list[str], unique: bool, staging: Staging = HERE
    ) -> dict[str, Sequence[str]]:
        """Return the annotations as columns. With `unique`, a repeated id is an error."""
        if self._index is not None:
            if not all(self._index) or (unique and first_repeat(self._index)):
                notes.append("The saved index has repeats or blanks, so the rows count from 0.")
                return dict(self._columns)
            notes.append("Took the ids from the saved index. For numbers, give `id_column='none'`.")
            return {"id": self._index, **self._columns}
        ids = self._columns.get("id")
        if unique and ids and (rows := first_repeat(ids, staging)):
            first, again = map(self._place, rows)
            before = place_of(*first).removeprefix(f"{again[0]}, ")
            raise InputError(
                f"{place_of(*again)}: the id {ids[rows[0]]!r} "
                f"is also on {before}. Make the ids unique, name another field with `id_column`, "
                "or number the rows with `id_column='none'`."
            )
        return dict(self._columns)

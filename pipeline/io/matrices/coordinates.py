"""Parsing lines of numbers below a header that gives the shape, as in Matrix Market and UCI."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.spans import QUICK_BYTES, Span, count_spans
from narrows.kernels.parsing import parse_whole_numbers
from narrows.matrix.coo import CooPart, CooStream, entries_of, put_entries
from narrows.matrix.scratch.staging import Put, Staging
from narrows.matrix.validation import check_shape

MAX_ENTRIES = 10**10
# Every row and column takes memory, even an empty one. Past these numbers, there must be an entry
# for every `MAX_EMPTINESS` of them.
FREE_ROWS, FREE_COLUMNS, MAX_EMPTINESS = 1_000_000, 2**24, 100

AXES = "row", "column"

Batches = Iterator[tuple[int, list[str]]]  # as `line_batches` gives them


def next_line(batches: Batches, comment: str = "\0") -> tuple[int, str, Batches]:
    """Return (number, line, remaining batches) for the next line that is not blank or a comment.

    At the end of the file the line is "".
    """
    number = 1
    for first, lines in batches:
        for number, line in enumerate(lines, first):
            if line.strip() and not line.lstrip().startswith(comment):
                return number, line, chain([(number + 1, lines[number - first + 1 :])], batches)
    return number, "", batches


def whole_numbers(line: str) -> list[int]:
    """Return the non-negative integers of a line, or an empty list if it holds anything else."""
    fields = line.split()
    is_valid = all(f.isascii() and f.isdecimal() and len(f) < 99 for f in fields)
    return [*map(int, fields)] if is_valid else []


def check_declared(path: Path, rows: int, columns: int, entries: int) -> None:
    """Raise an error if a declared shape is empty, or it or the entries exceed the limits."""
    check_shape((rows, columns), str(path))
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{path} declares {entries:,} entries; the limit is {MAX_ENTRIES:,}. Check its header."
        )
    for length, free, axis in (rows, FREE_ROWS, "rows"), (columns, FREE_COLUMNS, "columns"):
        if length > max(free, MAX_EMPTINESS * entries):
            raise InputError(
                f"{path} has {length:,} {axis} for only {entries:,} entries. Past {free:,} {axis}, "
                f"the limit is {MAX_EMPTINESS} for each entry. Drop the empty {axis}."
            )


class Layout(NamedTuple):
    """What each line holds: an index from 1 for each axis of `shape`, and then any `value`."""

    shape: tuple[int, ...]
    value: type | None

    def parse(self, content: bytes) -> Any:
        """Return an array for each field of some lines, or None unless all fit this layout."""
        fields = _numbers(content, len(self.shape) + bool(self.value))
        if fields is None:
            return None
        for indices, length in zip(fields, self.shape, strict=False):
            if not 1 <= indices.min(initial=1) <= indices.max(initial=1) <= length:
                return None
        whole = fields if self.value is int else fields[: len(self.shape)]
        has_fractions = any(f.dtype.kind == "f" and (np.floor(f) != f).any() for f in whole)
        return None if has_fractions else fields

    def __str__(self) -> str:
        expected = [f"a {a} from 1 to {n:,}" for a, n in zip(AXES, self.shape, strict=False)]
        if self.value:
            expected += ["a whole number" if self.value is int else "a number with a decimal point"]
        return ", ".join(expected)


def _numbers(content: bytes, fields: int) -> Any:
    """Return an array for each field of lines with single spaces, or None for any other text."""
    if len(content) >= QUICK_BYTES:  # The kernel takes only counts, at four times Arrow's speed.
        numbers = np.empty((fields, len(content) // (2 * fields)), np.int32)
        lines = parse_whole_numbers(np.frombuffer(content, np.uint8), numbers)
        if lines >= 0:
            return numbers[:, :lines]
    from pyarrow import ArrowInvalid, BufferReader, csv

    types = {str(field): "float64" for field in range(fields)}
    try:
        table = csv.read_csv(
            BufferReader(content or b"\n"),
            csv.ReadOptions(use_threads=False, column_names=list(types)),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except ArrowInvalid:
        return None
    # Arrow's own `to_numpy` would import pandas.
    return [np.from_dlpack(column.combine_chunks()) for column in table.columns]


def _single_spaced(lines: list[str]) -> bytes:
    """Return lines without tabs and padding. Splitting each line would take twice as long."""
    text = "\n".join([*lines, ""]).replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")
    codes = np.frombuffer(text.encode(), np.uint8)
    is_blank = (codes == ord(" ")) | (codes == ord("\n"))
    is_spare = (codes == ord(" ")) & np.roll(is_blank, -1)
    return bytes(codes[~is_spare]).replace(b"\n ", b"\n").removeprefix(b" ")


def read_fields(span: Span, layout: Layout) -> Any:
    """Return the lines of a span as an array for each field of the layout."""
    fields = layout.parse(span.content())
    if fields is not None:
        return fields
    lines = [line for _, batch in span.line_batches() for line in batch]

    def parse_through(last: int) -> Any:
        return layout.parse(_single_spaced(lines[: last + 1]))

    fields = parse_through(len(lines))
    if fields is None:
        bad = bisect_left(range(len(lines)), True, key=lambda last: parse_through(last) is None)
        raise InputError(
            f"{span.path}, line {span.first + bad}: {lines[bad][:60]!r} is not what the header "
            f"declares: {layout}."
        )
    return fields


def check_found(path: Path, found: int, declared: int) -> None:
    if found != declared:
        raise InputError(
            f"{path} holds {found:,} entries, but its header declares {declared:,}. "
            + ("It may be cut short." if found < declared else "Correct the header.")
        )


def _parse_entries(span: Span, layout: Layout, mirror: int, put: Put) -> list[tuple[int, int]]:
    fields = read_fields(span, layout)
    rows = fields[0].astype(np.int32, copy=False) - 1
    columns = fields[1].astype(np.int32, copy=False) - 1
    values = fields[2] if layout.value else np.ones(len(rows))
    parts = [put_entries(put, rows, columns, values)]
    if mirror:
        off = rows != columns
        parts.append(put_entries(put, columns[off], rows[off], mirror * values[off]))
    return parts


def read_entries(
    path: Path,
    body: Iterable[Span],
    layout: Layout,
    declared: int,
    staging: Staging,
    mirror: int = 0,
) -> CooStream:
    """Read lines of (row, column, value), and check that there are `declared` in all.

    With a `mirror` of 1 or -1, each entry off the diagonal also gives its opposite, times that.
    """
    jobs = (partial(_parse_entries, span, layout, mirror) for span in body)
    parts, found = list[CooPart](), 0
    for output in staging.run("Reading", jobs, count_spans([path])):
        parts += [entries_of(output, fact) for fact in output.facts]
        found += output.facts[0][1]
    check_found(path, found, declared)
    return CooStream((layout.shape[0], layout.shape[1]), parts)

"""Parsing lines of numbers below a header that gives the shape, as in Matrix Market and UCI."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def _parsed(lines: list[str], fields: Any) -> NDArray[Any] | None:
    with warnings.catch_warnings():
        warnings.simplefilter("error", DeprecationWarning)  # Old NumPy would read 1.5 as the int 1.
        warnings.simplefilter("ignore", UserWarning)  # NumPy warns if all the lines are blank.
        try:
            return np.loadtxt(lines, fields, comments=None, ndmin=1)
        except (ValueError, DeprecationWarning):
            return None


class Layout(NamedTuple):
    """What each line holds: an index from 1 for each axis of `shape`, and then any `value`."""

    shape: tuple[int, ...]
    value: type | None

    @property
    def fields(self) -> list[tuple[str, type]]:
        indices: list[tuple[str, type]] = [(axis, np.int64) for axis in AXES[: len(self.shape)]]
        return [*indices, ("value", self.value)] if self.value else indices

    def holds(self, records: Any) -> bool:
        """Return whether there are records, and their indices are inside the shape."""
        return records is not None and all(
            records[axis].min(initial=1) >= 1 and records[axis].max(initial=1) <= length
            for axis, length in zip(AXES, self.shape, strict=False)
        )

    def __str__(self) -> str:
        expected = [f"a {a} from 1 to {n:,}" for a, n in zip(AXES, self.shape, strict=False)]
        if self.value:
            expected += ["a whole number" if self.value is int else "a number with a decimal point"]
        return ", ".join(expected)


def _plain_records(content: bytes, layout: Layout) -> dict[str, Any] | None:
    """Parse a long run of lines as programs write them, or return None if they are otherwise."""
    if len(content) < QUICK_BYTES:
        return None
    names = [name for name, _ in layout.fields]
    numbers = np.empty((len(names), len(content) // (2 * len(names))), np.int32)
    if (lines := parse_whole_numbers(np.frombuffer(content, np.uint8), numbers)) >= 0:
        return dict(zip(names, numbers[:, :lines], strict=True))
    if content.translate(None, b"0123456789.eE+- \r\n"):  # Arrow would take 0x1F for a number.
        return None
    from pyarrow import ArrowException, BufferReader, csv, from_numpy_dtype

    types = {name: from_numpy_dtype(kind) for name, kind in layout.fields}
    try:
        table = csv.read_csv(
            BufferReader(content),
            csv.ReadOptions(use_threads=False, column_names=names),
            csv.ParseOptions(delimiter=" "),
            csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except ArrowException:
        return None
    return {name: table[name].to_numpy() for name in names}


def read_records(span: Span, layout: Layout) -> Any:
    """Return the lines of a span as an array for each field of the layout."""
    span = span._replace(place=span.content())
    if layout.holds(records := _plain_records(span.content(), layout)):
        return records
    parts = []
    for first, lines in span.line_batches():
        parts.append(_parsed(lines, layout.fields))
        if not layout.holds(parts[-1]):
            good = (layout.holds(_parsed([line], layout.fields)) for line in lines)
            bad = next(i for i, is_good in enumerate(good) if not is_good)
            raise InputError(
                f"{span.path}, line {first + bad}: {lines[bad][:60]!r} is not what the header "
                f"declares: {layout}."
            )
    return np.concatenate(parts)  # type: ignore[arg-type]


def check_found(path: Path, found: int, declared: int) -> None:
    if found != declared:
        raise InputError(
            f"{path} holds {found:,} entries, but its header declares {declared:,}. "
            + ("It may be cut short." if found < declared else "Correct the header.")
        )


def _parse_entries(span: Span, layout: Layout, mirror: int, put: Put) -> list[tuple[int, int]]:
    records = read_records(span, layout)
    rows, columns = records["row"] - 1, records["column"] - 1
    values = records["value"] if layout.value else np.ones(len(rows))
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

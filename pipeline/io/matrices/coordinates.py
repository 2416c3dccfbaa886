"""Parsing lines of numbers below a header that gives the shape, as in Matrix Market and UCI."""

import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.matrix.validation import check_shape

MAX_ENTRIES = 10**10
# Every row and column takes memory, even an empty one. Past these numbers, there must be an entry
# for every `MAX_EMPTINESS` of them.
FREE_ROWS, FREE_COLUMNS, MAX_EMPTINESS = 1_000_000, 2**24, 100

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


def read_records(
    path: Path, batches: Batches, value: type | None, shape: tuple[int, ...], declared: int
) -> Iterator[NDArray[Any]]:
    """Yield the lines as structured arrays, and check that there are `declared` in all.

    Each line holds an index from 1 for each axis of `shape`, in the fields "row" and "column".
    Unless `value` is None, a number of that type follows, in the field "value".
    """
    axes = dict(zip(("row", "column"), shape, strict=False))
    fields: list[tuple[str, type]] = [(axis, np.int64) for axis in axes]
    expected = [f"a {axis} from 1 to {length:,}" for axis, length in axes.items()]
    if value is not None:
        fields.append(("value", value))
        expected.append("a whole number" if value is int else "a number with a decimal point")

    def valid(lines: list[str]) -> NDArray[Any] | None:
        records = _parsed(lines, fields)
        inside = records is not None and all(
            ((records[a] >= 1) & (records[a] <= n)).all() for a, n in axes.items()
        )
        return records if inside else None

    found = 0
    for first, lines in batches:
        if (records := valid(lines)) is None:
            bad = next(i for i, line in enumerate(lines) if valid([line]) is None)
            raise InputError(
                f"{path}, line {first + bad}: {lines[bad][:60]!r} is not what the header "
                f"declares: {', '.join(expected)}."
            )
        found += len(records)
        if found <= declared:
            yield records
    if found != declared:
        raise InputError(
            f"{path} holds {found:,} entries, but its header declares {declared:,}. "
            + ("It may be cut short." if found < declared else "Correct the header.")
        )

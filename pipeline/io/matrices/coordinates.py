"""Lines of numbers under a header that declares the shape, as in Matrix Market and UCI files."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.matrix.validation import check_shape

MAX_ENTRIES = 10**10

Batches = Iterator[tuple[int, list[str]]]  # as `line_batches` gives them


def next_line(batches: Batches, comment: str = "\0") -> tuple[int, str, Batches]:
    """The next line that holds something, with its number and the rest. At the end it is ""."""
    number = 1
    for first, lines in batches:
        for number, line in enumerate(lines, first):
            if line.strip() and not line.lstrip().startswith(comment):
                return number, line, chain([(number + 1, lines[number - first + 1 :])], batches)
    return number, "", batches


def whole_numbers(line: str) -> list[int]:
    """Nothing unless the line is all such."""
    fields = line.split()
    return (
        [*map(int, fields)]
        if all(f.isascii() and f.isdecimal() and len(f) < 99 for f in fields)
        else []
    )


def check_declared(path: Path, rows: int, columns: int, entries: int) -> None:
    check_shape((rows, columns), str(path))
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{path} declares {entries:,} entries; the limit is {MAX_ENTRIES:,}. Check its header."
        )


def _parsed(lines: list[str], fields: Any) -> NDArray[Any] | None:
    with warnings.catch_warnings():
        warnings.simplefilter("error", DeprecationWarning)  # or older NumPy reads 1.5 as the int 1
        warnings.simplefilter("ignore", UserWarning)  # that no line holds anything
        try:
            return np.loadtxt(lines, fields, comments=None, ndmin=1)
        except (ValueError, DeprecationWarning):
            return None


def read_records(
    path: Path,
    batches: Iterable[tuple[int, list[str]]],
    value: type | None,
    shape: tuple[int, ...],
    declared: int,
) -> Iterator[NDArray[Any]]:
    """Records of an index from 1 along each axis of `shape`, then of any `value`."""
    axes = dict(zip(("row", "column"), shape, strict=False))
    fields = [(axis, np.int64) for axis in axes] + [("value", value)] * (value is not None)

    def valid(lines: list[str]) -> NDArray[Any] | None:
        records = _parsed(lines, fields)
        inside = records is not None and all(
            ((records[a] >= 1) & (records[a] <= n)).all() for a, n in axes.items()
        )
        return records if inside else None

    found = 0
    for first, lines in batches:
        if (records := valid(lines)) is None:
            number, line = next(
                (n, line) for n, line in enumerate(lines, first) if valid([line]) is None
            )
            parts = [f"a {axis} from 1 to {length:,}" for axis, length in axes.items()]
            number_kind = "a whole number" if value is int else "a number with a decimal point"
            parts += [number_kind] * (value is not None)
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is not what the header declares: "
                f"{', '.join(parts)}."
            )
        found += len(records)
        if found <= declared:
            yield records
    if found != declared:
        raise InputError(
            f"{path} holds {found:,} entries, but its header declares {declared:,}. "
            + ("It may be cut short." if found < declared else "Correct the header.")
        )

"""Columns of strings as bytes, for a scratch file or for the way from a worker."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.exchange import scattered
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.staging import Staging

PIECE = 2**14  # the number of strings that are packed together
STRING_BYTES = 64  # what Python needs for a string, besides its characters


def pack_strings(strings: Sequence[str]) -> Arrays:
    """Return strings as their UTF-8, each with a zero byte after it, and their lengths."""
    try:
        content = "\0".join([*strings, ""]).encode()
    except UnicodeError:  # JSON and file names can spell half of a surrogate pair.
        return pack_strings([text.encode(errors="backslashreplace").decode() for text in strings])
    return [
        np.frombuffer(content, np.uint8),
        np.fromiter(map(len, strings), np.int32, len(strings)),
    ]


def unpack_strings(content: Any, lengths: Any) -> list[str]:
    text = str(content.data, "utf-8")
    if len(strings := text.split("\0")) == len(lengths) + 1:  # Otherwise some string holds a zero.
        return strings[:-1]
    return [text[a : b - 1] for a, b in pairwise([0, *np.cumsum(lengths + 1).tolist()])]


class StringColumn(Column, Sequence[str]):
    """A column of strings, whose pieces are kept as `pack_strings` makes them."""

    def __init__(self, strings: Iterable[str] = ()) -> None:
        super().__init__()
        self.bytes = 0  # of UTF-8. Whoever appends a loader adds its bytes.
        self.extend(strings)

    @staticmethod
    def pack(values: NDArray[Any]) -> Arrays:
        return pack_strings(values.tolist())

    @staticmethod
    def unpack(arrays: Arrays) -> NDArray[Any]:
        return np.array(unpack_strings(*arrays), object)

    def extend(self, strings: Iterable[str]) -> None:
        strings = iter(strings)
        while piece := [*islice(strings, PIECE)]:
            self.bytes += len(self.keep(np.array(piece, object))[0])

    def rows_at_once(self, staging: Staging) -> int:
        """Return how many of its strings a job may hold. If they are many, it is whole pieces."""
        held = self.bytes + STRING_BYTES * len(self)
        rows = max(1, len(self) * staging.bytes_at_once // max(1, held))
        return rows if rows < PIECE else rows - rows % PIECE

    def reordered(self, title: str, places: Column, staging: Staging) -> "StringColumn":
        """Return the column with the string of row i at `places[i]`."""
        moved = scattered(title, self, places, staging, self.rows_at_once(staging), PIECE)
        moved.bytes = self.bytes
        return moved


def as_column(strings: Iterable[Any]) -> StringColumn:
    return strings if isinstance(strings, StringColumn) else StringColumn(map(str, strings))


def _written(numbers: Column) -> Arrays:
    return pack_strings([*map(str, numbers)])


def written_out(numbers: Column) -> StringColumn:
    """Return some numbers as strings, which are made wherever they are needed."""
    column = StringColumn()
    for span in numbers.spans():
        column.append(partial(_written, numbers.part(span)), span.stop - span.start)
    return column

"""Columns with a value for each row, which are kept in pieces and never held whole."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.files import Arrays, ScratchFile, ScratchGroup
from narrows.matrix.scratch.staging import Load, Staging

ROWS_AT_ONCE = 2**19  # in a job that holds a few numbers for each
PIECES_PER_JOB = 16


def spans_of(rows: int, length: int | None = None) -> list[slice]:
    """Cut some rows into spans, by default of `ROWS_AT_ONCE`."""
    length = length or ROWS_AT_ONCE
    return [slice(start, min(start + length, rows)) for start in range(0, rows, length)]


def _computed(function: Callable[[slice], NDArray[Any]], span: slice) -> Arrays:
    return [function(span)]


def _lengths(loads: Sequence[Load]) -> list[int]:
    return [len(load()[0]) for load in loads]


def _numbers(span: slice) -> Ints:
    return np.arange(span.start, span.stop)


class Column:
    """An array of numbers, as loaders of its pieces. A slice of it is a NumPy array.

    It travels to a job as those loaders, so a job should get only the `part` that it needs.
    """

    def __init__(self) -> None:
        self._loads: list[Load] = []
        self._starts = [0]  # the first row of each piece, and the end of the last
        self._scratch: ScratchFile | None = None
        self._last: tuple[int, NDArray[Any]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_scratch": None, "_last": None}

    @staticmethod
    def pack(values: NDArray[Any]) -> Arrays:
        """Return some values in the form that a piece's loader gives."""
        return [values]

    @staticmethod
    def unpack(arrays: Arrays) -> NDArray[Any]:
        return arrays[0]

    @classmethod
    def of_pieces(cls, loads: Iterable[Load], lengths: Iterable[int]) -> Self:
        column = cls()
        for load, length in zip(loads, lengths, strict=True):
            column.append(load, length)
        return column

    @classmethod
    def measured(cls, loads: Sequence[Load], staging: Staging) -> Self:
        """Return a column of pieces whose lengths are not known yet."""
        calls = [partial(_lengths, loads[span]) for span in spans_of(len(loads), PIECES_PER_JOB)]
        return cls.of_pieces(loads, chain.from_iterable(staging.map("Counting rows", calls)))

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        """Return a column of values that are in memory."""
        column = cls()
        for span in spans_of(len(values)):
            column.keep(values[span])
        return column

    @staticmethod
    def computed(function: Callable[[slice], NDArray[Any]], rows: int) -> "Column":
        """Return a column whose values in a span are computed wherever they are needed."""
        column = Column()
        for span in spans_of(rows):
            column.append(partial(_computed, function, span), span.stop - span.start)
        return column

    @staticmethod
    def counting(rows: int) -> "Column":
        """Return the numbers from 0 to `rows` - 1."""
        return Column.computed(_numbers, rows)

    def append(self, load: Load, length: int) -> None:
        if length:
            self._loads.append(load)
            self._starts.append(len(self) + length)

    def append_column(self, other: Self) -> None:
        for load, length in zip(other._loads, np.diff(other._starts).tolist(), strict=True):
            self.append(load, length)

    def keep(self, values: NDArray[Any]) -> Arrays:
        """Append some values by way of a temporary file, and return them as they are kept."""
        packed = self.pack(values)
        self._scratch = self._scratch or ScratchFile()
        self.append(self._scratch.keep(packed), len(values))
        return packed

    @property
    def is_local(self) -> bool:
        """Whether some of it is in this process's temporary files, and costly to send to a job."""
        return any(isinstance(load, ScratchGroup) for load in self._loads)

    def __len__(self) -> int:
        return self._starts[-1]

    def spans(self) -> list[slice]:
        """Return the rows of each piece."""
        return [slice(*ends) for ends in pairwise(self._starts)]

    def pieces(self) -> Iterator[NDArray[Any]]:
        return (self.unpack(load()) for load in self._loads)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(piece.tolist() for piece in self.pieces())

    def _piece(self, number: int) -> NDArray[Any]:
        last = self._last
        if last is None or last[0] != number:
            last = number, self.unpack(self._loads[number]())
            self._last = last
        return last[1]

    def _overlaps(self, span: slice) -> Iterator[tuple[int, int, int]]:
        """Yield each piece that has rows of a span, with their start and stop in the piece."""
        start, stop, _ = span.indices(len(self))
        for number in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, stop)):
            first, end = self._starts[number : number + 2]
            yield number, max(start, first) - first, min(stop, end) - first

    def __getitem__(self, key: Any) -> Any:
        """Return one value or a slice. That is quick only if the column is read in order."""
        if isinstance(key, slice):
            cut = [self._piece(number)[start:stop] for number, start, stop in self._overlaps(key)]
            return np.concatenate(cut) if cut else np.empty(0, np.int64)
        row = range(len(self))[key]
        number = bisect_right(self._starts, row) - 1
        return self._piece(number)[row - self._starts[number]]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def take(self, rows: Ints, dtype: type = np.int64) -> NDArray[Any]:
        """Return the values of some rows in any order, holding one piece at a time."""
        values: NDArray[Any] = np.empty(len(rows), dtype)
        piece_of_row = np.searchsorted(self._starts, rows, side="right") - 1
        for number in np.flatnonzero(np.bincount(piece_of_row)).tolist():
            chosen = np.flatnonzero(piece_of_row == number)
            values[chosen] = self._piece(number)[rows[chosen] - self._starts[number]]
        return values

    def any(self) -> bool:
        return any(piece.any() for piece in self.pieces())

    @classmethod
    def _trimmed(cls, load: Load, cut: slice) -> Arrays:
        return cls.pack(cls.unpack(load())[cut])

    def part(self, span: slice) -> Self:
        """Return some consecutive rows, with only the loaders that they need."""
        part = type(self)()
        for number, start, stop in self._overlaps(span):
            load = self._loads[number]
            if stop - start < self._starts[number + 1] - self._starts[number]:
                load = partial(self._trimmed, load, slice(start, stop))
            part.append(load, stop - start)
        return part


def of_spans(loads: Sequence[Load], spans: Sequence[slice]) -> Column:
    """Return the column that has one piece for each of some consecutive spans."""
    return Column.of_pieces(loads, (span.stop - span.start for span in spans))

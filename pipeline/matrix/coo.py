"""A matrix as a COO stream of (row, column, value), in any order. Repeated positions add up."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, issparse

from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.files import Arrays, ScratchFile
from narrows.matrix.scratch.staging import Load, Output, Put

BATCH = 2**19  # nonzeros


class CooBatch(NamedTuple):
    """Some nonzeros of a matrix, as three arrays of equal length."""

    rows: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]

    def only(self, chosen: Any) -> "CooBatch":
        """Return the nonzeros that a mask, a slice or an index array selects."""
        return CooBatch(*(array[chosen] for array in self))


def joined(parts: Iterable[CooBatch]) -> CooBatch:
    """Concatenate any number of batches into one."""
    empty = CooBatch(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.uint16))
    return CooBatch(*map(np.concatenate, zip(empty, *parts, strict=True)))


def run_starts(rows: NDArray[Any]) -> Ints:
    """Return where each run of equal neighbours starts."""
    return np.flatnonzero(np.concatenate([[len(rows) > 0], rows[1:] != rows[:-1]]))


def short_indices(indices: NDArray[Any]) -> NDArray[Any]:
    """Return indices in 16 bits if they fit, since all that is kept is read and hashed again."""
    return indices.astype(np.uint16 if indices.max(initial=0) < 2**16 else np.int32, copy=False)


def _packed(batch: CooBatch) -> Arrays:
    """Return a batch as it is kept. If its rows come in runs, their lengths are a fourth array."""
    rows, columns, values = batch.rows, short_indices(batch.columns), compact(batch.values)
    if 4 * len(starts := run_starts(rows)) > len(rows):
        return [short_indices(rows), columns, values]
    return [short_indices(rows[starts]), columns, values, np.diff(starts, append=len(rows))]


def _transposed(batch: CooBatch) -> CooBatch:
    return CooBatch(batch.columns, batch.rows, batch.values)


def _lowered(above: int, batch: CooBatch) -> CooBatch:
    return batch._replace(rows=batch.rows + above)


def _renumbered(places: Load, batch: CooBatch) -> CooBatch:
    moved = batch._replace(columns=places()[0].take(batch.columns))
    return moved.only(moved.columns >= 0) if moved.columns.min(initial=0) < 0 else moved


class CooPart(NamedTuple):
    """A batch that is loaded, and moved to its place in a matrix, only where it is needed."""

    load: Load
    size: int  # the number of nonzeros, before any are dropped
    steps: tuple[Callable[[CooBatch], CooBatch], ...] = ()

    def read(self) -> CooBatch:
        rows, columns, values, *lengths = self.load()
        rows = rows.astype(np.int32, copy=False)
        rows = np.repeat(rows, lengths[0]) if lengths else rows
        batch = CooBatch(rows, columns.astype(np.int32, copy=False), values)
        for step in self.steps:
            batch = step(batch)
        return batch

    def _then(self, step: Callable[[CooBatch], CooBatch]) -> "CooPart":
        return self._replace(steps=(*self.steps, step))

    def transposed(self) -> "CooPart":
        return self._then(_transposed)

    def below(self, rows: int) -> "CooPart":
        return self._then(partial(_lowered, rows))

    def with_columns(self, places: Load) -> "CooPart":
        """Move column j to `places[j]`, an array of int32, or drop it if that is -1."""
        return self._then(partial(_renumbered, places))

    def with_rows(self, places: Load) -> "CooPart":
        return self.transposed().with_columns(places).transposed()


@dataclass(frozen=True)
class CooStream:
    """A matrix whose nonzeros are read in batches. Each call of `batches` starts a new pass."""

    shape: tuple[int, int]
    parts: Sequence[CooPart]

    def batches(self) -> Iterator[CooBatch]:
        return map(CooPart.read, self.parts)

    def transposed(self) -> "CooStream":
        return CooStream(self.shape[::-1], [*map(CooPart.transposed, self.parts)])

    def with_columns(self, places: Ints, width: int) -> "CooStream":
        """Return a stream in which column j moves to `places[j]`, or is dropped if that is -1."""
        narrow = partial(list[Any], [places.astype(np.int32)])
        return CooStream((self.shape[0], width), [p.with_columns(narrow) for p in self.parts])

    def with_rows(self, places: Ints, height: int) -> "CooStream":
        """Return a stream in which row i moves to `places[i]`, or is dropped if that is -1."""
        return self.transposed().with_columns(places, height).transposed()

    def whole(self) -> coo_array:
        """Read the whole stream into memory."""
        rows, columns, values = joined(self.batches())
        return coo_array((values.astype(np.float64), (rows, columns)), shape=self.shape)


def compact(values: NDArray[Any]) -> NDArray[Any]:
    """Return the values as uint16 if that loses nothing, as for most counts, or else as float64."""
    if values.dtype != np.uint16 and values.size and 0 <= values.min() <= values.max() < 2**16:
        small = values.astype(np.uint16)
        if values.dtype.kind != "f" or (small == values).all():
            return small
    return values if values.dtype == np.uint16 else values.astype(np.float64, copy=False)


def put_entries(put: Put, rows: Any, columns: Any, values: Any) -> tuple[int, int]:
    """In a job, keep some nonzeros. `entries_of` turns what this returns into a part."""
    return put(_packed(CooBatch(rows, columns, values))), len(rows)


def entries_of(output: Output, fact: Sequence[int]) -> CooPart:
    return CooPart(output.groups[fact[0]], fact[1])


class CooBuffer:
    """A disk-backed buffer in which a reader collects nonzeros until it knows the shape."""

    def __init__(self, keep_zeros: bool = False) -> None:
        self.height = 0  # the number of rows that `add_rows` has appended
        self._keep_zeros = keep_zeros  # whether the zeros of dense rows are stored
        self._scratch = ScratchFile()
        self._parts: list[CooPart] = []
        self._pending: list[CooBatch] = []
        self._pending_nonzeros = 0

    def add(self, rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]) -> None:
        """Append nonzeros, given as three arrays of equal length that will not be changed."""
        for start in range(0, len(rows), BATCH):
            r, c, v = CooBatch(rows, columns, values).only(slice(start, start + BATCH))
            r, c = r.astype(np.int32, copy=False), c.astype(np.int32, copy=False)
            self._pending.append(CooBatch(r, c, compact(v)))
            self._pending_nonzeros += len(r)
            if self._pending_nonzeros >= BATCH:
                self._flush()

    def add_rows(self, matrix: Any) -> None:
        """Append a sparse or dense matrix below the rows that this method appended before."""
        if issparse(matrix):
            cells = matrix.tocoo()
            rows, columns, values = cells.row, cells.col, cells.data
        else:
            rows, columns = np.nonzero((matrix != 0) | self._keep_zeros)
            values = matrix[rows, columns]
        self.add(rows + self.height, columns, values)
        self.height += matrix.shape[0]

    def _flush(self) -> None:
        batch = self._pending[0] if len(self._pending) == 1 else joined(self._pending)
        self._parts.append(CooPart(self._scratch.keep(_packed(batch)), self._pending_nonzeros))
        self._pending, self._pending_nonzeros = [], 0

    def entries(self, rows: int, columns: int) -> CooStream:
        """Return all that was added, as a stream of shape (rows, columns)."""
        self._flush()
        return CooStream((int(rows), int(columns)), [*self._parts])

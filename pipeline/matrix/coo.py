"""A matrix as a COO stream of (row, column, value), in any order. Repeated positions add up."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, issparse

from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.files import ScratchFile, Slot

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


@dataclass(frozen=True)
class CooStream:
    """A matrix whose nonzeros are read in batches. Each call of `batches` starts a new pass."""

    shape: tuple[int, int]
    batches: Callable[[], Iterator[CooBatch]]

    def transposed(self) -> "CooStream":
        shape = self.shape[::-1]
        return CooStream(shape, lambda: (CooBatch(c, r, v) for r, c, v in self.batches()))

    def with_columns(self, places: Ints, width: int) -> "CooStream":
        """Return a stream in which column j moves to `places[j]`, or is dropped if that is -1."""
        narrow = places.astype(np.int32)

        def batches() -> Iterator[CooBatch]:
            for batch in self.batches():
                moved = narrow[batch.columns]
                yield batch._replace(columns=moved).only(moved >= 0)

        return CooStream((self.shape[0], width), batches)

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
        return small if (small == values).all() else values.astype(np.float64, copy=False)
    return values if values.dtype == np.uint16 else values.astype(np.float64, copy=False)


class CooBuffer:
    """A disk-backed buffer in which a reader collects nonzeros until it knows the shape."""

    def __init__(self, keep_zeros: bool = False) -> None:
        self.height = 0  # the number of rows that `add_rows` has appended
        self._keep_zeros = keep_zeros  # whether the zeros of dense rows are stored
        self._scratch = ScratchFile()
        self._slots: list[list[Slot]] = []
        self._pending: list[CooBatch] = []
        self._pending_nonzeros = 0

    def add(self, rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]) -> None:
        """Append nonzeros, given as three arrays of equal length."""
        for start in range(0, len(rows), BATCH):
            r, c, v = CooBatch(rows, columns, values).only(slice(start, start + BATCH))
            self._pending.append(CooBatch(r.astype(np.int32), c.astype(np.int32), compact(v)))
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
        self._slots.append([self._scratch.put(array) for array in joined(self._pending)])
        self._pending, self._pending_nonzeros = [], 0

    def entries(self, rows: int, columns: int) -> CooStream:
        """Return all that was added, as a stream of shape (rows, columns)."""
        self._flush()
        shape = int(rows), int(columns)
        return CooStream(shape, lambda: (CooBatch(*map(self._scratch.get, s)) for s in self._slots))

"""The sorted rows that jobs have left in a staging area, before they are written to a store."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats, Ints
from narrows.matrix import coo
from narrows.matrix.blocked import Matrix, as_csr, block_bounds
from narrows.matrix.cache import BlockCache
from narrows.matrix.kinds import Kind
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.files import Arrays, ScratchFile
from narrows.matrix.scratch.staging import Load, Output, Put


def put_rows(put: Put, rows: csr_array) -> dict[str, Any]:
    """In a job that keeps nothing else, keep some rows. The job must return what this returns."""
    put([np.diff(rows.indptr).astype(np.int32)])
    cuts = [slice(start, start + coo.BATCH) for start in range(0, rows.nnz, coo.BATCH)]
    for cut in cuts:
        put([coo.short_indices(rows.indices[cut]), coo.compact(rows.data[cut])])
    return {"rows": rows.shape[0], "sizes": [len(rows.data[cut]) for cut in cuts]}


def _row_ends(lengths: Load, first_nonzero: int) -> Arrays:
    return [first_nonzero + np.cumsum(lengths()[0], dtype=np.int64)]


@dataclass(frozen=True)
class StagedRows:
    """A CSR matrix as loaders of its pieces."""

    kind: Kind
    shape: tuple[int, int]
    pointers: Column  # the CSR row pointers
    pieces: list[Load]  # each gives the columns and the values of some nonzeros
    starts: Ints  # the first nonzero of each piece, and the end of the last

    @classmethod
    def of(cls, kind: Kind, shape: tuple[int, int], outputs: Iterable[Output]) -> "StagedRows":
        """Join the outputs of jobs that called `put_rows`, in the order of their rows."""
        pointers = Column.of_pieces([partial(list, [np.zeros(1, np.int64)])], [1])
        pieces: list[Load] = []
        starts = [0]
        for facts, (lengths, *others) in outputs:
            pointers.append(partial(_row_ends, lengths, starts[-1]), facts["rows"])
            pieces += others
            for size in facts["sizes"]:
                starts.append(starts[-1] + size)
        return cls(kind, shape, pointers, pieces, np.array(starts))

    def only(self, low: int, high: int) -> "StagedRows":
        """Return a copy for a job that reads only the nonzeros from `low` to `high`."""
        first = int(np.searchsorted(self.starts, low, "right")) - 1
        last = int(np.searchsorted(self.starts, high))
        starts = self.starts[first : last + 1]
        return replace(self, pointers=Column(), pieces=self.pieces[first:last], starts=starts)

    def nearby(self) -> "StagedRows":
        """Return a copy on this machine's disk, for a job that makes many passes."""
        scratch = ScratchFile()
        return replace(self, pieces=[scratch.keep(load()) for load in self.pieces])

    def entries(self, low: int, high: int) -> tuple[NDArray[np.uint32], Floats]:
        """Return the columns and the values of the nonzeros from `low` to `high`."""
        columns, values = np.empty(high - low, np.uint32), np.empty(high - low)
        needed = self.only(low, high)
        for first, load in zip(needed.starts.tolist(), needed.pieces, strict=False):
            some_columns, some_values = load()
            start, stop = max(low, first), min(high, first + len(some_values))
            here, there = slice(start - low, stop - low), slice(start - first, stop - first)
            columns[here], values[here] = some_columns[there], some_values[there]
        return columns, values

    def bands(self, nonzeros: int) -> Iterator[Callable[[], csr_array]]:
        """Yield a loader for each run of rows that has about so many nonzeros."""
        bounds = block_bounds(self.pointers)
        band_of = self.pointers.take(bounds[:-1]) // nonzeros
        cuts = bounds[[*np.unique(band_of, return_index=True)[1], -1]]
        for start, stop in pairwise(cuts.tolist()):
            needed = self.only(self.pointers[start], self.pointers[stop])
            yield partial(needed._band, self.pointers.part(slice(start, stop + 1)))

    def _block(self, indptr: Ints) -> Block:
        return Block(indptr - indptr[0], *self.entries(int(indptr[0]), int(indptr[-1])))

    def _band(self, pointers: Column) -> csr_array:
        return as_csr(self._block(pointers[:]), self.shape[1])

    def matrix(self) -> Matrix:
        bounds = block_bounds(self.pointers)

        def read(b: int) -> Block:
            return self._block(self.pointers[bounds[b] : bounds[b + 1] + 1])

        return Matrix(self.kind, self.shape, self.pointers, bounds, read, cache=BlockCache(0))

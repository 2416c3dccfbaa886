"""The sorted rows that jobs have left in a staging area, before they are written to a store."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats, Ints
from narrows.matrix import coo
from narrows.matrix.blocked import Matrix, as_csr, block_bounds
from narrows.matrix.cache import BlockCache
from narrows.matrix.kinds import Kind
from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.scratch.staging import Load, Output, Put


def put_rows(put: Put, rows: csr_array) -> list[int]:
    """In a job that keeps nothing else, keep some rows. The job must return what this returns."""
    put([np.diff(rows.indptr).astype(np.int32)])
    cuts = [slice(start, start + coo.BATCH) for start in range(0, rows.nnz, coo.BATCH)]
    for cut in cuts:
        put([coo.short_indices(rows.indices[cut]), coo.compact(rows.data[cut])])
    return [len(rows.data[cut]) for cut in cuts]


@dataclass(frozen=True)
class StagedRows:
    """A CSR matrix as loaders of its pieces."""

    kind: Kind
    shape: tuple[int, int]
    lengths: list[Load]  # each gives the numbers of nonzeros in some rows
    pieces: list[Load]  # each gives the columns and the values of some nonzeros
    starts: Ints  # the first nonzero of each piece, and the end of the last

    @classmethod
    def of(cls, kind: Kind, shape: tuple[int, int], outputs: Iterable[Output]) -> "StagedRows":
        """Join the outputs of jobs that called `put_rows`, in the order of their rows."""
        lengths, pieces, sizes = [], list[Load](), [0]
        for facts, (first, *others) in outputs:
            lengths.append(first)
            pieces += others
            sizes += facts
        return cls(kind, shape, lengths, pieces, np.cumsum(sizes))

    def only(self, low: int, high: int) -> "StagedRows":
        """Return a copy for a job that reads only the nonzeros from `low` to `high`."""
        first = int(np.searchsorted(self.starts, low, "right")) - 1
        last = int(np.searchsorted(self.starts, high))
        starts = self.starts[first : last + 1]
        return replace(self, lengths=[], pieces=self.pieces[first:last], starts=starts)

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
        matrix = self.matrix()
        band_of = matrix.indptr[matrix.bounds[:-1]] // nonzeros
        cuts = matrix.bounds[[*np.unique(band_of, return_index=True)[1], -1]]
        for start, stop in pairwise(cuts):
            indptr = matrix.indptr[start : stop + 1]
            yield partial(self.only(indptr[0], indptr[-1])._band, indptr)

    def _band(self, indptr: Ints) -> csr_array:
        entries = self.entries(int(indptr[0]), int(indptr[-1]))
        return as_csr(Block(indptr - indptr[0], *entries), self.shape[1])

    def matrix(self) -> Matrix:
        indptr = np.zeros(self.shape[0] + 1, np.int64)
        np.cumsum(np.concatenate([load()[0] for load in self.lengths]), out=indptr[1:])
        bounds = block_bounds(indptr)

        def read(b: int) -> Block:
            starts = indptr[bounds[b] : bounds[b + 1] + 1]
            return Block(starts - starts[0], *self.entries(int(starts[0]), int(starts[-1])))

        return Matrix(self.kind, self.shape, indptr, bounds, read, cache=BlockCache(0))

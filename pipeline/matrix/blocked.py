"""The matrix that methods receive: shuffled rows, read a block at a time from memory or a store."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from itertools import pairwise
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Block, Floats, Ints
from narrows.kernels.draws import permutation
from narrows.kernels.feistel import permuted
from narrows.kernels.joint import sum_counts
from narrows.matrix.cache import BlockCache
from narrows.matrix.kinds import Kind

T = TypeVar("T")
A = ParamSpec("A")
MatrixFunction = Callable[Concatenate["Matrix", A], T]

BLOCK_NONZEROS = 2**21
BLOCK_ROWS = 2**16
MOST_SHUFFLED = 2**20  # More rows get a permutation that is computed row by row.


def _do_nothing() -> None:
    pass


@dataclass(frozen=True, eq=False)
class Matrix:
    """A CSR matrix in blocks of consecutive rows. `read(b)` loads block b on a cache miss."""

    kind: Kind
    shape: tuple[int, int]
    pointers: Any  # the CSR row pointers of the whole matrix, in memory or as a lazy Zarr array
    bounds: Ints  # block b is rows bounds[b] to bounds[b + 1]
    read: Callable[[int], Block]
    name: str = ""  # the key of its blocks in the cache
    cache: BlockCache = field(default_factory=lambda: BlockCache(np.inf))
    column_names: Sequence[str] = ()  # Only a matrix of classes has them, for messages.
    expect_passes: Callable[[], None] = _do_nothing  # tells `read` that it will be asked again
    _views: dict[str, "Matrix"] = field(default_factory=dict, init=False, repr=False)
    _results: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def indptr(self) -> Ints:
        """The row pointers in memory. Work that goes block by block has no need of them."""
        return np.asarray(self.pointers[:])

    @cached_property
    def nonzeros(self) -> int:
        return int(self.pointers[-1])

    def blocks(self) -> Iterator[tuple[slice, Block]]:
        """Yield each block, preceded by the slice of rows that it covers."""
        for b in range(len(self.bounds) - 1):
            yield self.span(b), self.block(b)

    def blocks_once(self) -> Iterator[tuple[slice, Block]]:
        """Do as `blocks` does, but bypass the cache, for a matrix that is read only once."""
        return ((self.span(b), self.read(b)) for b in range(len(self.bounds) - 1))

    def block(self, b: int) -> Block:
        return self.cache.get(self.name, b, self.read, self.nonzeros)

    def span(self, b: int) -> slice:
        """Return the slice of rows that block b covers."""
        return slice(int(self.bounds[b]), int(self.bounds[b + 1]))

    def take(self, start: int, stop: int) -> csr_array:
        """Return a copy of rows `start` to `stop`."""
        first, last = np.searchsorted(self.bounds, [start, stop - 1], side="right") - 1
        parts = []
        for b in range(first, last + 1):
            rows = as_csr(self.block(b), self.shape[1])
            parts.append(rows[max(0, start - self.bounds[b]) : stop - self.bounds[b]])
        return vstack(parts, format="csr")

    def whole(self) -> csr_array:
        """Return a copy of the whole matrix in memory."""
        return self.take(0, self.shape[0])

    def with_values(self, name: str, values: Callable[[slice, Block], Floats]) -> "Matrix":
        """Return a view with the same sparsity pattern and values computed block by block."""

        def read(b: int) -> Block:
            block = self.read(b)
            return block._replace(data=values(self.span(b), block))

        return self.view(name, read=read)

    def reblocked_like(self, other: "Matrix") -> "Matrix":
        """Return a view with another matrix's block bounds, so that one pass can read both."""

        def read(b: int) -> Block:
            return as_block(self.take(other.span(b).start, other.span(b).stop))

        return self.view(f"cut at {hash(other.bounds.tobytes())}", bounds=other.bounds, read=read)

    def filled_rows(self) -> Ints:
        """Return the indices of the rows that are not empty. Empty rows get the label -1."""
        return np.flatnonzero(np.diff(self.indptr))

    @cached_property
    def is_signed(self) -> bool:
        """Say whether any value is negative."""
        return any((block.data < 0).any() for _, block in self.blocks())

    def view(self, name: str, **changes: Any) -> "Matrix":
        """Return this matrix with some fields replaced, such as the function that reads a block.

        A view holds no data: its blocks go through the same bounded cache, under `name`. The same
        name gives the same view, so that its statistics are computed once too.
        """
        if name not in self._views:
            self._views[name] = replace(self, name=f"{self.name}/{name}", **changes)
        return self._views[name]


def per_matrix(function: MatrixFunction[A, T]) -> MatrixFunction[A, T]:
    """Cache a pure function of a matrix and some hashable settings, for the life of the matrix.

    All the runs on one worker then share the result. It is outside the block cache's budget, so
    it must not grow with the number of nonzeros.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def cached(matrix: Matrix, /, *args: A.args, **kwargs: A.kwargs) -> T:
        call = signature.bind(matrix, *args, **kwargs)
        call.apply_defaults()
        key = cached, call.args[1:]
        if key not in matrix._results:
            matrix._results[key] = function(matrix, *args, **kwargs)
        return cast(T, matrix._results[key])

    return cached


def stored_order(rows: int) -> Ints:
    """Return the input position of each stored row, which is a fixed random permutation.

    Sequential methods visit rows in stored order, so input that is sorted by topic must be
    shuffled.
    """
    return stored_positions(rows, slice(0, rows))


def stored_positions(rows: int, span: slice) -> Ints:
    """Return `stored_order(rows)[span]`, in memory that does not grow with the rows."""
    if rows <= MOST_SHUFFLED:
        return permutation(rows, seed=0)[span]
    return permuted(np.arange(*span.indices(rows)), rows)


def stored_places(rows: int, positions: Ints) -> Ints:
    """Return where `stored_order(rows)` puts some rows of the input."""
    if rows > MOST_SHUFFLED:
        return permuted(positions, rows, is_inverse=True)
    places = np.empty(rows, np.int64)
    places[stored_order(rows)] = np.arange(rows)
    return places[positions]


def block_bounds(indptr: Any) -> Ints:
    """Return the row numbers that cut a matrix into blocks of bounded rows and nonzeros.

    The row pointers are read a block at a time, so they need not be in memory.
    """
    bounds = [0]
    while (start := bounds[-1]) < len(indptr) - 1:
        starts = indptr[start : start + BLOCK_ROWS + 1]
        fitting = int(np.searchsorted(starts, starts[0] + BLOCK_NONZEROS, side="right")) - 1
        bounds.append(start + max(1, fitting))
    return np.array(bounds, dtype=np.int64)


def in_memory(matrix: csr_array, kind: Kind) -> Matrix:
    """Cut a matrix that has passed `check_matrix` into blocks, which share its arrays."""
    whole = as_block(matrix)
    bounds = block_bounds(whole.indptr)
    blocks = [rows_of(whole, start, stop) for start, stop in pairwise(bounds)]
    return Matrix(kind, matrix.shape, whole.indptr, bounds, blocks.__getitem__)


def rows_of(block: Block, start: int, stop: int) -> Block:
    """Return the rows of a block from `start` to `stop`, which share its nonzeros."""
    starts = block.indptr[start : stop + 1]
    entries = slice(starts[0], starts[-1])
    return Block(starts - starts[0], block.indices[entries], block.data[entries])


def as_block(matrix: csr_array) -> Block:
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return Block(matrix.indptr.astype(np.int64), indices, matrix.data)


def repeat_per_nonzero(block: Block, of_rows: Any) -> Any:
    """Repeat each row's value in `of_rows` once for each of that row's nonzeros."""
    return np.repeat(of_rows, np.diff(block.indptr))


def row_sums(block: Block, values: Floats | None = None) -> Floats:
    """Return the sum of each row's nonzeros, or of the `values` that replace them."""
    sums = np.empty(len(block.indptr) - 1)
    sum_counts(block if values is None else block._replace(data=values), sums)
    return sums


def as_csr(block: Block, columns: int) -> csr_array:
    arrays = block.data, block.indices.view(np.int32), block.indptr.astype(np.int32)
    return csr_array(arrays, shape=(len(block.indptr) - 1, columns))

"""An external sort that turns a COO stream into shuffled rows, in two rounds of jobs.

First each job deals its parts of the stream into buckets of consecutive stored rows. Then each
bucket is gathered and sorted by a job of its own. Neighbouring nonzeros of one row move as a run.
"""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Ints
from narrows.matrix.blocked import stored_places, stored_positions
from narrows.matrix.coo import CooPart, CooStream, joined, run_starts, short_indices
from narrows.matrix.kinds import Kind
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.exchange import by_bucket, shares, stable_order
from narrows.matrix.scratch.files import ScratchGroup
from narrows.matrix.scratch.staging import Load, Put, Staging
from narrows.matrix.staged_rows import StagedRows, put_rows
from narrows.matrix.validation import are_allowed, check_matrix

MOST_AT_ONCE = 2**23  # nonzeros in one job
MOST_ROWS = 2**20  # in one bucket


class ForbiddenValueError(Exception):
    """A stream holds a value that its kind forbids. `check_values` says which."""


class RowOrder(NamedTuple):
    """A permutation of an input's rows, and its inverse."""

    positions: Column  # the input position of each stored row
    places: Column  # the stored row of each input row


def _usual_places(rows: int, span: slice) -> Ints:
    return stored_places(rows, np.arange(span.start, span.stop))


def usual_order(rows: int) -> RowOrder:
    """Return `stored_order(rows)` as columns, whose pieces any job can compute for itself."""
    positions = Column.computed(partial(stored_positions, rows), rows)
    return RowOrder(positions, Column.computed(partial(_usual_places, rows), rows))


def _runs(lengths: Any, columns: Any, values: Any, width: int) -> csr_array:
    """Return a matrix with a row for each run, so that scipy can reorder them."""
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return csr_array(
        (values, columns.astype(np.int32, copy=False), starts), shape=(len(lengths), width)
    )


def _deal(
    parts: list[CooPart],
    shape: tuple[int, int],
    span: int,
    kind: Kind,
    places: Column | None,
    put: Put,
) -> None:
    """Keep one group of runs for each bucket of `span` stored rows."""
    rows, columns, values = joined(map(CooPart.read, parts))
    if not are_allowed(values, kind):
        raise ForbiddenValueError
    starts = run_starts(rows)
    stored = stored_places(shape[0], rows[starts]) if places is None else places.take(rows[starts])
    stored = stored.astype(np.int32)
    order = stable_order(stored // span)
    runs = _runs(np.diff(starts, append=len(rows)), columns, values, shape[1])[order]
    stored, lengths = stored[order], np.diff(runs.indptr)
    for a, b in pairwise(np.searchsorted(stored // span, np.arange(-(-shape[0] // span) + 1))):
        entries = slice(runs.indptr[a], runs.indptr[b])
        some_columns = short_indices(runs.indices[entries])
        put([stored[a:b] % span, lengths[a:b], some_columns, runs.data[entries]])


def _gather(groups: list[Load], shape: tuple[int, int], kind: Kind, source: str, put: Put) -> Any:
    """Keep the rows of one bucket, as `check_matrix` makes them."""
    loaded = zip(*(load() for load in groups), strict=True)
    rows, lengths, columns, values = map(np.concatenate, loaded)
    runs = _runs(lengths, columns, values, shape[1])[stable_order(rows)]
    del loaded, columns, values
    lengths = np.bincount(rows, lengths, shape[0]).astype(np.int32)
    matrix = _runs(lengths, runs.indices, runs.data, shape[1])
    if matrix.dtype == np.uint16 and matrix.data.all():  # Such counts can only have duplicates.
        matrix.sort_indices()
        if matrix.has_canonical_format:
            return put_rows(put, matrix)
    return put_rows(put, check_matrix(matrix, source, kind=kind))


def shuffled(
    stream: CooStream, kind: Kind, source: str, staging: Staging, places: Column | None = None
) -> StagedRows:
    """Return the matrix with row i at `places[i]`, or by default in `stored_order(rows)`.

    Its values are those of `check_matrix(whole)`, but the whole is never in memory.
    """
    (rows, width), nonzeros = stream.shape, sum(part.size for part in stream.parts)
    # Each job of the first round keeps a group for each of the second, so the jobs must stay few.
    most = max(staging.sorted_at_once, min(MOST_AT_ONCE, nonzeros // 64))
    span = max(1, min(rows, MOST_ROWS, rows * most // max(1, nonzeros)))
    deals = [
        partial(_deal, share, stream.shape, span, kind, places)
        for share in shares(stream.parts, (part.size for part in stream.parts), most)
    ]
    is_local = any(isinstance(part.load, ScratchGroup) for part in stream.parts)
    buckets = by_bucket(staging.run("Dealing rows", deals, len(deals), is_local))
    gathers = []
    for groups, first in zip(buckets, range(0, rows, span), strict=True):
        shape = min(span, rows - first), width
        gathers.append(partial(_gather, groups, shape, kind, source))
    return StagedRows.of(kind, stream.shape, staging.run("Sorting rows", gathers, len(gathers)))

"""An external sort that turns a COO stream into shuffled rows, in two rounds of jobs.

First each job deals its parts of the stream into buckets of consecutive stored rows. Then each
bucket is gathered and sorted by a job of its own. Neighbouring nonzeros of one row move as a run.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.blocked import stored_order
from narrows.matrix.coo import CooPart, CooStream, joined, run_starts, short_indices
from narrows.matrix.kinds import Kind
from narrows.matrix.scratch.files import ScratchGroup
from narrows.matrix.scratch.staging import Load, Put, Staging
from narrows.matrix.staged_rows import StagedRows, put_rows
from narrows.matrix.validation import are_allowed, check_matrix

MOST_AT_ONCE = 2**23  # nonzeros in one job


class ForbiddenValueError(Exception):
    """A stream holds a value that its kind forbids. `check_values` says which."""


def _places_in(order: Ints) -> Labels:
    """Return the stored row of each input row."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


@lru_cache(maxsize=1)
def _usual_places(rows: int) -> Labels:
    return _places_in(stored_order(rows))


def _stable_order(keys: NDArray[Any]) -> NDArray[Any]:
    """Return the stable order of non-negative keys. NumPy sorts 16 bits in linear time."""
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    if keys.max(initial=0) >> 16:
        order = order[np.argsort((keys[order] >> 16).astype(np.uint16), kind="stable")]
    return order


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
    places: Labels | None,
    put: Put,
) -> None:
    """Keep one group of runs for each bucket of `span` stored rows."""
    rows, columns, values = joined(map(CooPart.read, parts))
    if not are_allowed(values, kind):
        raise ForbiddenValueError
    starts = run_starts(rows)
    stored = (_usual_places(shape[0]) if places is None else places)[rows[starts]]
    order = _stable_order(stored // span)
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
    runs = _runs(lengths, columns, values, shape[1])[_stable_order(rows)]
    del loaded, columns, values
    lengths = np.bincount(rows, lengths, shape[0]).astype(np.int32)
    matrix = _runs(lengths, runs.indices, runs.data, shape[1])
    if matrix.dtype == np.uint16 and matrix.data.all():  # Such counts can only have duplicates.
        matrix.sort_indices()
        if matrix.has_canonical_format:
            return put_rows(put, matrix)
    return put_rows(put, check_matrix(matrix, source, kind=kind))


def _shares(parts: Sequence[CooPart], most: int) -> Iterator[list[CooPart]]:
    share, size = list[CooPart](), 0
    for part in parts:
        if share and size + part.size > most:
            yield share
            share, size = [], 0
        share.append(part)
        size += part.size
    yield share


def shuffled(
    stream: CooStream, kind: Kind, source: str, staging: Staging, order: Ints | None = None
) -> StagedRows:
    """Return the matrix with its rows in an order, by default `stored_order(rows)`.

    It equals `check_matrix(whole)[order]`, but the whole is never in memory.
    """
    (rows, width), nonzeros = stream.shape, sum(part.size for part in stream.parts)
    # Each job of the first round keeps a group for each of the second, so the jobs must stay few.
    most = max(staging.sorted_at_once, min(MOST_AT_ONCE, nonzeros // 64))
    span = max(1, min(rows, rows * most // max(1, nonzeros)))
    places = None if order is None else _places_in(order)
    deals = [
        partial(_deal, share, stream.shape, span, kind, places)
        for share in _shares(stream.parts, most)
    ]
    is_local = any(isinstance(part.load, ScratchGroup) for part in stream.parts)
    dealt = [output.groups for output in staging.run("Dealing rows", deals, len(deals), is_local)]
    _usual_places.cache_clear()
    gathers = []
    for bucket, first in enumerate(range(0, rows, span)):
        shape = min(span, rows - first), width
        gathers.append(partial(_gather, [groups[bucket] for groups in dealt], shape, kind, source))
    return StagedRows.of(kind, stream.shape, staging.run("Sorting rows", gathers, len(gathers)))

"""Moving values between jobs, as in MapReduce: each job deals its values into buckets, and each
job of the next round gathers one bucket. No job then holds more than its share of the rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.columns import Column, spans_of
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.staging import Load, Output, Put, Staging

T = TypeVar("T")
C = TypeVar("C", bound=Column)


def shares(parts: Sequence[T], sizes: Iterable[int], most: int) -> Iterator[list[T]]:
    """Yield runs of parts whose sizes add up to at most `most`, unless a single one is larger."""
    share: list[T] = []
    total = 0
    for part, size in zip(parts, sizes, strict=True):
        if share and total + size > most:
            yield share
            share = []
            total = 0
        share.append(part)
        total += size
    yield share


def stable_order(keys: NDArray[Any]) -> NDArray[Any]:
    """Return the stable order of non-negative keys. NumPy sorts 16 bits in linear time."""
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    if keys.max(initial=0) >> 16:
        order = order[np.argsort((keys[order] >> 16).astype(np.uint16), kind="stable")]
    return order


def members(bucket_of: NDArray[Any], buckets: int) -> list[Ints]:
    """Return the ascending indices of each bucket's values."""
    order = stable_order(bucket_of)
    cuts = np.searchsorted(bucket_of[order], np.arange(buckets + 1))
    return [order[start:stop] for start, stop in pairwise(cuts.tolist())]


def by_bucket(outputs: Iterable[Output]) -> list[list[Load]]:
    """Return the groups of each bucket, given jobs that each kept one group for every bucket."""
    return [*map(list, zip(*(output.groups for output in outputs), strict=True))]


def concatenated(groups: Iterable[Arrays]) -> Arrays:
    """Join the first arrays of some groups, then the second, and so on."""
    return [*map(np.concatenate, zip(*groups, strict=True))]


def _deal(column: Column, places: Column, span: int, buckets: int, put: Put) -> None:
    dealt: list[list[Arrays]] = [[] for _ in range(buckets)]
    done = 0
    for values in column.pieces():
        bucket_of, offsets = np.divmod(places[done : done + len(values)].astype(np.int32), span)
        for bucket, chosen in zip(dealt, members(bucket_of, buckets), strict=True):
            bucket.append([offsets[chosen], *column.pack(values[chosen])])
        done += len(values)
    for bucket in dealt:
        put(concatenated(bucket))


def _gather(kind: type[Column], groups: list[Load], rows: int, piece: int, put: Put) -> list[int]:
    gathered = None
    for load in groups:
        offsets, *packed = load()
        values = kind.unpack(packed)
        if gathered is None:
            gathered = np.empty(rows, values.dtype)
        gathered[offsets] = values
    assert gathered is not None
    pieces = [gathered[span] for span in spans_of(rows, piece)]
    for values in pieces:
        put(kind.pack(values))
    return [*map(len, pieces)]


def scattered(
    title: str,
    column: C,
    places: Column,
    staging: Staging,
    span: int | None = None,
    piece: int | None = None,
) -> C:
    """Return a column in which the value of row i is at `places[i]`, given a permutation.

    A job holds `span` rows, and the result has pieces of at most `piece` rows.
    """
    spans = spans_of(len(column), span)
    length = spans[0].stop
    deals = (partial(_deal, column.part(s), places.part(s), length, len(spans)) for s in spans)
    buckets = by_bucket(staging.run(title, deals, len(spans), here=column.is_local))
    gathers = [
        partial(_gather, type(column), groups, own.stop - own.start, piece or length)
        for groups, own in zip(buckets, spans, strict=True)
    ]
    result = type(column)()
    for lengths, loads in staging.run(title, gathers, len(gathers)):
        result.append_column(result.of_pieces(loads, lengths))
    return result


class Answer(NamedTuple):
    """The values that some rows asked of other rows."""

    rows: Ints  # that asked, by their numbers in their own span
    others: Ints
    values: NDArray[Any]  # (distinct others, width)
    place: Ints  # of each other row in `values`


def put_questions(put: Put, rows: Ints, others: Ints, spans: Sequence[slice]) -> None:
    """In a job, keep a group for each span, in which `rows` ask for the values of its `others`."""
    for chosen in members(others // spans[0].stop, len(spans)):
        put([rows[chosen].astype(np.int32), others[chosen].astype(np.int32)])


def _answer(column: Column, first: int, width: int, questions: list[Load], put: Put) -> None:
    values = column[:].reshape(-1, width)
    for load in questions:
        rows, others = load()
        distinct, place = np.unique(others, return_inverse=True)
        put([rows, others, values[distinct - first].ravel(), place.astype(np.int32)])


def answered(
    title: str, column: Column, questions: list[list[Load]], staging: Staging, width: int = 1
) -> list[list[Load]]:
    """Look up rows of `width` values. Return what `read_answers` reads, for each job that asked.

    `questions` are the groups of `put_questions` by bucket, for the usual spans of the rows.
    """
    jobs = []
    for span, groups in zip(spans_of(len(column) // width), questions, strict=True):
        own = column.part(slice(span.start * width, span.stop * width))
        jobs.append(partial(_answer, own, span.start, width, groups))
    return by_bucket(staging.run(title, jobs, len(jobs)))


def read_answers(loads: Iterable[Load], width: int = 1) -> Iterator[Answer]:
    for load in loads:
        rows, others, values, place = load()
        yield Answer(rows, others, values.reshape(-1, width), place)

"""An order of the rows that looks random, and has those that are fitted first.

It follows from their words, so neither the input's order nor its other rows change the fit. The
fitted rows are sorted by a hash of their words and of the number of earlier rows with those words,
so that equal short answers do not lie together. Each job holds a span of rows or a range of hashes.
"""

from functools import partial
from typing import Any

import numpy as np

from narrows.kernels.arrays import Hashes, Ints
from narrows.matrix.coo import run_starts
from narrows.matrix.scratch.columns import Column, spans_of
from narrows.matrix.scratch.exchange import by_bucket, concatenated, members, scattered
from narrows.matrix.scratch.staging import Load, Put, Staging
from narrows.matrix.shuffle import RowOrder

TITLE = "Ordering rows"


def _scrambled(values: Any) -> Hashes:
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed ^ mixed >> np.uint64(29))


def _ranges(hashes: Hashes, count: int) -> list[Ints]:
    """Return the indices of the hashes in each of some equal ranges, from the lowest up."""
    high = (hashes >> np.uint64(32)).astype(np.int64)
    return members((high * count) >> 32, count)


def _copies(keys: Hashes) -> tuple[Ints, Ints, Ints]:
    """Return the fitted rows sorted by key, and the start and length of each key's run in them."""
    rows = np.flatnonzero(keys)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    starts = run_starts(keys[rows])
    return rows, starts, np.diff(starts, append=len(rows))


def _deal_copies(column: Column, buckets: int, put: Put) -> None:
    keys = column[:]
    rows, starts, copies = _copies(keys)
    distinct = keys[rows[starts]]
    for chosen in _ranges(distinct, buckets):
        put([distinct[chosen], copies[chosen].astype(np.int32)])


def _count_earlier_copies(groups: list[Load], put: Put) -> None:
    """Tell each span how many rows of earlier spans have each of its keys."""
    dealt = [load() for load in groups]
    keys, copies = concatenated(dealt)
    ascending, starts, lengths = _copies(keys)
    before = np.cumsum(copies[ascending]) - copies[ascending]
    earlier = np.empty(len(keys), np.int32)
    earlier[ascending] = before - np.repeat(before[starts], lengths)
    for reply in np.split(earlier, np.cumsum([len(some) for some, _ in dealt])[:-1]):
        put([reply])


def _deal_rows(column: Column, span: slice, replies: list[Load], put: Put) -> list[int]:
    """Deal the fitted rows by the hash that sorts them, and keep the others in a last group."""
    keys = column[:]
    rows, starts, copies = _copies(keys)
    [earlier] = concatenated(load() for load in replies)
    copy_number = np.arange(len(rows)) + np.repeat(earlier - starts, copies)
    hashes = keys[rows] ^ _scrambled(copy_number)
    ranges = _ranges(hashes, len(replies))
    for chosen in ranges:
        put([hashes[chosen], rows[chosen] + span.start])
    put([np.flatnonzero(keys == 0) + span.start])
    return [*map(len, ranges), len(keys) - len(rows)]


def _sort(groups: list[Load], put: Put) -> None:
    hashes, rows = concatenated(load() for load in groups)
    put([rows[np.argsort(hashes, kind="stable")]])


def order_by_content(keys: Column, staging: Staging) -> RowOrder:
    """Return the order of some rows, given the hashes of those that are fitted, and otherwise 0."""
    spans = spans_of(len(keys))
    parts = [*map(keys.part, spans)]
    tallies = [partial(_deal_copies, part, len(spans)) for part in parts]
    buckets = by_bucket(staging.run(TITLE, tallies, len(tallies)))
    counts = [partial(_count_earlier_copies, groups) for groups in buckets]
    replies = by_bucket(staging.run(TITLE, counts, len(counts)))
    deals = [partial(_deal_rows, *own) for own in zip(parts, spans, replies, strict=True)]
    dealt = [*staging.run(TITLE, deals, len(deals))]
    *buckets, unfitted = by_bucket(dealt)
    sizes = np.array([output.facts for output in dealt])  # (spans, buckets + 1)
    sorts = [partial(_sort, groups) for groups in buckets]
    [fitted] = by_bucket(staging.run(TITLE, sorts, len(sorts)))
    lengths = np.append(sizes[:, :-1].sum(axis=0), sizes[:, -1])
    positions = Column.of_pieces(fitted + unfitted, lengths.tolist())
    return RowOrder(positions, scattered(TITLE, Column.counting(len(keys)), positions, staging))

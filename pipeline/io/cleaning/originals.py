"""Finding the row that each row repeats, from MinHash sketches, in a time linear in the rows.

A row is compared only with the first rows that have the same four bytes in one of 16 bands
(locality-sensitive hashing). Each job holds one span of the rows, or one bucket of the bands' keys.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import SKETCH_BYTES, Ints, Labels
from narrows.kernels.passages import first_with_key
from narrows.matrix.coo import run_starts
from narrows.matrix.scratch.columns import Column, of_spans, spans_of
from narrows.matrix.scratch.exchange import (
    Answer,
    answered,
    by_bucket,
    concatenated,
    members,
    put_questions,
    read_answers,
)
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.staging import Load, Put, Staging

ALIKE = 0.7  # the least Jaccard index of a repeat
BANDS = SKETCH_BYTES // 4
COMPARED_AT_ONCE = 2**16  # pairs of sketches
TITLE = "Finding repeats"


def _first_rows(keys: NDArray[np.uint32]) -> Labels:
    table = np.full(2 ** int(2 * len(keys)).bit_length(), -1, np.int32)
    first = np.empty(len(keys), np.int32)
    first_with_key(keys, table, first)
    return first


def _bands(sketches: Column) -> Iterator[NDArray[np.uint32]]:
    """Yield each band's key for every row."""
    keys = sketches[:].view("<u4").reshape(-1, BANDS)
    return map(np.ascontiguousarray, keys.T)


def _put_bands(put: Put, bands: list[Arrays]) -> None:
    """Keep two arrays of equal length for each band, joined so that the group's record is short."""
    ends = np.cumsum([len(first) for first, _ in bands])
    put([ends, *concatenated(bands)])


def _load_bands(load: Load) -> list[Arrays]:
    ends, first, second = load()
    return [[first[start:stop], second[start:stop]] for start, stop in pairwise([0, *ends])]


def _deal_keys(sketches: Column, span: slice, buckets: int, put: Put) -> None:
    """Deal each band's distinct keys, with their first rows. So a common key swells no bucket."""
    dealt: list[list[Arrays]] = [[] for _ in range(buckets)]
    for keys in _bands(sketches):
        rows = np.flatnonzero((_first_rows(keys) == np.arange(len(keys))) & (keys != 0))
        for bucket, chosen in zip(dealt, members(keys[rows] % buckets, buckets), strict=True):
            bucket.append([keys[rows[chosen]], (rows[chosen] + span.start).astype(np.int32)])
    for bucket in dealt:
        _put_bands(put, bucket)


def _match_keys(groups: list[Load], put: Put) -> None:
    """Tell each span, band by band, which of its rows have the key of a row of an earlier span."""
    replies: list[list[Arrays]] = [[] for _ in groups]
    for band in zip(*map(_load_bands, groups), strict=True):
        keys, rows = concatenated(band)
        first = rows[_first_rows(keys)]
        later = np.flatnonzero(first != rows)
        cuts = np.searchsorted(later, np.cumsum([len(some) for some, _ in band])[:-1])
        for reply, chosen in zip(replies, np.split(later, cuts), strict=True):
            reply.append([rows[chosen], first[chosen]])
    for reply in replies:
        _put_bands(put, reply)


def _earlier_keys(parts: list[Column], spans: list[slice], staging: Staging) -> list[list[Load]]:
    """Return the replies of `_match_keys` for each span."""
    if len(spans) == 1:
        return [[]]
    deals = [partial(_deal_keys, *own, len(spans)) for own in zip(parts, spans, strict=True)]
    buckets = by_bucket(staging.run(TITLE, deals, len(deals)))
    matches = [partial(_match_keys, groups) for groups in buckets]
    return by_bucket(staging.run(TITLE, matches, len(matches)))


def _ask_for_sketches(
    sketches: Column, span: slice, matches: list[Load], spans: list[slice], put: Put
) -> None:
    """Ask for the sketch of each earlier row that is the first to share a band with a row."""
    replies = [*map(_load_bands, matches)]
    numbers = np.arange(span.start, span.stop)
    pairs = np.empty(0, np.int64)
    for band, keys in enumerate(_bands(sketches)):
        first_anywhere = numbers.copy()
        for later, earlier in (reply[band] for reply in replies):
            first_anywhere[later - span.start] = earlier
        first = first_anywhere[_first_rows(keys)]
        rows = np.flatnonzero(first != numbers)
        pairs = np.sort(np.append(pairs, (rows << 32) | first[rows]), kind="stable")
        pairs = pairs[run_starts(pairs)]
    put_questions(put, pairs >> 32, pairs & 0xFFFFFFFF, spans)


def _alike_pairs(sketches: Any, answers: Iterable[Answer]) -> Iterator[tuple[Ints, Ints]]:
    for answer in answers:
        for cut in spans_of(len(answer.rows), COMPARED_AT_ONCE):
            agrees = sketches[answer.rows[cut]] == answer.values[answer.place[cut]]
            is_alike = np.count_nonzero(agrees, axis=1) >= ALIKE * SKETCH_BYTES
            yield answer.rows[cut][is_alike], answer.others[cut][is_alike]


def _put_originals(put: Put, originals: Ints, unsettled: Ints, spans: list[slice]) -> int:
    """Ask whether the originals of some rows are repeats in turn, and keep all the originals."""
    put_questions(put, unsettled, originals[unsettled], spans)
    put([originals.astype(np.int64)])
    return len(unsettled)


def _compare(sketches: Column, answers: list[Load], spans: list[slice], put: Put) -> int:
    """Keep the earliest row that each row of a span is like."""
    own = sketches[:].reshape(-1, SKETCH_BYTES)
    no_row = spans[-1].stop
    earliest = np.full(len(own), no_row, np.int32)
    for rows, others in _alike_pairs(own, read_answers(answers, SKETCH_BYTES)):
        np.minimum.at(earliest, rows, others)
    is_repeat = earliest != no_row
    return _put_originals(put, np.where(is_repeat, earliest, -1), np.flatnonzero(is_repeat), spans)


def _follow(known: Load, answers: list[Load], spans: list[slice], put: Put) -> int:
    """Move each row whose original is a repeat on to that one's original (pointer jumping)."""
    [originals] = known()
    has_moved = np.zeros(len(originals), bool)
    for answer in read_answers(answers):
        further = answer.values[answer.place, 0]
        rows = answer.rows[further >= 0]
        originals[rows] = further[further >= 0]
        has_moved[rows] = True
    return _put_originals(put, originals, np.flatnonzero(has_moved), spans)


def find_originals(sketches: Column, staging: Staging) -> Column:
    """Return the row that each row repeats, or -1. That row repeats no other."""
    spans = spans_of(len(sketches) // SKETCH_BYTES)
    parts = [sketches.part(slice(s.start * SKETCH_BYTES, s.stop * SKETCH_BYTES)) for s in spans]
    matches = _earlier_keys(parts, spans, staging)
    jobs: list[Any] = [
        partial(_ask_for_sketches, *own, spans) for own in zip(parts, spans, matches, strict=True)
    ]
    questions = by_bucket(staging.run(TITLE, jobs, len(jobs)))
    answers = answered(TITLE, sketches, questions, staging, SKETCH_BYTES)
    jobs = [partial(_compare, *own, spans) for own in zip(parts, answers, strict=True)]
    while True:
        outputs = [*staging.run(TITLE, jobs, len(jobs))]
        *questions, pieces = by_bucket(outputs)
        originals = of_spans(pieces, spans)
        if not any(output.facts for output in outputs):
            return originals
        answers = answered(TITLE, originals, questions, staging)
        jobs = [partial(_follow, *own, spans) for own in zip(pieces, answers, strict=True)]

"""A page of rows, in one of several orders."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa

from narrows.explore.index import Index
from narrows.explore.placed import Placed
from narrows.kernels.arrays import Float32Array, Ints

PAGE = 25  # rows
LONGEST_TEXT = 100_000  # characters that are shown
STEPS = 2**16  # into which a unit of a score is divided, so that it sorts as a whole number
LAST = 2**30  # a rank after all others

Order = Literal["typical", "borderline", "newest", "random", "best"]


def _shuffled(places: Ints, seed: int) -> Ints:
    """Return a rank for each row that depends only on it and on the seed."""
    mixed = (places + seed).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(mixed >> np.uint64(34), np.int64)


def ranks_of(
    index: Index, placed: Placed, places: Ints, order: Order, scores: Float32Array | None, seed: int
) -> Ints:
    """Return a whole number for each of some rows. The lowest comes first."""
    if order == "random":
        return _shuffled(places, seed)
    if order == "newest":
        if isinstance(index.dates, str):
            return np.asarray(-index.numbers[places])
        return -index.dates.finest.of_row[places].astype(np.int64)
    if order == "best" and scores is not None:
        return (-STEPS * scores[places]).astype(np.int64)
    leads = placed.lead[places]
    if order != "borderline":  # Each leaf of a group gets its turn, however distinct the others.
        themes = placed.theme[places] + 1
        highest = np.full(themes.max(initial=0) + 1, 1e-3, np.float32)
        np.maximum.at(highest, themes, leads)
        leads = -(leads / highest[themes]).clip(min=-1)
    # A repeat adds nothing, and a row that a person has placed is in no doubt.
    is_settled = (index.originals[places] >= 0) | placed.is_moved[places]
    return np.where(is_settled, LAST, (STEPS * leads).astype(np.int64))


def page_of(places: Ints, ranks: Ints, page: int) -> Ints:
    """Return a page of some places by their ranks, without sorting them all."""
    first, last = page * PAGE, min(len(places), (page + 1) * PAGE)
    if first >= last:
        return places[:0]
    keys = np.partition(ranks * 2**32 + places, [first, last - 1])[first:last]
    return np.asarray(np.sort(keys) % 2**32)


def _values(column: pa.ChunkedArray, places: Ints) -> list[str]:
    """`take` would first copy the whole column."""
    return [column[place].as_py() for place in places.tolist()]


def shown_rows(index: Index, placed: Placed, places: Ints) -> list[dict[str, Any]]:
    originals = index.originals[places]
    repeated = np.flatnonzero(np.isin(index.numbers, originals[originals >= 0]))
    id_of = dict(zip(index.numbers[repeated].tolist(), _values(index.ids, repeated), strict=True))
    fields = {name: _values(column, places) for name, column in index.fields.items()}
    columns = {
        "place": places.tolist(),
        "id": _values(index.ids, places),
        "text": [text[:LONGEST_TEXT] for text in _values(index.texts, places)],
        "theme": [*map(str, placed.theme[places].tolist())],
        "runner_up": [*map(str, placed.runner_up[places].tolist())],
        "is_outlier": placed.is_outlier[places].tolist(),
        "is_moved": placed.is_moved[places].tolist(),
        "repeats": [id_of.get(number) for number in originals.tolist()],
        "fields": [
            [(name, own[row]) for name, own in fields.items()] for row in range(len(places))
        ],
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

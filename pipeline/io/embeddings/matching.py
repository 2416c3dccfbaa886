"""Finding each row's vector in a user's table: by id, by pandas index, or else by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.embeddings.agreement import SAMPLE, agreement
from narrows.io.embeddings.tables import VectorTable, index_labels
from narrows.kernels.arrays import Ints
from narrows.matrix.alignment import places_among
from narrows.matrix.subset import rows_of_stream, sampled_rows
from narrows.model.dataset import InputData


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def _lacking(name: str, labels: Sequence[str], order: Ints) -> InputError:
    absent = np.flatnonzero(order < 0)
    example = labels[int(absent[0])]
    return InputError(f"{name} lacks {len(absent):,} of the input's ids, such as {example!r}.")


def _by_index(labels: Sequence[str] | None, index: list[str] | None, name: str) -> Ints | None:
    """Match the rows' labels to an index, unless the two have nothing to do with each other."""
    if not labels or not index or len(set(index)) < len(index):
        return None
    order = places_among(labels, index)
    if (order >= 0).all():
        return order
    # Ids that are numbers overlap with the index of a filtered table by chance.
    if (order >= 0).any() and not all(map(str.isdecimal, index)):
        raise _lacking(name, labels, order)
    return None


def _by_words(reading: InputData, table: VectorTable, orders: list[Ints], name: str) -> Ints:
    """Of two orders that are both possible, return the one in which the vectors fit the words."""
    rows = sampled_rows(reading.values.shape[0], SAMPLE)
    counts = rows_of_stream(reading.values, rows)
    samples = (np.nan_to_num(table.array[order[rows]].astype(np.float32)) for order in orders)
    first, second = (agreement(counts, sample) for sample in samples)
    if first.is_better_than(second):
        return orders[0]
    if second.is_better_than(first):
        return orders[1]
    raise InputError(
        f"{name} can be matched to the rows by position or by number, since only one of the two "
        "has an index or ids of its own, and the words do not tell which is meant. Give both the "
        "same index or ids. To match them by position, give `embeddings` as a plain array."
    )


def _by_number(rows: int, row_index: list[str] | None, table: VectorTable) -> Ints | None:
    """Match the labels of one side to the row numbers of the other, which has no index."""
    vector_labels = table.ids or table.labels
    if vector_labels and not row_index:
        order = places_among(_numbers(rows), vector_labels)
    elif row_index and table.is_pandas and not vector_labels:
        order = places_among(row_index, _numbers(len(table.array)))
    else:
        return None
    return order if (order >= 0).all() else None


def vector_order(reading: InputData, source: Any, table: VectorTable, name: str) -> Ints:
    """Return the place of each row's vector. `source` is the input, if that came from Python."""
    rows = reading.values.shape[0]
    ids = reading.rows.get("id")
    if ids and table.ids:
        order = places_among(ids, table.ids)
        if (order < 0).any():
            raise _lacking(name, ids, order)
        return order
    is_indexed = hasattr(source, "iloc") and len(source) == rows
    row_index = index_labels(source.index) if is_indexed else None
    for labels in row_index, ids:
        by_index = _by_index(labels, table.labels, name)
        if by_index is not None:
            return by_index
    by_position = np.arange(rows)
    by_number = _by_number(rows, row_index, table)
    if len(table.array) != rows:
        if by_number is not None:
            return by_number
        raise InputError(
            f"{name} has {len(table.array):,} vectors, and the input has {rows:,} rows. Give one "
            "for each row, in the same order."
        )
    if by_number is None or np.array_equal(by_number, by_position):
        return by_position
    return _by_words(reading, table, [by_position, by_number], name)

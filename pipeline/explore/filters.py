"""The filters that apply to every view, and the rows that pass them."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field

from narrows.errors import InputError
from narrows.explore.index import Index, Periods
from narrows.explore.placed import Placed
from narrows.kernels.arrays import Float32Array, Mask

SUGGESTED = 50  # values of a column


class Filter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    query: str = Field(default="", max_length=1000)
    kind: Literal["", "outliers", "repeats", "moved"] = ""
    since: str = ""
    until: str = ""
    # Each is a column and a value. A row must have one of the values of each column.
    values: tuple[tuple[str, str], ...] = ()


class Passed(NamedTuple):
    is_passed: Mask
    scores: Float32Array | None  # in the search, if there is one
    note: str


def _shape(date: str) -> str:
    return re.sub(r"\d", "0", date)


def _in_range(periods: Periods, since: str, until: str) -> Mask:
    """An end may be any start of a period's name, so 2025-03 takes in all of March."""
    example = periods.names[-1]
    for end in filter(None, (since, until)):
        if not f"{_shape(example)}-".startswith(f"{_shape(end)}-"):
            raise InputError(f"Write a date as {example}, or only its start, and not as {end!r}.")
    is_inside = [since <= name and name[: len(until)] <= until for name in periods.names]
    return np.asarray(np.array([*is_inside, False])[periods.of_row])


def passing(index: Index, placed: Placed, wanted: Filter) -> Passed:
    is_passed = index.is_there.copy()
    if wanted.kind == "repeats":
        is_passed &= index.originals >= 0
    elif wanted.kind:
        is_passed &= placed.is_outlier if wanted.kind == "outliers" else placed.is_moved
    if wanted.since or wanted.until:
        if isinstance(index.dates, str):
            raise InputError(index.dates)
        is_passed &= _in_range(index.dates.finest, wanted.since, wanted.until)
    for column in {column for column, _ in wanted.values}:
        values = pa.array([value for own, value in wanted.values if own == column])
        is_passed &= pc.is_in(index.column(column), values).to_numpy()
    if not wanted.query.strip():
        return Passed(is_passed, None, "")
    hits = index.postings.search(wanted.query, among=is_passed)
    has_id = pc.equal(index.ids, wanted.query.strip()).to_numpy() & is_passed
    if has_id.any():
        return Passed(
            hits.is_hit | has_id, np.where(has_id, hits.scores.max() + 1, hits.scores), ""
        )
    return Passed(hits.is_hit, hits.scores, hits.note)


def common_values(index: Index, column: str, part: str) -> list[tuple[str, int]]:
    """List a column's commonest values that contain a text, with their rows."""
    values = index.column(column).filter(pa.array(index.is_there))
    if part:
        values = values.filter(pc.match_substring(values, part, ignore_case=True))
    counts = pc.value_counts(values)
    order = np.argsort(-counts.field("counts").to_numpy(), kind="stable")[:SUGGESTED]
    return [(entry["values"], entry["counts"]) for entry in counts.take(order).to_pylist()]

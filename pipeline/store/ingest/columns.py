"""Writing a long column as an array, by jobs that each write a few of its chunks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from narrows.matrix.scratch.columns import Column, spans_of
from narrows.matrix.scratch.strings import StringColumn
from narrows.store.artifacts import Draft, chunk_length

CHUNKS_PER_JOB = 16


def _write_part(
    draft: Draft, name: str, length: int, dim: str, attrs: Any, part: Column, span: slice
) -> Draft:
    draft.stream(name, length, part.pieces(), dim, attrs, span)
    return draft


def column_writes(
    draft: Draft, name: str, column: Column, dim: str, attrs: Any = None
) -> list[Callable[[], Draft]]:
    """Return the calls that write a column. Each gives a branch, which the draft must merge."""
    chunk = chunk_length(is_text=isinstance(column, StringColumn))
    return [
        partial(_write_part, draft.branch(), name, len(column), dim, attrs, column.part(span), span)
        for span in spans_of(len(column), CHUNKS_PER_JOB * chunk)
    ]

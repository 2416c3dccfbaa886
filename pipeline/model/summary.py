"""The summary of one method's runs, as tables of columns. docs/store.md describes each column."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Float32Array, Labels

Columns = dict[str, NDArray[Any]]
Table = Columns | Iterator[Columns]  # A long one comes in one or more pieces of consecutive rows.


class Recommendation(NamedTuple):
    """The recommended k, or None if there is none, and the reason in words."""

    k: int | None
    reason: str

    def why(self, was_found: bool) -> str:
        """Return the words that follow the number of themes, and say why it is that many."""
        if not was_found:
            return ", as was asked for"
        return f", since {self.reason}" if self.k else f"; {self.reason}"

    def sentence(self, method: str) -> str:
        if self.k is None:
            return f"No k is recommended for {method}: {self.reason}."
        return f"Recommended for {method}: k={self.k}, since {self.reason}."


@dataclass(frozen=True)
class Summary:
    """One method's kept partition at each k, with its metrics, clusters and hierarchy."""

    labels: Labels  # (levels, rows) in input order: the kept run at each k
    confidence: Float32Array  # the same shape
    levels: Columns  # one row per k
    clusters: Columns  # one row per cluster of each k
    nodes: Columns  # one row per node of the hierarchy, parents first
    recommendation: Recommendation
    objective: str  # in words, with its unit
    held_out_unit: str

    @property
    def leaf_k(self) -> int:
        """Return the k whose clusters are the leaves of the main tree."""
        return self.recommendation.k or int(self.levels["k"][-1])


def as_columns(rows: Sequence[Mapping[str, Any]]) -> Columns:
    """Convert a table from rows to columns. A column with text or a None has dtype object."""
    lists = {name: [row[name] for row in rows] for name in rows[0]}
    return {
        name: np.array(values, object if any(isinstance(v, str | None) for v in values) else None)
        for name, values in lists.items()
    }


def only(columns: Columns, rows: Any) -> Columns:
    """Return the rows of a table that a mask, a slice or an index array selects."""
    return {name: values[rows] for name, values in columns.items()}


def joined(table: Table, most: float = math.inf) -> Columns:
    """Return a table in one piece. No piece is read once there are `most` rows."""
    if isinstance(table, dict):
        return table
    pieces = []
    rows = 0
    for piece in table:
        pieces.append(piece)
        rows += len(next(iter(piece.values())))
        if rows >= most:
            break
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def as_rows(columns: Columns) -> list[dict[str, Any]]:
    """Convert a table from columns to rows of Python values, with None in place of NaN."""
    lists = ([None if v != v else v for v in column.tolist()] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]

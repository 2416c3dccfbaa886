"""What aggregation makes of one method's runs. docs/store.md describes each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Float32Array, Labels

Columns = dict[str, NDArray[Any]]


class Recommendation(NamedTuple):
    k: int | None
    reason: str


@dataclass(frozen=True)
class Summary:
    labels: Labels  # (levels, rows) in input order: the best run at each k
    confidence: Float32Array  # the same shape
    levels: Columns  # one entry per k
    clusters: Columns  # one entry per cluster of each k
    nodes: Columns  # one entry per node of the hierarchy, parents first
    recommendation: Recommendation
    objective: str  # in words, with its unit
    held_out_unit: str

    @property
    def leaf_k(self) -> int:
        """The k whose clusters are the leaves of the main tree."""
        return self.recommendation.k or int(self.levels["k"][-1])


def as_columns(rows: Sequence[Mapping[str, Any]]) -> Columns:
    """Text, and any column with a None, becomes an array of objects."""
    lists = {name: [row[name] for row in rows] for name in rows[0]}
    return {
        name: np.array(values, object if any(isinstance(v, str | None) for v in values) else None)
        for name, values in lists.items()
    }


def only(columns: Columns, rows: Any) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def as_values(column: NDArray[Any]) -> list[Any]:
    """Python values, with None for NaN."""
    return [None if value != value else value for value in column.tolist()]


def as_rows(columns: Columns) -> list[dict[str, Any]]:
    lists = map(as_values, columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]

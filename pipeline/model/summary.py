"""What aggregation makes of one method's runs. docs/store.md describes each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Labels, Singles

Columns = dict[str, NDArray[Any]]


class Recommendation(NamedTuple):
    k: int | None
    reason: str

    def __str__(self) -> str:
        return self.reason if self.k is None else f"k={self.k}, since {self.reason}"


@dataclass(frozen=True)
class Summary:
    labels: Labels  # (levels, rows) in input order: the best run at each k
    confidence: Singles  # the same shape
    levels: Columns  # one entry per k
    clusters: Columns  # one entry per cluster of each k
    nodes: Columns  # one entry per node of the hierarchy, parents first
    recommendation: Recommendation
    held_out_unit: str


def as_columns(rows: Sequence[Mapping[str, Any]]) -> Columns:
    """Text, and any column with a None, becomes an array of objects."""
    lists = {name: [row[name] for row in rows] for name in rows[0]}
    return {
        name: np.array(values, object if any(isinstance(v, str | None) for v in values) else None)
        for name, values in lists.items()
    }


def as_rows(columns: Columns) -> list[dict[str, Any]]:
    """Python values, with None for NaN."""
    lists = [[None if v != v else v for v in values.tolist()] for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]

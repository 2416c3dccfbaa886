"""What aggregation makes of one method's runs. docs/store.md describes each column."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from narrows.kernels.arrays import Labels

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Summary:
    labels: Labels  # (levels, rows) in input order: the best run at each k
    levels: Columns  # one entry per k
    nodes: Columns  # one entry per cluster of each k

"""What a fit returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from narrows.kernels.arrays import Float32Array, Ints, Labels

ROWS, COLUMNS = "rows", "columns"
NOTE = "note"  # the metric in which any method may leave a sentence for the user


@dataclass(frozen=True)
class Partition:
    labels: Labels  # in stored order; -1 is unassigned
    memberships: Float32Array | None = None  # (elements, clusters), if the partition is soft
    axis: str = ROWS

    def canonical_order(self, k: int) -> Ints:
        """The k clusters from the largest down; equal sizes go by their first element."""
        assigned = np.flatnonzero(self.labels >= 0)
        sizes = np.bincount(self.labels[assigned], minlength=k)
        first = np.full(k, len(self.labels))
        np.minimum.at(first, self.labels[assigned], assigned)
        return np.lexsort((first, -sizes))

    def canonical(self) -> "Partition":
        k = self.labels.max() + 1 if self.memberships is None else self.memberships.shape[1]
        order = self.canonical_order(k)
        number = np.append(np.argsort(order), -1).astype(np.int32)  # label -1 indexes the end
        soft = None if self.memberships is None else self.memberships[:, order]
        return replace(self, labels=number[self.labels], memberships=soft)


@dataclass(frozen=True)
class Result:
    objective: float
    partitions: dict[str, Partition]
    metrics: dict[str, Any] = field(default_factory=dict)  # JSON values that describe the fit
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # as lists of JSON rows
    # What else it takes to use the fit. Any that go by cluster are in the canonical order already.
    arrays: dict[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> Labels:
        return self.partitions[ROWS].labels

    def canonical(self) -> "Result":
        return replace(self, partitions={n: p.canonical() for n, p in self.partitions.items()})

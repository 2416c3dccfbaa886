"""The result that a fit returns, and the partitions in it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from narrows.kernels.arrays import Float32Array, Ints, Labels

ROWS, COLUMNS = "rows", "columns"
FINEST = (
    "finest"  # the metric that gives the leaves that held-out rows support, beside a stable cut
)
NOTE = "note"  # the metric in which any method may leave a sentence for the user


@dataclass(frozen=True)
class Partition:
    """A hard or soft clustering of the rows or the columns."""

    labels: Labels  # in stored order; -1 is unassigned
    memberships: Float32Array | None = None  # (elements, clusters), if the partition is soft
    axis: str = ROWS

    def canonical_order(self, k: int) -> Ints:
        """Return the k clusters from the largest down. Ties are ordered by their first element."""
        assigned = np.flatnonzero(self.labels >= 0)
        sizes = np.bincount(self.labels[assigned], minlength=k)
        first = np.full(k, len(self.labels))
        np.minimum.at(first, self.labels[assigned], assigned)
        return np.lexsort((first, -sizes))

    def canonical(self) -> "Partition":
        """Return the partition with its clusters renumbered in canonical order."""
        k = self.labels.max() + 1 if self.memberships is None else self.memberships.shape[1]
        order = self.canonical_order(k)
        number = np.append(np.argsort(order), -1).astype(np.int32)  # label -1 indexes the end
        soft = None if self.memberships is None else self.memberships[:, order]
        return replace(self, labels=number[self.labels], memberships=soft)


@dataclass(frozen=True)
class Result:
    """The objective, partitions and other outputs of one fit.

    `arrays` holds whatever else is needed to use the fit. Those that are indexed by cluster must
    already be in canonical order, since `canonical` does not reorder them.
    """

    objective: float
    partitions: dict[str, Partition]
    metrics: dict[str, Any] = field(default_factory=dict)  # JSON values that describe the fit
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # as lists of JSON rows
    arrays: dict[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> Labels:
        return self.partitions[ROWS].labels

    def canonical(self) -> "Result":
        """Return the result with the clusters of every partition numbered from the largest down."""
        return replace(self, partitions={n: p.canonical() for n, p in self.partitions.items()})


def to_input_order(values: Any, position: Ints) -> Any:
    """Undo the shuffle of an array whose first axis is the stored rows."""
    result = np.empty_like(values)
    result[position] = values
    return result

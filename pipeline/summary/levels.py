"""The parts of the table of k that do not depend on how a method found its partitions."""

from typing import Any

from narrows.kernels.arrays import Labels
from narrows.matrix.classes import encode_classes
from narrows.matrix.kinds import GROUP
from narrows.metrics.label_scores import label_scores
from narrows.store.datasets import StoredDataset


class KnownClasses:
    """The true labels and the groups of a data set's rows, if it has any."""

    def __init__(self, dataset: StoredDataset) -> None:
        names = dataset.annotation("label")
        self._truth = None if names is None else encode_classes(names[dataset.position])[0]
        self._groups = dataset.encode_classes(GROUP)[0] if GROUP in dataset.digests else None

    def scores(self, labels: Labels) -> dict[str, Any]:
        """Return how well a partition, in stored order, agrees with them."""
        scores = {} if self._truth is None else label_scores(self._truth, labels)
        if self._groups is not None:
            scores["group_ami"] = label_scores(self._groups, labels)["ami"]
        return scores

"""The parts of the table of k that do not depend on how a method found its partitions."""

from typing import Any

from narrows.kernels.arrays import Labels
from narrows.matrix.kinds import GROUP, LABEL
from narrows.metrics.label_scores import label_scores
from narrows.store.datasets import StoredDataset


class KnownClasses:
    """The true labels and the groups of a data set's rows, if it has any."""

    def __init__(self, dataset: StoredDataset) -> None:
        self._truth = dataset.encode_classes(LABEL)[0] if LABEL in dataset.digests else None
        self._groups = dataset.encode_classes(GROUP)[0] if GROUP in dataset.digests else None

    def scores(self, labels: Labels) -> dict[str, Any]:
        """Return how well a partition, in stored order, agrees with them."""
        scores = {} if self._truth is None else label_scores(self._truth, labels)
        if self._groups is not None:
            scores["group_ami"] = label_scores(self._groups, labels)["ami"]
        return scores

"""The first rows of a large data set, read as a data set of their own. Nothing is copied.

Rows are stored shuffled and with the repeats last, so these are a random sample of distinct rows.
"""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.matrix.kinds import MAIN
from narrows.model.keys import content_key
from narrows.store.artifacts import Artifact
from narrows.store.datasets import StoredDataset

if TYPE_CHECKING:
    from narrows.matrix.blocked import Matrix


def sample_digests(digests: dict[str, str], rows: int) -> dict[str, str]:
    return {name: content_key(digest, "first", rows) for name, digest in digests.items()}


class Sample(StoredDataset):
    """Its input is its own rows, in the order that they have in the whole input."""

    def __init__(self, artifact: Artifact, rows: int) -> None:
        super().__init__(artifact)
        self.whole = StoredDataset(artifact)
        self.rows = rows
        self.distinct = rows
        self.digests = sample_digests(self.digests, rows)
        self.fingerprint = self.digests[MAIN]
        self._bounds = [*(bound for bound in self.whole.metadata["bounds"] if bound < rows), rows]
        self.spans = [slice(*ends) for ends in pairwise(self._bounds)]

    def __reduce__(self) -> tuple[Any, ...]:
        return sample_of, (self.whole, self.rows)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        pointers = self.artifact.read(f"{MAIN}/indptr", slice(self.rows + 1))
        return self.whole.metadata | {
            "shape": [self.rows, self.whole.metadata["shape"][1]],
            "nonzeros": int(pointers[-1]),
            "filled_rows": int(np.count_nonzero(np.diff(pointers))),
            "bounds": self._bounds,
        }

    @cached_property
    def whole_matrices(self) -> dict[str, Matrix]:
        from narrows.matrix.subset import head

        return {MAIN: head(self.whole.whole_matrices[MAIN], self.rows)}

    @cached_property
    def _whole_position(self) -> Ints:
        return self.whole.position_in(slice(0, self.rows))

    @cached_property
    def numbers(self) -> Ints:
        """The index of each of its rows in the whole input, in ascending order."""
        return np.sort(self._whole_position)

    @cached_property
    def position(self) -> Ints:
        return np.searchsorted(self.numbers, self._whole_position)

    def position_in(self, span: slice) -> Ints:
        return self.position[span]


def sample_of(dataset: StoredDataset, rows: int | None) -> StoredDataset:
    """Return a sample of so many rows, or with None the data set itself."""
    return dataset if rows is None else Sample(dataset.artifact, rows)

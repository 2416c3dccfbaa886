"""The distances between all the rows, for the methods that need an n x n matrix."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.space import Space, SpaceParams
from narrows.model.dendrogram import Dendrogram
from narrows.model.problem import Problem

CHUNK = 2**22  # pairs


class DistanceParams(SpaceParams):
    metric: Literal["auto", "euclidean", "cosine", "manhattan"] = Field(
        "auto",
        description="the distance between rows; auto is cosine for weighted counts and else "
        "euclidean. For similarities it is always how far each falls short of the largest",
    )


class Distances:
    """From the rows that are not left out, or from new ones, to those."""

    def __init__(self, problem: Problem[Any], new: Matrix | None = None) -> None:
        matrix, metric = problem.matrix, problem.params.metric
        is_text = matrix.kind == "counts" and problem.params.weighting != "counts"
        self._metric = metric.replace("auto", "cosine" if is_text else "euclidean")
        self._is_own, self._top = new is None, None
        if matrix.kind == "similarities":
            fitted, self.kept = (np.diff(rows.indptr) > 0 for rows in (matrix, new or matrix))
            self._rows = self._fitted = (new or matrix).whole()[self.kept][:, fitted]
            self._top = max(0.0, *(block.data.max(initial=0) for _, block in matrix.blocks()))
        else:
            own = Space(problem)
            asking = Space(problem, new) if new else own
            self._rows, self._fitted, self.kept = asking.points, own.points, asking.kept
        self.count = int(self.kept.sum())

    def chunks(self, to: Any = slice(None)) -> Iterator[Floats]:
        """Consecutive rows of the matrix, with the columns `to`."""
        from sklearn.metrics import pairwise_distances  # slow to import

        step = max(1, CHUNK // max(self._fitted.shape))
        for start in range(0, self.count, step):
            rows = self._rows[start : start + step]
            if self._top is None:
                chunk = pairwise_distances(rows, self._fitted[to], self._metric)
            else:
                chunk = self._top - rows.toarray()[:, to]
            if self._is_own:
                np.fill_diagonal(chunk[:, start:], 0)
            yield chunk


def linked(chunks: Iterable[Floats], kept: Any, method: str) -> Dendrogram:
    """scipy's linkage of the rows that are `kept`."""
    from scipy.cluster.hierarchy import linkage  # slow to import

    count = int(kept.sum())
    condensed, filled = np.empty(count * (count - 1) // 2), 0
    for row, distances in enumerate(row for chunk in chunks for row in chunk):
        condensed[filled : filled + count - row - 1] = distances[row + 1 :]
        filled += count - row - 1
    merges = linkage(condensed, method) if count > 1 else np.empty((0, 4))
    leaf_of = list(range(count))
    for first in merges[:, 0].astype(int).tolist():
        leaf_of.append(leaf_of[first])
    leaf = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    return Dendrogram(
        leaf, np.array(leaf_of, np.int32)[merges[:, :2].astype(int)], np.append(0, merges[:, 2])
    )

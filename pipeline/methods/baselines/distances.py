"""The distances between all the rows, for the methods that need an n x n matrix."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.space import LatentSpaceParams, Space
from narrows.model.dendrogram import Dendrogram
from narrows.model.problem import Problem

CHUNK = 2**22  # the number of distances that are computed at a time


class DistanceParams(LatentSpaceParams):
    """The parameters of a method that works on the distances between rows."""

    metric: Literal["auto", "euclidean", "cosine", "manhattan"] = Field(
        "auto",
        description="the distance between rows; auto is cosine for weighted counts and euclidean "
        "otherwise. For similarities, it is always the largest similarity minus the pair's",
    )


class Distances:
    """The distances to the fitted rows, from those same rows or from `new` ones.

    Empty rows of counts or similarities are left out. `kept` marks the rows from which distances
    are measured, and `count` is their number. `metrics` is what a result must record.
    """

    def __init__(self, problem: Problem[Any], new: Matrix | None = None) -> None:
        matrix, metric = problem.matrix, problem.params.metric
        is_text = matrix.kind == "counts" and problem.params.weighting != "counts"
        self._metric = metric.replace("auto", "cosine" if is_text else "euclidean")
        self._is_square, self._max_similarity = new is None, None
        self.metrics: dict[str, int] = {}
        if matrix.kind == "similarities":
            fitted, self.kept = (np.diff(rows.indptr) > 0 for rows in (matrix, new or matrix))
            self._rows = self._fitted = (new or matrix).whole()[self.kept][:, fitted]
            self._max_similarity = max(0.0, *(b.data.max(initial=0) for _, b in matrix.blocks()))
        else:
            own = Space(problem)
            queries = Space(problem, new) if new else own
            self._rows, self._fitted, self.kept = queries.points, own.points, queries.kept
            self.metrics = own.metrics
        self.count = int(self.kept.sum())

    def chunks(self, to: Any = slice(None)) -> Iterator[Floats]:
        """Yield the distance matrix in chunks of rows, keeping only the columns `to`."""
        from sklearn.metrics import pairwise_distances  # slow to import

        step = max(1, CHUNK // max(self._fitted.shape))
        for start in range(0, self.count, step):
            rows = self._rows[start : start + step]
            if self._max_similarity is None:
                chunk = pairwise_distances(rows, self._fitted[to], self._metric)
            else:
                chunk = self._max_similarity - rows.toarray()[:, to]
            if self._is_square:
                np.fill_diagonal(chunk[:, start:], 0)
            yield chunk


def linkage_tree(chunks: Iterable[Floats], kept: Any, method: str) -> Dendrogram:
    """Return the dendrogram of the `kept` rows, from the chunks of their distance matrix.

    `method` names one of SciPy's linkage methods.
    """
    from scipy.cluster.hierarchy import linkage  # slow to import

    count = int(kept.sum())
    condensed, filled = np.empty(count * (count - 1) // 2), 0
    for row, distances in enumerate(row for chunk in chunks for row in chunk):
        condensed[filled : filled + count - row - 1] = distances[row + 1 :]
        filled += count - row - 1
    merges = linkage(condensed, method) if count > 1 else np.empty((0, 4))
    leaf_of = list(range(count))  # one leaf under each node of SciPy's tree
    for first in merges[:, 0].astype(int).tolist():
        leaf_of.append(leaf_of[first])
    leaf = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    merged_leaves = np.array(leaf_of, np.int32)[merges[:, :2].astype(int)]
    return Dendrogram(leaf, merged_leaves, np.append(0, merges[:, 2]))

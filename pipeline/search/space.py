"""The space in which the classical methods work. It is held in memory."""

import warnings
from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, issparse, safely_cast_index_arrays

from narrows.kernels.arrays import Floats, Labels
from narrows.model.frame import frame_of
from narrows.model.kinds import REDUCED
from narrows.model.matrix import Matrix
from narrows.model.method import Footprint, Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Settings
from narrows.proximity.points import as_points, projected

FOOTPRINT = Footprint(row=100, row_cluster=32, column_cluster=48, entry=48)
DENSE = 0.25  # the share of nonzeros above which points are an ordinary array
TESTED = 2000  # rows of a cluster, in the Duda-Hart test


class SpaceParams(Settings):
    standardise: bool = Field(
        False, description="whether each column is divided by its standard deviation first"
    )


class Space:
    """The points of the rows that are not left out: an array, or a sparse one."""

    def __init__(self, problem: Problem[Any], new: Matrix | None = None) -> None:
        matrix, scores = problem.matrix, problem.matrices.get(REDUCED)
        self.kept = (np.diff((new or matrix).indptr) > 0) | (matrix.kind == "vectors")
        points: Any
        if scores is None:
            points = as_points(matrix, new).whole()
        else:
            points = csr_array(projected(matrix, scores, new)) if new else scores.whole()
        if problem.params.standardise:
            points = csr_array(points * frame_of(scores or as_points(matrix))[1])
        if scores is not None and matrix.kind == "counts":  # Of length 1 again, as in LSA.
            points = csr_array(
                points * np.maximum((points**2).sum(axis=1), 1e-300)[:, None] ** -0.5
            )
        fitted, points = scores or matrix, points[self.kept]
        is_dense = fitted.indptr[-1] > DENSE * fitted.shape[0] * fitted.shape[1]
        self.points = points.toarray() if is_dense else as_32_bit(points)
        self.count, self.dimensions = points.shape

    def dense(self) -> Floats:
        return np.asarray(self.points.toarray() if issparse(self.points) else self.points)

    def squared_distances(self, centres: Floats) -> Floats:
        """(points, k). Dense ones are centred first, or a large offset would cancel every digit."""
        origin = 0 if issparse(self.points) else centres.mean(axis=0)
        points, centres = self.points - origin, centres - origin
        squares = (points**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1)
        return np.asarray(np.maximum(squares - 2 * (points @ centres.T), 0))

    def means(self, weights: Any, before: Floats | None = None) -> Floats:
        """By weights, (points, k). A centre with none stays where it was `before`."""
        sums, totals = weights.T @ self.points, weights.sum(axis=0)[:, None]
        sums = sums.toarray() if issparse(sums) else sums
        return np.where(
            totals > 0, sums / np.maximum(totals, 1e-300), 0 if before is None else before
        )

    def k_means(self, k: int, seed: int, **settings: Any) -> Any:
        """scikit-learn's, fitted."""
        from sklearn.cluster import KMeans  # slow to import
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of copies
            return KMeans(k, n_init=1, random_state=seed % 2**32, **settings).fit(self.points)

    def spread(self, values: Any, fill: float = -1) -> Any:
        """From the points to all the rows."""
        whole = np.full(
            (len(self.kept), *values.shape[1:]), fill, np.int32 if values.ndim == 1 else np.float32
        )
        whole[self.kept] = values
        return whole

    def result(
        self, objective: float, found: Any, figures: dict[str, Any], **by_cluster: Any
    ) -> Result:
        """From labels or memberships, and arrays that have a row for each cluster."""
        if found.ndim == 1:
            partition = Partition(self.spread(found))
            order = partition.canonical_order(int(found.max()) + 1)[: len(np.unique(found))]
        else:
            partition = Partition(self.spread(found.argmax(axis=1)), self.spread(found, 0))
            order = partition.canonical_order(found.shape[1])
        arrays = {name: values[order] for name, values in by_cluster.items()}
        return Result(float(objective), {ROWS: partition.canonical()}, figures, arrays=arrays)


def as_32_bit(points: csr_array) -> csr_array:
    """scikit-learn takes no other indices."""
    points.indices, points.indptr = safely_cast_index_arrays(points, np.int32)
    return points


def nearest_centre(problem: Problem[Any], result: Result, new: Matrix) -> Labels:
    space = Space(problem, new)
    labels: Labels = space.spread(space.squared_distances(result.arrays["centres"]).argmin(axis=1))
    return labels


def duda_hart(problem: Problem[Any], labels: Labels) -> dict[str, Any]:
    """How many clusters are too wide to be one spherical Gaussian, at the level 0.001."""
    if problem.matrix.kind == "similarities":
        return {}
    space, count = Space(problem), 0
    every, labels, d = space.points, labels[space.kept], space.dimensions
    for c in np.unique(labels):
        space.points = every[np.flatnonzero(labels == c)[:TESTED]]
        rows = space.points.shape[0]
        whole = space.squared_distances(space.means(np.ones((rows, 1)))).sum()
        if rows > 2 and whole > 0:
            bar = 1 - 2 / (np.pi * d) - 3.09 * np.sqrt(2 * (1 - 8 / (np.pi**2 * d)) / (rows * d))
            count += space.k_means(2, 0).inertia_ / whole < bar
    return {"duda_hart": int(count)}

"""The space in which the classical methods work. It is held in memory."""

import warnings
from copy import copy
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array, issparse, safely_cast_index_arrays
from threadpoolctl import ThreadpoolController

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import REDUCED
from narrows.matrix.statistics import column_sums, is_dense
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Settings
from narrows.preprocess.reduction import as_points, projected, reduced


class SpaceParams(Settings):
    weighting: Literal["log-tfidf", "counts"] = Field(
        "log-tfidf",
        description="what counts become: log-tf-idf rows of length 1, or as they are, like vectors",
    )
    standardise: bool = Field(
        False, description="whether each column is divided by its standard deviation first"
    )


class Space:
    """The points of the rows that are not left out: an array, or a sparse one."""

    def __init__(self, problem: Problem[Any], new: Matrix | None = None) -> None:
        matrix, scores = problem.matrix, problem.matrices.get(REDUCED)
        self.kept = (np.diff((new or matrix).indptr) > 0) | (matrix.kind == "vectors")
        standardise = problem.params.standardise
        if is_unweighted := matrix.kind == "counts" and problem.params.weighting == "counts":
            matrix = matrix.view("as vectors", kind="vectors")
            new = new and new.view("as vectors", kind="vectors")
        if scores is None:
            points = as_points(matrix, new, standardise).whole()
        else:
            if standardise or is_unweighted:  # The stored reduction is by the defaults.
                scores = reduced(matrix, scores.shape[1], standardise)
            points = (
                csr_array(projected(matrix, scores, new, standardise)) if new else scores.whole()
            )
            points = points[:, column_sums(scores, presence=True) > 0]
        if scores is not None and matrix.kind == "counts":  # Of length 1 again, as in LSA.
            points = csr_array(
                points * np.maximum((points**2).sum(axis=1), 1e-300)[:, None] ** -0.5
            )
        points = points[self.kept]
        self.points: Any = points.toarray() if is_dense(scores or matrix) else as_32_bit(points)
        self.count, self.dimensions = points.shape

    def among(self, points: Ints) -> "Space":
        """For arithmetic on some of the points."""
        part = copy(self)
        part.points, part.count = self.points[points], len(points)
        return part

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
        """scikit-learn's, fitted. Its warning of too few distinct rows is given elsewhere."""
        from sklearn.cluster import KMeans  # slow to import
        from sklearn.exceptions import ConvergenceWarning

        with one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return KMeans(k, n_init=1, random_state=seed % 2**32, **settings).fit(self.points)

    def scatter(self) -> float:
        """The sum of squared distances from the mean."""
        return float(self.squared_distances(self.means(np.ones((self.count, 1)))).sum())

    def result(
        self, objective: float, found: Any, metrics: dict[str, Any], **by_cluster: Any
    ) -> Result:
        """From labels or memberships, and arrays that have a row for each cluster."""
        if found.ndim == 1:
            partition = Partition(labels_of(self.kept, found))
            order = partition.canonical_order(int(found.max()) + 1)[: len(np.unique(found))]
        else:
            memberships = np.zeros((len(self.kept), found.shape[1]), np.float32)
            memberships[self.kept] = found
            partition = Partition(labels_of(self.kept, found.argmax(axis=1)), memberships)
            order = partition.canonical_order(found.shape[1])
        arrays = {name: values[order] for name, values in by_cluster.items()}
        return Result(float(objective), {ROWS: partition.canonical()}, metrics, arrays=arrays)


@cache
def _openmp() -> Any:
    import sklearn.cluster  # noqa: F401  The controller sees only the libraries that are loaded.

    return ThreadpoolController().select(user_api="openmp")


def one_thread() -> Any:
    """For scikit-learn's k-means, whose threads add up their sums in the order that they end."""
    return _openmp().limit(limits=1)


def as_32_bit(points: csr_array) -> csr_array:
    """scikit-learn takes no other indices."""
    points.indices, points.indptr = safely_cast_index_arrays(points, np.int32)
    return points


def labels_of(kept: NDArray[np.bool_], of_points: Any) -> Labels:
    """Of all the rows. Those that are not kept get -1."""
    labels = np.full(len(kept), -1, np.int32)
    labels[kept] = of_points
    return labels

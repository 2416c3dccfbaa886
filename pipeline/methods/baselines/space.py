"""The rows as points in memory, weighted and reduced as the classical methods need them."""

import warnings
from copy import copy
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array, issparse, safely_cast_index_arrays
from threadpoolctl import ThreadpoolController

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import REDUCED
from narrows.matrix.statistics import column_sums, is_dense
from narrows.model.latent import DIMENSIONS, LatentParams, latent_dimensions, latent_metrics
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Settings
from narrows.preprocess.latent import latent_points
from narrows.preprocess.reduction import as_points, projected, reduced

SAMPLE = 1000  # the rows from which the effective dimension is estimated


class SpaceParams(Settings):
    """The parameters that say how rows become points."""

    weighting: Literal["log-tfidf", "counts"] = Field(
        "log-tfidf",
        description="whether counts become log-tf-idf rows of length 1 or are used as they are",
    )
    standardise: bool = Field(
        False, description="whether each column is divided by its standard deviation first"
    )


class LatentSpaceParams(LatentParams, SpaceParams):
    """The same parameters, for a method that reduces wide counts first."""


def check_same_space(problem: Problem[Any], result: Result) -> None:
    """Raise InputError if a stored run was fitted in another space than new rows would be."""
    rank = latent_dimensions(problem.params, problem.matrix, problem.matrices)
    if result.metrics.get(DIMENSIONS, 0) != rank:
        raise InputError(
            f"This run was not fitted in the {rank} latent dimensions that its method now uses, so "
            "it cannot label new rows. Run the sweep again."
        )


class Space:
    """The points of a problem's rows, or of `new` rows transformed in the same way.

    `kept` marks the rows that have a point: every vector, and any other row that is not empty.
    `points` is a dense or sparse array of shape (count, dimensions). `metrics` is what a result
    must record of the space.
    """

    def __init__(self, problem: Problem[Any], new: Matrix | None = None) -> None:
        matrix, scores = problem.matrix, problem.matrices.get(REDUCED)
        self.kept = (np.diff((new or matrix).indptr) > 0) | (matrix.kind == "vectors")
        standardise = problem.params.standardise
        is_unweighted = matrix.kind == "counts" and problem.params.weighting == "counts"
        if is_unweighted:
            matrix = matrix.view("as vectors", kind="vectors")
            new = new and new.view("as vectors", kind="vectors")
        rank = latent_dimensions(problem.params, matrix, problem.matrices)
        self.metrics = latent_metrics(rank)
        if rank:
            scores = latent_points(matrix, rank)
            points = latent_points(matrix, rank, new).whole()
        elif scores is None:
            points = as_points(matrix, new, standardise).whole()
        else:
            if standardise or is_unweighted:  # The stored reduction used the default parameters.
                scores = reduced(matrix, scores.shape[1], standardise)
            if new:
                points = csr_array(projected(matrix, scores, new, standardise))
            else:
                points = scores.whole()
            points = points[:, column_sums(scores, presence=True) > 0]
            if matrix.kind == "counts":  # Scale the rows to length 1 again, as LSA does.
                squares = np.maximum((points**2).sum(axis=1), 1e-300)
                points = csr_array(points * squares[:, None] ** -0.5)
        points = points[self.kept]
        self.points: Any = points.toarray() if is_dense(scores or matrix) else _as_32_bit(points)
        self.count, self.dimensions = points.shape

    def among(self, points: Ints) -> "Space":
        """Return a copy that holds only the given points. Its `kept` is not updated."""
        part = copy(self)
        part.points, part.count = self.points[points], len(points)
        return part

    def dense(self) -> Floats:
        return np.asarray(self.points.toarray() if issparse(self.points) else self.points)

    def squared_distances(self, centres: Floats) -> Floats:
        """Return the squared distance from each point to each centre, with shape (points, k).

        Dense points are centred first, because a large offset would cancel every digit.
        """
        origin = 0 if issparse(self.points) else centres.mean(axis=0)
        points, centres = self.points - origin, centres - origin
        squares = (points**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1)
        return np.asarray(np.maximum(squares - 2 * (points @ centres.T), 0))

    def means(self, weights: Any, before: Floats | None = None) -> Floats:
        """Return the k means under `weights`, which has shape (points, k).

        A centre with no weight stays where it was `before`, or is 0 if that is not given.
        """
        sums, totals = weights.T @ self.points, weights.sum(axis=0)[:, None]
        sums = sums.toarray() if issparse(sums) else sums
        fallback = 0 if before is None else before
        return np.where(totals > 0, sums / np.maximum(totals, 1e-300), fallback)

    def k_means(self, k: int, seed: int, **settings: Any) -> Any:
        """Return scikit-learn's KMeans, fitted to the points from one start.

        Its warning about too few distinct rows is silenced, because that is reported elsewhere.
        """
        from sklearn.cluster import KMeans  # slow to import
        from sklearn.exceptions import ConvergenceWarning

        with one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return KMeans(k, n_init=1, random_state=seed % 2**32, **settings).fit(self.points)

    def scatter(self) -> float:
        """Return the sum of the squared distances from the mean."""
        return float(self.squared_distances(self.means(np.ones((self.count, 1)))).sum())

    def effective_dimensions(self) -> float:
        """Return the number of directions in which the points really vary.

        It is the participation ratio of their covariance's eigenvalues, (sum l)^2 / sum l^2, which
        is d for a sphere in d dimensions. The rows are in random order, so the first are a sample.
        """
        sample = self.points[:SAMPLE]
        sample = sample if issparse(sample) else sample - sample.mean(axis=0)
        products = sample @ sample.T
        products = products.toarray() if issparse(products) else products
        for axis in 0, 1:
            products = products - products.mean(axis=axis, keepdims=True)
        squares = (products**2).sum()
        return float(np.trace(products) ** 2 / squares) if squares else 1.0

    def result(
        self, objective: float, found: Any, metrics: dict[str, Any], **by_cluster: Any
    ) -> Result:
        """Return a result with its clusters in canonical order.

        `found` holds the points' labels, or their memberships with shape (points, k). Each array in
        `by_cluster` has a row for each cluster, and is stored in the same order.
        """
        if found.ndim == 1:
            partition = Partition(labels_of(self.kept, found))
            order = partition.canonical_order(int(found.max()) + 1)[: len(np.unique(found))]
        else:
            memberships = np.zeros((len(self.kept), found.shape[1]), np.float32)
            memberships[self.kept] = found
            partition = Partition(labels_of(self.kept, found.argmax(axis=1)), memberships)
            order = partition.canonical_order(found.shape[1])
        arrays = {name: values[order] for name, values in by_cluster.items()}
        return Result(
            float(objective), {ROWS: partition.canonical()}, metrics | self.metrics, arrays=arrays
        )


@cache
def _openmp() -> Any:
    import sklearn.cluster  # noqa: F401  The controller sees only the libraries that are loaded.

    return ThreadpoolController().select(user_api="openmp")


def one_thread() -> Any:
    """Return a context manager that limits OpenMP to one thread.

    The threads of scikit-learn's k-means add up their sums in the order in which they finish, so a
    result from several threads cannot be reproduced.
    """
    return _openmp().limit(limits=1)


def _as_32_bit(points: csr_array) -> csr_array:
    """Cast the indices to int32 in place, because scikit-learn accepts no others."""
    points.indices, points.indptr = safely_cast_index_arrays(points, np.int32)
    return points


def labels_of(kept: NDArray[np.bool_], of_points: Any) -> Labels:
    """Return a label for every row from those of the points. Rows that are not kept get -1."""
    labels = np.full(len(kept), -1, np.int32)
    labels[kept] = of_points
    return labels

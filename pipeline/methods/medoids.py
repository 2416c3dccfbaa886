"""k-medoids by swaps (PAM): each cluster is the rows nearest to one of them."""

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.classical import swap_medoids
from narrows.kernels.draws import permutation
from narrows.model.matrix import Matrix
from narrows.model.method import Objective, Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.search.distances import DistanceParams, Distances
from narrows.search.point_methods import FOOTPRINT, point_method
from narrows.search.space import labels_of


class Params(DistanceParams):
    max_iter: int = Field(
        100, ge=1, description="the most passes, in which each row is tried as a medoid"
    )


def fit(problem: Problem[Params]) -> Result:
    distances, k = Distances(problem), problem.k
    table, filled = np.empty((distances.count, distances.count), np.float32), 0
    for chunk in distances.chunks():
        table[filled : (filled := filled + len(chunk))] = chunk
    medoids = permutation(filled, problem.seed)[:k].copy()
    labels = np.empty(filled, np.int32)
    two = np.empty((2, filled))
    for passes in range(1, problem.params.max_iter + 1):  # noqa: B007
        if not swap_medoids(table, medoids, labels, two, np.empty(k)):
            break
    labels[medoids] = np.arange(k)  # even if it is a copy of another
    partition = Partition(labels_of(distances.kept, labels))
    kept = {"medoids": medoids[partition.canonical_order(k)]}
    return Result(
        float(two[0].mean()), {ROWS: partition.canonical()}, {"passes": passes}, arrays=kept
    )


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    distances = Distances(problem, new)
    nearest = [chunk.argmin(axis=1) for chunk in distances.chunks(result.arrays["medoids"])]
    return labels_of(distances.kept, np.concatenate([np.zeros(0, int), *nearest]))


METHOD = point_method(
    name="medoids",
    summary="k-medoids: each row goes to the nearest of k rows. It needs an n x n matrix.",
    objective=Objective("mean distance", "", maximise=False),
    version=1,
    params=Params,
    needs=("counts", "vectors", "similarities"),
    fit=fit,
    assign=assign,
    pair_effort=lambda params, rows: 0.25 * rows,
    footprint=FOOTPRINT._replace(row_cluster=0, pair=4),
    if_swollen=("a larger k", "another metric"),
)

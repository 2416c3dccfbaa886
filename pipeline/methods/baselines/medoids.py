"""k-medoids by swaps (PAM): each cluster is the rows nearest to one of them."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.classical import swap_medoids
from narrows.kernels.draws import permutation
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.distances import DistanceParams, Distances
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS
from narrows.methods.baselines.space import labels_of
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result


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


METHOD = Method(
    name="medoids",
    summary="k-medoids: each row goes to the nearest of k rows. It needs an n x n matrix.",
    version=1,
    params=Params,
    objective=Objective("mean distance", "", maximise=False),
    fit=fit,
    inputs=replace(POINT_INPUTS, kinds=("counts", "vectors", "similarities")),
    cost=Costs(
        1, MEMORY_USE._replace(row_cluster=0, pair=4), pair_effort=lambda params, rows: 0.25 * rows
    ),
    outputs=replace(POINT_OUTPUTS, if_dominant=("a larger k", "another metric")),
    assign=assign,
)

"""k-medoids by swaps (PAM): k rows are the centres, and every row goes to the nearest of them."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.classical import swap_medoids
from narrows.kernels.draws import permutation
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.distances import DistanceParams, Distances
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS
from narrows.methods.baselines.space import check_same_space, labels_of
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result


class Params(DistanceParams):
    max_iter: int = Field(
        100, ge=1, description="the maximum number of passes that try every row as a medoid"
    )


def fit(problem: Problem[Params]) -> Result:
    """Start from k random rows, and swap medoids until no swap lowers the mean distance."""
    distances, k = Distances(problem), problem.k
    table, filled = np.empty((distances.count, distances.count), np.float32), 0
    for chunk in distances.chunks():
        table[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    medoids = permutation(filled, problem.seed)[:k].copy()
    labels = np.empty(filled, np.int32)
    nearest_two = np.empty((2, filled))  # each row's distances to its two nearest medoids
    for passes in range(1, problem.params.max_iter + 1):  # noqa: B007
        if not swap_medoids(table, medoids, labels, nearest_two, np.empty(k)):
            break
    labels[medoids] = np.arange(k)  # A medoid keeps its own cluster even if it duplicates another.
    partition = Partition(labels_of(distances.kept, labels))
    arrays = {"medoids": medoids[partition.canonical_order(k)]}
    objective, metrics = float(nearest_two[0].mean()), {"passes": passes} | distances.metrics
    return Result(objective, {ROWS: partition.canonical()}, metrics, arrays=arrays)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Return the nearest medoid of each new row."""
    check_same_space(problem, result)
    distances = Distances(problem, new)
    nearest = [chunk.argmin(axis=1) for chunk in distances.chunks(result.arrays["medoids"])]
    return labels_of(distances.kept, np.concatenate([np.zeros(0, int), *nearest]))


METHOD = Method(
    name="medoids",
    summary="k-medoids: each row goes to the nearest of k rows. It needs an n x n matrix.",
    version=2,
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

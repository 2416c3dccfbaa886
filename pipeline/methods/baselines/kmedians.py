"""k-medians: each row goes to the nearest centre in L1, and centres are column-wise medians."""

from dataclasses import replace

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.classical import add_l1_excess
from narrows.matrix.blocked import Matrix, as_block
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS
from narrows.methods.baselines.space import LatentSpaceParams, Space, check_same_space, labels_of
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import Result


class Params(LatentSpaceParams):
    max_iter: int = Field(100, ge=1, description="the maximum number of steps")


def l1_distances(points: csr_array, centres: Floats) -> Floats:
    """Return the L1 distance from each point to each centre, with shape (points, k)."""
    out = np.tile(np.abs(centres).sum(axis=1), (points.shape[0], 1))
    add_l1_excess(as_block(points), centres.T.copy(), out)
    return out


def median(rows: csr_array) -> Floats:
    """Return the median of each column.

    Only columns that are nonzero in at least half of the rows are made dense, because the median of
    any other is 0.
    """
    common = 2 * np.bincount(rows.indices, minlength=rows.shape[1]) >= rows.shape[0]
    found = np.zeros(rows.shape[1])
    found[common] = np.median(rows[:, common].toarray(), axis=0)
    return found


def fit(problem: Problem[Params]) -> Result:
    """Start from k-means, and alternate medians and assignments until no label changes."""
    space = Space(problem)
    start = space.k_means(problem.k, problem.seed)
    points = csr_array(space.points)
    labels, centres = start.labels_, start.cluster_centers_
    for steps in range(1, problem.params.max_iter + 1):  # noqa: B007
        for c in np.unique(labels):
            centres[c] = median(points[labels == c])
        distances = l1_distances(points, centres)
        before, labels = labels, distances.argmin(axis=1)
        if (labels == before).all():
            break
    return space.result(distances.min(axis=1).mean(), labels, {"passes": steps}, centres=centres)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Return the centre that is nearest to each new row in L1 distance."""
    check_same_space(problem, result)
    space = Space(problem, new)
    distances = l1_distances(csr_array(space.points), result.arrays["centres"])
    return labels_of(space.kept, distances.argmin(axis=1))


METHOD = Method(
    name="kmedians",
    summary="k-medians: each row goes to the median that is nearest in L1 distance.",
    version=2,
    params=Params,
    objective=Objective("mean L1 distance", "", maximise=False),
    fit=fit,
    inputs=POINT_INPUTS,
    cost=Costs(25, MEMORY_USE),
    outputs=replace(
        POINT_OUTPUTS,
        if_dominant=("`reduce`, since the median of a sparse column is 0", "a larger k"),
    ),
    assign=assign,
)

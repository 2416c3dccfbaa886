"""k-medians: L1 distances to centres that are medians, column by column. It starts from k-means."""

from dataclasses import replace

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.classical import add_l1_excess
from narrows.matrix.blocked import Matrix, as_block
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS
from narrows.methods.baselines.space import Space, SpaceParams, labels_of
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import Result


class Params(SpaceParams):
    max_iter: int = Field(100, ge=1, description="the most steps")


def l1_distances(points: csr_array, centres: Floats) -> Floats:
    out = np.tile(np.abs(centres).sum(axis=1), (points.shape[0], 1))
    add_l1_excess(as_block(points), centres.T.copy(), out)
    return out


def median(rows: csr_array) -> Floats:
    """Only a column that half of the rows have can have a median other than 0."""
    common = 2 * np.bincount(rows.indices, minlength=rows.shape[1]) >= rows.shape[0]
    found = np.zeros(rows.shape[1])
    found[common] = np.median(rows[:, common].toarray(), axis=0)
    return found


def fit(problem: Problem[Params]) -> Result:
    space = Space(problem)
    start = space.k_means(problem.k, problem.seed)
    points = csr_array(space.points)
    labels, centres = start.labels_, start.cluster_centers_
    for steps in range(1, problem.params.max_iter + 1):  # noqa: B007
        for c in np.unique(before := labels):
            centres[c] = median(points[labels == c])
        distances = l1_distances(points, centres)
        if ((labels := distances.argmin(axis=1)) == before).all():
            break
    return space.result(distances.min(axis=1).mean(), labels, {"passes": steps}, centres=centres)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    space = Space(problem, new)
    return labels_of(
        space.kept, l1_distances(csr_array(space.points), result.arrays["centres"]).argmin(axis=1)
    )


METHOD = Method(
    name="kmedians",
    summary="k-medians: each row goes to the median that is nearest in L1 distance.",
    version=1,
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

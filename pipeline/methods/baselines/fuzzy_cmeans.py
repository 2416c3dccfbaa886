"""Fuzzy c-means: minimise sum_xc u_xc^m d_xc^2, with memberships u_xc ~ d_xc^(-2/(m-1)).

d_xc is the Euclidean distance from row x to centre c, and m is the fuzziness.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field
from scipy.special import softmax

from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS, nearest_centre
from narrows.methods.baselines.space import LatentSpaceParams, Space
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import Result


class Params(LatentSpaceParams):
    fuzziness: float | None = Field(
        None,
        gt=1,
        le=100,
        description="the exponent m; by default 1 + 2/d but at most 2, where d is the rows' "
        "effective dimension; a larger m draws the centres together",
    )
    max_iter: int = Field(200, ge=1, description="the maximum number of steps")
    tol: float = Field(1e-5, ge=0, description="the relative gain below which the fit stops")


def fit(problem: Problem[Params]) -> Result:
    """Start from k-means, and alternate memberships and centres until the cost stops falling."""
    params, space = problem.params, Space(problem)
    m = params.fuzziness or min(2, 1 + 2 / space.effective_dimensions())
    centres = space.k_means(problem.k, problem.seed).cluster_centers_
    cost = np.inf
    for steps in range(1, params.max_iter + 1):
        squares, before = space.squared_distances(centres), cost
        memberships = softmax(np.log(np.maximum(squares, 1e-300)) / (1 - m), axis=1)
        cost = (memberships**m * squares).sum() / space.count
        if before - cost <= params.tol * cost or steps == params.max_iter:
            break
        centres = space.means(memberships**m, centres)
    return space.result(cost, memberships, {"passes": steps, "fuzziness": m}, centres=centres)


METHOD = Method(
    name="fuzzy-cmeans",
    summary="Fuzzy c-means: memberships that fall with a power of the distance.",
    version=2,
    params=Params,
    objective=Objective("mean weighted squared distance", "", maximise=False),
    fit=fit,
    inputs=POINT_INPUTS,
    cost=Costs(25, MEMORY_USE),
    outputs=replace(POINT_OUTPUTS, if_dominant=("`reduce`", "a lower fuzziness")),
    assign=nearest_centre,
)

"""The batch self-organising map: k-means in which a unit also draws its neighbours' rows."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from narrows.kernels.draws import permutation
from narrows.matrix.classes import one_hot
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS, nearest_centre
from narrows.methods.baselines.space import Space, SpaceParams
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import Result

LOCAL = 0.5  # the radius below which the map is in order, and a unit mostly follows its own rows


class Params(SpaceParams):
    width: int | None = Field(
        None, ge=1, description="the units in a row of the grid; by default it is about square"
    )
    radius: float = Field(
        0.3, gt=0, description="the last width of a neighbourhood, in steps of the grid"
    )
    epochs: int = Field(
        30, ge=1, description="the steps in which that shrinks from half of the grid"
    )


def fit(problem: Problem[Params]) -> Result:
    params, k, space = problem.params, problem.k, Space(problem)
    grid = np.column_stack(np.divmod(np.arange(k), params.width or math.isqrt(k - 1) + 1))
    apart = ((grid[:, None] - grid) ** 2).sum(axis=2)
    centres = space.means(one_hot((permutation(space.count, problem.seed) % k).astype(np.int32), k))
    for radius in np.geomspace(
        max(params.radius, (grid.max() + 1) / 2), params.radius, params.epochs
    ):
        squares = space.squared_distances(centres)
        nearest = squares.argmin(axis=1)
        weights = np.exp(-apart / (2 * radius**2))[nearest]
        if radius < LOCAL:  # A unit that has no row moves to one of those that are fitted worst.
            idle = np.setdiff1d(np.arange(k), nearest)
            weights[:, idle] = 0
            weights[np.argsort(-squares.min(axis=1), kind="stable")[: len(idle)], idle] = 1
        centres = space.means(weights, centres)
    squares = space.squared_distances(centres)
    places = {"grid_row": grid[:, 0], "grid_column": grid[:, 1]}
    return space.result(
        squares.min(axis=1).mean(),
        squares.argmin(axis=1),
        {"passes": params.epochs},
        centres=centres,
        **places,
    )


METHOD = Method(
    name="som",
    summary="Self-organising map: k units on a grid, on which similar clusters lie close together.",
    version=1,
    params=Params,
    objective=Objective("mean squared distance", "", maximise=False),
    fit=fit,
    inputs=POINT_INPUTS,
    cost=Costs(20, MEMORY_USE),
    outputs=replace(
        POINT_OUTPUTS,
        if_dominant=("`reduce`", "a smaller radius"),
        cluster_columns=("grid_row", "grid_column"),
    ),
    assign=nearest_centre,
)

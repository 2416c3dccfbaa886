"""The batch self-organising map: k-means with the centres, called units, laid out on a grid.

A unit is the weighted mean of its own rows and of the rows of the units near it on the grid. A unit
that wins no row therefore stays between its neighbours, and the map may have fewer than k clusters.
"""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS, nearest_centre
from narrows.methods.baselines.space import LatentSpaceParams, Space
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import Result


class Params(LatentSpaceParams):
    width: int | None = Field(
        None, ge=1, description="the number of units across the grid; by default it is about square"
    )
    radius: float = Field(
        0.3, gt=0, description="the final radius of a neighbourhood, in steps of the grid"
    )
    epochs: int = Field(
        30, ge=1, description="the number of passes, as the radius shrinks from half of the grid"
    )


def fit(problem: Problem[Params]) -> Result:
    """Train the map from the centres of k-means, while the neighbourhood shrinks geometrically."""
    params, k, space = problem.params, problem.k, Space(problem)
    grid = np.column_stack(np.divmod(np.arange(k), params.width or math.isqrt(k - 1) + 1))
    grid_squares = ((grid[:, None] - grid) ** 2).sum(axis=2)
    centres = space.k_means(k, problem.seed).cluster_centers_
    first_radius = max(params.radius, (grid.max() + 1) / 2)
    for radius in np.geomspace(first_radius, params.radius, params.epochs):
        nearest = space.squared_distances(centres).argmin(axis=1)
        weights = np.exp(-grid_squares / (2 * radius**2))[nearest]
        centres = space.means(weights, centres)
    squares = space.squared_distances(centres)
    error, labels = squares.min(axis=1).mean(), squares.argmin(axis=1)
    arrays = {"centres": centres, "grid_row": grid[:, 0], "grid_column": grid[:, 1]}
    return space.result(error, labels, {"passes": params.epochs}, **arrays)


METHOD = Method(
    name="som",
    summary="Self-organising map: k units on a grid, on which similar clusters lie close together.",
    version=2,
    params=Params,
    objective=Objective("mean squared distance", "", maximise=False),
    fit=fit,
    inputs=POINT_INPUTS,
    cost=Costs(20, MEMORY_USE),
    outputs=replace(
        POINT_OUTPUTS,
        if_dominant=("`reduce`", "a smaller radius"),
        if_too_few="some units lie in the gaps between clusters",
        cluster_columns=("grid_row", "grid_column"),
    ),
    assign=nearest_centre,
)

"""Single, complete and average linkage, by scipy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.distances import DistanceParams, Distances, linked
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS
from narrows.methods.baselines.space import labels_of
from narrows.model.method import Costs, Method, Objective, PathFit
from narrows.model.problem import Problem
from narrows.model.result import Result


class Params(DistanceParams):
    link: Literal["average", "complete", "single"] = Field(
        "average", description="the distance of two clusters: their rows' mean, largest or least"
    )
    threshold: float | None = Field(
        None, ge=0, description="the distance up to which clusters merge; k is then not used"
    )


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    params, distances = problem.params, Distances(problem)
    tree = linked(distances.chunks(), distances.kept, params.link)
    for k in ks:
        left = (
            k if params.threshold is None else 1 + int((tree.heights[1:] > params.threshold).sum())
        )
        yield k, tree.result(left)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    distances = Distances(problem, new)
    labels = result.labels[result.labels >= 0]
    order = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)
    link: Any = {"average": np.add, "complete": np.maximum, "single": np.minimum}[
        problem.params.link
    ]
    apart = (
        link.reduceat(chunk[:, order], np.cumsum(sizes) - sizes, axis=1)
        for chunk in distances.chunks()
    )
    nearest = [(each / (sizes if link is np.add else 1)).argmin(axis=1) for each in apart]
    return labels_of(distances.kept, np.concatenate([np.zeros(0, int), *nearest]))


METHOD = Method(
    name="linkage",
    summary="Single, complete or average linkage, cut at k or at a threshold. It needs an n x n "
    "matrix.",
    version=1,
    params=Params,
    objective=Objective("height of the last merge", "", maximise=False),
    fit=PathFit(fit_path),
    inputs=replace(POINT_INPUTS, kinds=("counts", "vectors", "similarities")),
    cost=Costs(
        1, MEMORY_USE._replace(row_cluster=0, pair=8), pair_effort=lambda params, rows: 0.6 * rows
    ),
    outputs=replace(
        POINT_OUTPUTS,
        if_dominant=("link=complete", "`reduce`", "a much larger k"),
        finds_k=lambda params: params.threshold is not None,
    ),
    seeded=False,
    assign=assign,
)

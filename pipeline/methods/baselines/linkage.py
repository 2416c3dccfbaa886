"""Agglomerative clustering with single, complete or average linkage, computed by SciPy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import Matrix
from narrows.methods.baselines.distances import DistanceParams, Distances, linkage_tree
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS
from narrows.methods.baselines.space import check_same_space, labels_of
from narrows.model.method import Costs, Method, Objective, PathFit
from narrows.model.problem import Problem
from narrows.model.result import Result

_REDUCTIONS: dict[str, Any] = {"average": np.add, "complete": np.maximum, "single": np.minimum}


class Params(DistanceParams):
    about_columns = ("threshold",)

    link: Literal["average", "complete", "single"] = Field(
        "average",
        description="whether two clusters are compared by the mean, the largest or the smallest "
        "distance between their rows",
    )
    threshold: float | None = Field(
        None, ge=0, description="the distance up to which clusters merge; k is then not used"
    )


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    """Yield each k with one dendrogram cut at that k, or at the threshold if there is one."""
    params, distances = problem.params, Distances(problem)
    tree = linkage_tree(distances.chunks(), distances.kept, params.link)
    for k in ks:
        found = k
        if params.threshold is not None:
            found = 1 + int((tree.heights[1:] > params.threshold).sum())
        yield k, replace(tree.result(found), metrics=distances.metrics)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Return the cluster that is nearest to each new row, under the linkage of the fit."""
    check_same_space(problem, result)
    distances = Distances(problem, new)
    labels = result.labels[result.labels >= 0]
    order = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)
    link, nearest = _REDUCTIONS[problem.params.link], []
    for chunk in distances.chunks():
        to_clusters = link.reduceat(chunk[:, order], np.cumsum(sizes) - sizes, axis=1)
        nearest.append((to_clusters / (sizes if link is np.add else 1)).argmin(axis=1))
    return labels_of(distances.kept, np.concatenate([np.zeros(0, int), *nearest]))


METHOD = Method(
    name="linkage",
    summary="Single, complete or average linkage, cut at k or at a threshold. It needs an n x n "
    "matrix.",
    version=2,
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

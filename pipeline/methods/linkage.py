"""Single, complete and average linkage, by scipy."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.model.matrix import Matrix
from narrows.model.method import Objective, Problem, at_one_k
from narrows.model.result import Result
from narrows.search.distances import DistanceParams, Distances, linked
from narrows.search.point_methods import FOOTPRINT, point_method
from narrows.search.space import labels_of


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


METHOD = point_method(
    name="linkage",
    summary="Single, complete or average linkage, cut at k or at a threshold. It needs an n x n "
    "matrix.",
    objective=Objective("height of the last merge", "", maximise=False),
    version=1,
    params=Params,
    needs=("counts", "vectors", "similarities"),
    fit=at_one_k(fit_path),
    fit_path=fit_path,
    seeded=False,
    finds_k=lambda params: params.threshold is not None,
    assign=assign,
    pair_effort=lambda params, rows: 0.6 * rows,
    footprint=FOOTPRINT._replace(row_cluster=0, pair=8),
    if_swollen=("link=complete", "--reduce", "a much larger k"),
)

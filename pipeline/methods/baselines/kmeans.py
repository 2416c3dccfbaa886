"""k-means: scikit-learn's or, under constraints, Lloyd's steps on units (COP and seeded)."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats, Labels
from narrows.matrix.classes import one_hot
from narrows.matrix.kinds import CONSTRAINTS, REDUCED
from narrows.methods.baselines.points import MEMORY_USE, POINT_INPUTS, POINT_OUTPUTS, nearest_centre
from narrows.methods.baselines.space import Space, SpaceParams, labels_of
from narrows.methods.shared.constraints import (
    Components,
    check_constraints,
    is_constrained,
    must_link_components,
)
from narrows.model.method import Costs, Method, Objective
from narrows.model.problem import Problem
from narrows.model.result import NOTE, ROWS, Partition, Result

STARVED = 0.1  # of an average cluster
_ONE_START = {
    NOTE: "Where every cluster has seeds, all restarts of kmeans start from them, so their "
    "agreement and the support say nothing."
}


class Params(SpaceParams):
    max_iter: int = Field(300, ge=1, description="the most steps")


def _move_components(components: Components, costs: Floats, of_component: Labels) -> None:
    """Each in turn, to the nearest centre that none of its rivals holds."""
    for unit, own in enumerate(costs):
        own[of_component[components.cannot_links(unit)]] = np.inf
        of_component[unit] = own.argmin()


def _descend(
    problem: Problem[Params], space: Space, components: Components, centres: Floats
) -> Result:
    k, of_component = problem.k, components.start(problem.k, problem.seed)
    members = one_hot(components.of_row[space.kept], components.count).T
    labels = np.full(space.count, -1)
    for steps in range(1, problem.params.max_iter + 1):  # noqa: B007
        distances, before = space.squared_distances(centres), labels
        _move_components(components, members @ distances, of_component)
        every = components.labels(labels_of(space.kept, distances.argmin(axis=1)), of_component)
        centres = space.means(one_hot(labels := every[space.kept], k), centres)
        if (labels == before).all():
            break
    error = space.squared_distances(centres)[np.arange(space.count), labels].mean()
    partition = Partition(every)
    order = partition.canonical_order(k)[: len(np.unique(every[every >= 0]))]
    kept = {"centres": centres[order]}
    return Result(error, {ROWS: partition.canonical()}, {"passes": steps}, arrays=kept)


def _constrained(problem: Problem[Params], space: Space) -> Result:
    """From the seeds' means. But a lone sparse seed is farther from every row than any mean is.

    So if that starves a cluster, the seeds go to the nearest centres of a free k-means instead.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    components, k, seed = must_link_components(problem.matrices), problem.k, problem.seed
    of_point = components.of_row[space.kept]
    seeded = one_hot(np.where(of_point < components.seeded, of_point, -1), k)
    start = space.means(seeded, space.k_means(k, seed, max_iter=1).cluster_centers_)
    found = _descend(problem, space, components, start)
    if not components.seeded or np.bincount(found.labels + 1)[1:].min() > STARVED * space.count / k:
        return (
            replace(found, metrics=found.metrics | _ONE_START) if components.seeded == k else found
        )
    free = space.k_means(k, seed).cluster_centers_
    start = free[linear_sum_assignment(seeded.T @ space.squared_distances(free))[1]]
    return min(found, _descend(problem, space, components, start), key=lambda fit: fit.objective)


def fit(problem: Problem[Params]) -> Result:
    space = Space(problem)
    if is_constrained(problem):
        return _constrained(problem, space)
    found = space.k_means(problem.k, problem.seed, max_iter=problem.params.max_iter)
    metrics = {"passes": found.n_iter_}
    return space.result(
        found.inertia_ / space.count, found.labels_, metrics, centres=found.cluster_centers_
    )


METHOD = Method(
    name="kmeans",
    summary="k-means: each row goes to the nearest mean.",
    version=1,
    params=Params,
    objective=Objective("mean squared distance", "", maximise=False),
    fit=fit,
    inputs=replace(POINT_INPUTS, optional=(REDUCED, *CONSTRAINTS), check=check_constraints),
    cost=Costs(15, MEMORY_USE),
    outputs=replace(POINT_OUTPUTS, if_dominant=("`reduce`", "a larger k")),
    assign=nearest_centre,
)

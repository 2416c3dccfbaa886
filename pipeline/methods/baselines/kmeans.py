"""k-means, by scikit-learn if there are no constraints.

Under constraints it is COP-k-means or seeded k-means: Lloyd's algorithm, in which each must-link
component moves as a whole.
"""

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

MIN_SIZE = 0.1  # A seeded fit is retried if a cluster has at most this share of the average size.
_ONE_START = {
    NOTE: "Where every cluster has seeds, all restarts of kmeans start from them, so their "
    "agreement and the support say nothing."
}


class Params(SpaceParams):
    max_iter: int = Field(300, ge=1, description="the maximum number of steps")


def _move_components(components: Components, costs: Floats, of_component: Labels) -> None:
    """Move each component in turn to the cheapest cluster that its cannot-links allow.

    `costs` has shape (components, k). Both it and the labels `of_component` are changed in place.
    """
    for component, cost in enumerate(costs):
        cost[of_component[components.cannot_links(component)]] = np.inf
        of_component[component] = cost.argmin()


def _lloyd(
    problem: Problem[Params], space: Space, components: Components, centres: Floats
) -> Result:
    """Run Lloyd's algorithm from `centres`, keeping every constraint at each step."""
    k, of_component = problem.k, components.start(problem.k, problem.seed)
    members = one_hot(components.of_row[space.kept], components.count).T
    labels = np.full(space.count, -1)
    for steps in range(1, problem.params.max_iter + 1):  # noqa: B007
        distances, before = space.squared_distances(centres), labels
        _move_components(components, members @ distances, of_component)
        nearest = labels_of(space.kept, distances.argmin(axis=1))
        row_labels = components.labels(nearest, of_component)
        labels = row_labels[space.kept]
        centres = space.means(one_hot(labels, k), centres)
        if (labels == before).all():
            break
    error = space.squared_distances(centres)[np.arange(space.count), labels].mean()
    partition = Partition(row_labels)
    order = partition.canonical_order(k)[: len(np.unique(row_labels[row_labels >= 0]))]
    arrays = {"centres": centres[order]}
    return Result(error, {ROWS: partition.canonical()}, {"passes": steps}, arrays=arrays)


def _constrained(problem: Problem[Params], space: Space) -> Result:
    """Fit under constraints, starting each seeded cluster at the mean of its seeds.

    A single sparse seed is farther from every row than any mean is, so its cluster may stay almost
    empty. In that case a second fit starts from the centres of an unconstrained k-means, matched to
    the seeds by the Hungarian method, and the better fit is returned.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    components, k, seed = must_link_components(problem.matrices), problem.k, problem.seed
    of_point = components.of_row[space.kept]
    seeded = one_hot(np.where(of_point < components.seeded, of_point, -1), k)
    start = space.means(seeded, space.k_means(k, seed, max_iter=1).cluster_centers_)
    found = _lloyd(problem, space, components, start)
    smallest = np.bincount(found.labels + 1)[1:].min()
    if not components.seeded or smallest > MIN_SIZE * space.count / k:
        note = _ONE_START if components.seeded == k else {}
        return replace(found, metrics=found.metrics | note)
    free = space.k_means(k, seed).cluster_centers_
    start = free[linear_sum_assignment(seeded.T @ space.squared_distances(free))[1]]
    return min(found, _lloyd(problem, space, components, start), key=lambda fit: fit.objective)


def fit(problem: Problem[Params]) -> Result:
    space = Space(problem)
    if is_constrained(problem):
        return _constrained(problem, space)
    found = space.k_means(problem.k, problem.seed, max_iter=problem.params.max_iter)
    error, metrics = found.inertia_ / space.count, {"passes": found.n_iter_}
    return space.result(error, found.labels_, metrics, centres=found.cluster_centers_)


METHOD = Method(
    name="kmeans",
    summary="k-means: each row goes to the nearest mean.",
    version=2,
    params=Params,
    objective=Objective("mean squared distance", "", maximise=False),
    fit=fit,
    inputs=replace(POINT_INPUTS, optional=(REDUCED, *CONSTRAINTS), check=check_constraints),
    cost=Costs(15, MEMORY_USE),
    outputs=replace(POINT_OUTPUTS, if_dominant=("`reduce`", "a larger k")),
    assign=nearest_centre,
)

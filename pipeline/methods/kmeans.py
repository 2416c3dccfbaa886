"""k-means: scikit-learn's or, under constraints, Lloyd's steps on units (COP and seeded)."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats, Labels
from narrows.model.classes import one_hot
from narrows.model.kinds import CONSTRAINTS, REDUCED
from narrows.model.method import Objective, Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.search.point_methods import point_method
from narrows.search.space import Space, SpaceParams, labels_of
from narrows.search.units import Units, check_constraints, is_constrained, units_of

STARVED = 0.1  # of an average cluster
_ONE_START = {
    "note": "Where every cluster has seeds, all restarts of kmeans start from them, so their "
    "agreement and the support say nothing."
}


class Params(SpaceParams):
    max_iter: int = Field(300, ge=1, description="the most steps")


def _move_units(units: Units, costs: Floats, of_unit: Labels) -> None:
    """Each in turn, to the nearest centre that none of its rivals holds."""
    for unit, own in enumerate(costs):
        own[of_unit[units.rivals(unit)]] = np.inf
        of_unit[unit] = own.argmin()


def _descend(problem: Problem[Params], space: Space, units: Units, centres: Floats) -> Result:
    k, of_unit = problem.k, units.start(problem.k, problem.seed)
    members = one_hot(units.of_row[space.kept], units.count).T
    labels = np.full(space.count, -1)
    for steps in range(1, problem.params.max_iter + 1):  # noqa: B007
        distances, before = space.squared_distances(centres), labels
        _move_units(units, members @ distances, of_unit)
        every = units.labels(labels_of(space.kept, distances.argmin(axis=1)), of_unit)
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

    units, k, seed = units_of(problem.matrices), problem.k, problem.seed
    of_point = units.of_row[space.kept]
    sown = one_hot(np.where(of_point < units.seeded, of_point, -1), k)
    start = space.means(sown, space.k_means(k, seed, max_iter=1).cluster_centers_)
    found = _descend(problem, space, units, start)
    if not units.seeded or np.bincount(found.labels + 1)[1:].min() > STARVED * space.count / k:
        return replace(found, figures=found.figures | _ONE_START) if units.seeded == k else found
    free = space.k_means(k, seed).cluster_centers_
    start = free[linear_sum_assignment(sown.T @ space.squared_distances(free))[1]]
    return min(found, _descend(problem, space, units, start), key=lambda fit: fit.objective)


def fit(problem: Problem[Params]) -> Result:
    space = Space(problem)
    if is_constrained(problem):
        return _constrained(problem, space)
    found = space.k_means(problem.k, problem.seed, max_iter=problem.params.max_iter)
    figures = {"passes": found.n_iter_}
    return space.result(
        found.inertia_ / space.count, found.labels_, figures, centres=found.cluster_centers_
    )


METHOD = point_method(
    name="kmeans",
    summary="k-means: each row goes to the nearest mean.",
    objective=Objective("mean squared distance", "", maximise=False),
    version=1,
    params=Params,
    takes_also=(REDUCED, *CONSTRAINTS),
    fit=fit,
    check=check_constraints,
    effort=15,
    if_swollen=("--reduce", "a larger k"),
)

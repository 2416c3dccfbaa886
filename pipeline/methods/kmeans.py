"""k-means: scikit-learn's or, under constraints, Lloyd's steps on units (COP and seeded)."""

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


class Params(SpaceParams):
    max_iter: int = Field(300, ge=1, description="the most steps")


def _move_units(units: Units, costs: Floats, of_unit: Labels) -> None:
    """Each in turn, to the nearest centre that none of its rivals holds."""
    for unit, own in enumerate(costs):
        own[of_unit[units.rivals(unit)]] = np.inf
        of_unit[unit] = own.argmin()


def _constrained(problem: Problem[Params], space: Space) -> Result:
    units, k = units_of(problem.matrices), problem.k
    of_unit, of_point = units.start(k, problem.seed), units.of_row[space.kept]
    sown = one_hot(np.where(of_point < units.seeded, of_point, -1), k)
    centres = space.means(sown, space.k_means(k, problem.seed, max_iter=1).cluster_centers_)
    members = one_hot(of_point, units.count).T
    labels = np.full(space.count, -1)
    for steps in range(1, problem.params.max_iter + 1):  # noqa: B007
        distances, before = space.squared_distances(centres), labels
        _move_units(units, members @ distances, of_unit)
        every = units.labels(labels_of(space.kept, distances.argmin(axis=1)), of_unit)
        centres = space.means(one_hot(labels := every[space.kept], k), centres)
        if (labels == before).all():
            break
    error = space.squared_distances(centres)[np.arange(space.count), labels].mean()
    order = Partition(every).canonical_order(k)[: len(np.unique(every[every >= 0]))]
    return Result(
        error,
        {ROWS: Partition(every).canonical()},
        {"passes": steps},
        arrays={"centres": centres[order]},
    )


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
    if_swollen="standardise=true, --reduce, or a larger k",
)

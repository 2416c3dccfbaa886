"""The schedules of the hard methods: from a random start, from too many clusters, to the end."""

from collections.abc import Callable
from typing import Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint
from narrows.methods.shared.hard_clusters import CERTAIN, EVERY, QUICK, HardClusters, assign_rows
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint
from narrows.model.method import MemoryUse
from narrows.model.problem import Problem, overcluster_k
from narrows.model.result import Result
from narrows.model.settings import Settings

# The share of rows that miss their best cluster, in each Gibbs pass.
HOT_SCHEDULE = (0.6, 0.56, 0.52, 0.48, 0.44, 0.4, 0.36, 0.32, 0.28)
COOLING_SCHEDULE = (0.35, 0.28, 0.21, 0.14, 0.07)
REPAIR_SCHEDULE = (0.2, 0.12, 0.05)
MAX_POLISH = 10_000  # passes. Every move gains, so they end long before.
MEMORY_USE = MemoryUse(row=80, row_cluster=0, column_cluster=60)


class SearchParams(Settings):
    search: Literal["anneal", "greedy"] = Field(
        "anneal",
        description="anneal fits extra clusters with random moves and merges them; greedy is the "
        "classical algorithm",
    )
    max_iter: int = Field(15, ge=1, description="the most greedy passes over the rows")
    tol: float = Field(
        0.02, ge=0, le=1, description="the share of rows moved in a pass at which it stops"
    )
    exact: bool = Field(
        False, description="whether to score every cluster exactly, not only the screen's best"
    )


S = TypeVar("S", bound=SearchParams)
_DEFAULTS = SearchParams.parse({})


def from_scratch(
    joint: Joint,
    criterion: Criterion,
    k: int,
    seed: int,
    params: SearchParams = _DEFAULTS,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    among: NDArray[np.bool_] | None = None,
) -> HardClusters:
    """Of the rows `among`, by default those that are not empty. There are at least k of them."""
    among = joint.mass > 0 if among is None else among
    anneals = params.search == "anneal" and k > 1
    first_k = min(overcluster_k(k), int(among.sum())) if anneals else k
    start = random_balanced_labels(among, first_k, seed)
    clusters = HardClusters(joint, start, first_k, criterion, checkpoint=checkpoint)
    if anneals:
        clusters.gibbs_sweeps(HOT_SCHEDULE, seed)
        clusters.merge(k)
        clusters.gibbs_sweeps(COOLING_SCHEDULE, seed)
    clusters.descend(EVERY if params.exact else QUICK, params.max_iter, params.tol)
    return clusters


class HardSearch(Generic[S]):
    """The functions of a method's record, given what it maximises and what it reports."""

    def __init__(
        self,
        build_objective: Callable[[Problem[S]], tuple[Joint, Criterion]],
        report: Callable[[HardClusters], Result] = HardClusters.result,
    ) -> None:
        self._build_objective, self._report = build_objective, report

    def _from(self, problem: Problem[S], start: Labels, name: str) -> HardClusters:
        joint, criterion = self._build_objective(problem)
        checkpoint = problem.checkpoint(name, problem.k)
        return HardClusters(joint, start, int(start.max()) + 1, criterion, checkpoint=checkpoint)

    def fit(self, problem: Problem[S]) -> Result:
        k, checkpoint = problem.k, problem.checkpoint("fit", problem.k)
        return self._report(
            from_scratch(
                *self._build_objective(problem), k, problem.seed, problem.params, checkpoint
            )
        )

    def merge_to_k(self, problem: Problem[S], start: Labels) -> Result:
        clusters = self._from(problem, start, "condense")
        clusters.gibbs_sweeps(REPAIR_SCHEDULE, problem.seed)
        clusters.merge(problem.k)
        clusters.gibbs_sweeps(REPAIR_SCHEDULE, problem.seed)
        clusters.descend(QUICK, problem.params.max_iter, problem.params.tol / 10, focus=True)
        return self._report(clusters)

    def polish(self, problem: Problem[S], start: Labels) -> Result:
        clusters = self._from(problem, start, "polish")
        clusters.descend(QUICK, MAX_POLISH, tol=0.001, focus=True)
        clusters.descend(CERTAIN, MAX_POLISH, tol=0, focus=True)
        return self._report(clusters)

    def assign(self, problem: Problem[S], result: Result, new: Matrix) -> Labels:
        joint, criterion = self._build_objective(problem)
        return assign_rows(joint, result.labels, criterion, new)

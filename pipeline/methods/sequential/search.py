"""The search strategies that the hard sequential methods share, with their annealing schedules."""

from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, Prior
from narrows.matrix.subset import head
from narrows.methods.sequential.sharing.clusters import SharedClusters
from narrows.methods.sequential.sharing.parts import (
    Sharing,
    goes_by_parts,
    leading_parts,
    share,
    weighted,
)
from narrows.methods.shared.hard_clusters import CERTAIN, EVERY, QUICK, HardClusters, assign_rows
from narrows.methods.shared.pools import pool_of
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint
from narrows.model.method import MemoryUse
from narrows.model.problem import Problem, overcluster_k
from narrows.model.result import Result
from narrows.model.settings import Settings

# An annealing schedule lists the miss rate of each sweep. See `HardClusters.gibbs_sweeps`.
HOT_SCHEDULE = (0.6, 0.56, 0.52, 0.48, 0.44, 0.4, 0.36, 0.32, 0.28)
COOLING_SCHEDULE = (0.35, 0.28, 0.21, 0.14, 0.07)
FIRST_BLOCK_SCHEDULE = (0.6, 0.55, 0.5, 0.45, 0.4)
LAST_SCHEDULE = (0.25, 0.16, 0.07)  # over all the rows, after the search of a sample
# Against the last pass's sums, clusters change more slowly. So a shared fit cools in more sweeps.
SHARED_HOT_SCHEDULE = tuple(percent / 100 for percent in range(56, 28, -2))
REPAIR_SCHEDULE = (0.2, 0.12, 0.05)
MAX_POLISH = 10_000  # Every move gains, so polishing ends long before this many passes.
MEMORY_USE = MemoryUse(row=80, row_cluster=0, column_cluster=60)


class SearchParams(Settings):
    """The parameters of a search from a random start."""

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

    def anneals(self, k: int) -> bool:
        return self.search == "anneal" and k > 1


Clusters = HardClusters | SharedClusters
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
    """Search for k hard clusters from a random start.

    An annealed search over-clusters with hot Gibbs sweeps, merges down to k and cools. Either kind
    of search ends with greedy passes. It covers the rows that `among` marks, by default all that
    are not empty, and there must be at least k of them.
    """
    among = joint.mass > 0 if among is None else among
    first_k = min(overcluster_k(k), int(among.sum())) if params.anneals(k) else k
    start = random_balanced_labels(among, first_k, seed)
    clusters = HardClusters(joint, start, first_k, criterion, checkpoint=checkpoint)
    _search(clusters, k, seed, params, HOT_SCHEDULE)
    return clusters


def _search(
    clusters: Clusters, k: int, seed: int, params: SearchParams, hot: Sequence[float]
) -> None:
    if params.anneals(k):
        clusters.gibbs_sweeps(hot, seed)
        clusters.merge(k)
        clusters.gibbs_sweeps(COOLING_SCHEDULE, seed)
    clusters.descend(EVERY if params.exact else QUICK, params.max_iter, params.tol)


def _annealed_by_parts(
    sharing: Sharing, criterion: Criterion, k: int, seed: int, params: SearchParams, at: Checkpoint
) -> SharedClusters:
    """Parts that all move at once are slow to leave a random start, so one block goes ahead."""
    first_k = min(overcluster_k(k), sum(sharing.filled_rows))
    clusters = SharedClusters(sharing, criterion, at)
    clusters.start_from_first_block(first_k, FIRST_BLOCK_SCHEDULE, seed)
    _search(clusters, k, seed, params, SHARED_HOT_SCHEDULE)
    return clusters


def fit_sample(
    matrix: Matrix,
    rows: int,
    prior: Prior,
    criterion: Criterion,
    k: int,
    seed: int,
    params: SearchParams,
) -> Floats:
    return from_scratch(weighted(head(matrix, rows), prior), criterion, k, seed, params).table


def shared_from_scratch(
    sharing: Sharing,
    criterion: Criterion,
    k: int,
    seed: int,
    params: SearchParams = _DEFAULTS,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> SharedClusters:
    """Do as `from_scratch` does, by parts.

    If a sample is enough to show k clusters, the search is made there, and all the rows take only
    the last few passes. A sample that is itself large is searched by parts.
    """
    if not params.anneals(k):
        start = random_balanced_labels(np.diff(sharing.matrix.indptr) > 0, k, seed)
        clusters = SharedClusters(sharing, criterion, checkpoint).start_from(start)
        _search(clusters, k, seed, params, hot=())
        return clusters
    sample = leading_parts(sharing, k)
    if sample is None:
        return _annealed_by_parts(sharing, criterion, k, seed, params, checkpoint)

    def table() -> Floats:
        if sample.is_large:
            at = checkpoint.within("sample")
            return _annealed_by_parts(sample, criterion, k, seed, params, at).table
        return sharing.pool.call(fit_sample, sample.rows, sharing.prior, criterion, k, seed, params)

    clusters = SharedClusters(sharing, criterion, checkpoint)
    clusters.start_from_table(table, LAST_SCHEDULE[0], seed)
    clusters.gibbs_sweeps(LAST_SCHEDULE[1:], seed)
    clusters.descend(EVERY if params.exact else QUICK, params.max_iter, params.tol)
    return clusters


class HardSearch(Generic[S]):
    """The functions that a hard sequential method puts in its `Method` record.

    `build_objective` says what the method maximises, and `report` turns its clusters into a result.
    A method whose fits of a large matrix are shared gives `by_parts` too. That says from its
    parameters whether the prior is uniform, and what the criterion is.
    """

    def __init__(
        self,
        build_objective: Callable[[Problem[S]], tuple[Joint, Criterion]],
        report: Callable[[Any], Result] = methodcaller("result"),
        by_parts: Callable[[S], tuple[bool, Criterion]] | None = None,
    ) -> None:
        self._build_objective = build_objective
        self._report = report
        self._by_parts = by_parts

    def _shared(self, problem: Problem[S]) -> tuple[Sharing, Criterion] | None:
        if self._by_parts is None or not goes_by_parts(problem.matrices, problem.k):
            return None
        uniform_prior, criterion = self._by_parts(problem.params)
        return share(problem.matrix, pool_of(problem), problem.k, uniform_prior), criterion

    def _start_from(self, problem: Problem[S], start: Labels, name: str) -> Clusters:
        checkpoint = problem.checkpoint(name, problem.k)
        if shared := self._shared(problem):
            return SharedClusters(*shared, checkpoint).start_from(start)
        joint, criterion = self._build_objective(problem)
        return HardClusters(joint, start, int(start.max()) + 1, criterion, checkpoint=checkpoint)

    def fit(self, problem: Problem[S]) -> Result:
        k, seed, params = problem.k, problem.seed, problem.params
        checkpoint = problem.checkpoint("fit", k)
        if shared := self._shared(problem):
            sharing, criterion = shared
            return self._report(
                shared_from_scratch(sharing, criterion, k, seed, params, checkpoint)
            )
        joint, criterion = self._build_objective(problem)
        return self._report(from_scratch(joint, criterion, k, seed, params, checkpoint))

    def merge_to_k(self, problem: Problem[S], start: Labels) -> Result:
        """Merge the clusters of `start` down to k, with Gibbs sweeps before and after the merge."""
        clusters = self._start_from(problem, start, "condense")
        clusters.gibbs_sweeps(REPAIR_SCHEDULE, problem.seed)
        clusters.merge(problem.k)
        clusters.gibbs_sweeps(REPAIR_SCHEDULE, problem.seed)
        clusters.descend(QUICK, problem.params.max_iter, problem.params.tol / 10, focus=True)
        return self._report(clusters)

    def polish(self, problem: Problem[S], start: Labels) -> Result:
        """Move rows greedily from `start` until no single move gains."""
        clusters = self._start_from(problem, start, "polish")
        clusters.descend(QUICK, MAX_POLISH, tol=0.001, focus=True)
        clusters.descend(CERTAIN, MAX_POLISH, tol=0, focus=True)
        return self._report(clusters)

    def of_labels(self, problem: Problem[S], labels: Labels) -> Result:
        return self._report(self._start_from(problem, labels, "given"))

    def assign(self, problem: Problem[S], result: Result, new: Matrix) -> Labels:
        joint, criterion = self._build_objective(problem)
        return assign_rows(joint, result.labels, criterion, new)

"""The deterministic bottleneck: maximise I(T;Y) - H(T)/beta over hard partitions.

Its own update is stuck on sparse data, where a row is infinitely far from nearly every cluster
but its own. So the soft bottleneck is annealed, and sequential moves finish on this cost.
"""

from collections.abc import Iterator, Sequence

from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import joint_of
from narrows.methods.annealed.annealing import (
    ANNEALING_COST,
    ANNEALING_OUTPUTS,
    Annealing,
    AnnealingParams,
    bottleneck_objective,
)
from narrows.methods.shared.hard_clusters import CERTAIN, HardClusters, assign_rows
from narrows.methods.shared.soft_clusters import MAX_BETA
from narrows.model.method import Inputs, Method, PathFit
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result


class Params(AnnealingParams):
    beta: float | None = Field(
        None,
        gt=0,
        le=MAX_BETA,
        description="a finite beta, under which clusters may empty; by default it is infinite",
    )
    max_iter: int = Field(100, ge=1, description="the most passes of the hard finish")

    @property
    def inv_beta(self) -> float:
        return 1 / self.beta if self.beta else 0.0


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    path = Annealing(problem, problem.params.beta, use_shares=True)
    for k, branch in path.branches(ks):
        branch.harden()
        hard = _finish(problem, branch)
        yield k, branch.result(hard.objective, hard.partitions[ROWS], hard.metrics)


def _finish(problem: Problem[Params], branch: Annealing) -> Result:
    params = problem.params
    soft = branch.clusters
    checkpoint = branch.checkpoint.within("end")
    may_empty = params.beta is not None
    clusters = HardClusters(
        branch.joint, soft.labels(), soft.k, Criterion(params.inv_beta), may_empty, checkpoint
    )
    clusters.descend(CERTAIN, params.max_iter, tol=0)
    return clusters.result()


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    return assign_rows(joint, result.labels, Criterion(problem.params.inv_beta), new)


METHOD = Method(
    name="dib",
    summary="Deterministic bottleneck: hard clusters from an annealed ib. A finite beta can leave "
    "fewer than k.",
    version=2,
    params=Params,
    objective=bottleneck_objective("I(T;Y) - H(T)/beta"),
    fit=PathFit(fit_path),
    inputs=Inputs(("counts",)),
    cost=ANNEALING_COST,
    outputs=ANNEALING_OUTPUTS,
    portable=True,
    assign=assign,
)

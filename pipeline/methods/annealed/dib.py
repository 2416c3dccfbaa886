"""The deterministic bottleneck: maximise I(T;Y) - H(T)/beta over hard partitions.

The method's usual update cannot move on sparse data, where a row's KL divergence from nearly every
cluster but its own is infinite. The fit therefore anneals the soft bottleneck, and then optimises
this objective by moving one row at a time.
"""

from collections.abc import Iterator, Sequence

from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import joint_of
from narrows.methods.annealed import annealing
from narrows.methods.shared.hard_clusters import CERTAIN, HardClusters, assign_rows
from narrows.methods.shared.soft_clusters import MAX_BETA
from narrows.model.method import Inputs, Method, PathFit
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result


class Params(annealing.AnnealingParams):
    beta: float | None = Field(
        None,
        gt=0,
        le=MAX_BETA,
        description="a finite beta, which may leave clusters empty; by default beta is infinite",
    )
    max_iter: int = Field(100, ge=1, description="the maximum number of final greedy passes")

    @property
    def inv_beta(self) -> float:
        return 1 / self.beta if self.beta else 0.0


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    """Yield each k with the annealed bottleneck's labels, moved greedily while any move gains."""
    params = problem.params
    criterion = Criterion(params.inv_beta)
    may_empty = params.beta is not None
    path = annealing.Annealing(problem, params.beta, use_shares=True)
    for k, branch in path.branches(ks):
        branch.harden()
        soft = branch.clusters
        checkpoint = branch.checkpoint.within("end")
        clusters = HardClusters(path.joint, soft.labels(), soft.k, criterion, may_empty, checkpoint)
        clusters.descend(CERTAIN, params.max_iter, tol=0)
        hard = clusters.result()
        yield k, branch.result(hard.objective, hard.partitions[ROWS], hard.metrics)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Return the cluster that each new row would join at the least cost."""
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    return assign_rows(joint, result.labels, Criterion(problem.params.inv_beta), new)


METHOD = Method(
    name="dib",
    summary="Deterministic bottleneck: hard clusters from an annealed ib. A finite beta can leave "
    "fewer than k.",
    version=3,
    params=Params,
    objective=annealing.bottleneck_objective("I(T;Y) - H(T)/beta"),
    fit=PathFit(fit_path),
    inputs=Inputs(("counts",)),
    cost=annealing.COST,
    outputs=annealing.OUTPUTS,
    portable=True,
    assign=assign,
)

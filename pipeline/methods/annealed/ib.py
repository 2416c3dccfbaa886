"""The soft information bottleneck: q(c|x) ~ p(c) exp(-beta KL(P_x || Q_c)).

Information distortion (id) is the same fit without `use_shares`, which leaves out the factor p(c).
"""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.elementary import LN2
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import information, joint_of
from narrows.methods.annealed import annealing
from narrows.methods.shared import soft_clusters
from narrows.methods.shared.soft_clusters import MAX_BETA, Profiles, SoftClusters
from narrows.model.method import Inputs, Method, PathFit
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result


class Params(annealing.AnnealingParams):
    beta: float | None = Field(
        None,
        gt=0,
        le=MAX_BETA,
        description="the beta at which annealing ends; by default it goes on until the clusters "
        "are nearly hard, and the objective is I(T;Y) of the labels",
    )
    max_iter: int = Field(500, ge=1, description="the maximum number of steps at a fixed beta")
    tol: float = Field(
        1e-6, ge=0, le=1, description="the share of mass moved at which steps at a fixed beta stop"
    )


def anneal(
    problem: Problem[Params], ks: Sequence[int], use_shares: bool
) -> Iterator[tuple[int, Result]]:
    """Yield each k with its soft clusters, all from one path of deterministic annealing."""
    params = problem.params
    path = annealing.Annealing(problem, params.beta, use_shares)
    for k, branch in path.branches(ks):
        branch.harden()
        clusters, extra = branch.clusters, {}
        if params.beta is None:
            objective = information(path.joint.table(clusters.labels(), clusters.k))
        else:
            checkpoint = branch.checkpoint.within("end")
            extra["converged"] = branch.relax(params.tol, params.max_iter, checkpoint)
            penalty = clusters.complexity() if use_shares else -clusters.conditional_entropy / LN2
            objective = clusters.relevance() - penalty / params.beta
        metrics = branch.curve[-1] | {"passes": clusters.steps} | extra
        yield k, branch.result(objective, clusters.partition(), metrics)


def fitted_clusters(problem: Problem[Params], result: Result, use_shares: bool) -> SoftClusters:
    """Rebuild the soft clusters from the memberships in a result."""
    memberships = result.partitions[ROWS].memberships
    assert memberships is not None
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    rule = soft_clusters.bottleneck_rule(joint, use_shares)
    return SoftClusters.of(problem.matrix, rule, memberships)


def assign(problem: Problem[Params], result: Result, new: Matrix, use_shares: bool) -> Labels:
    """Return the most probable cluster of each new row, at the beta at which the fit ended."""
    profiles = Profiles.of(fitted_clusters(problem, result, use_shares))
    return soft_clusters.place(profiles, result.metrics["beta"], new, use_shares).labels


METHOD = Method(
    name="ib",
    summary="Information bottleneck: soft clusters, found by annealing. One run serves every k.",
    version=3,
    params=Params,
    objective=annealing.bottleneck_objective("I(T;Y) - I(T;X)/beta"),
    fit=PathFit(partial(anneal, use_shares=True)),
    inputs=Inputs(("counts",)),
    cost=annealing.COST,
    outputs=annealing.OUTPUTS,
    portable=True,
    assign=partial(assign, use_shares=True),
)

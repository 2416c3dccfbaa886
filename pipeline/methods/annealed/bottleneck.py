"""The soft bottleneck by annealing, with the clusters' shares in its rule (IB) or without (ID)."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.kernels.elementary import LN2
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import information, joint_of
from narrows.methods.annealed.annealing import Annealing, AnnealingParams
from narrows.methods.shared.soft_clusters import (
    MAX_BETA,
    Profiles,
    SoftClusters,
    bottleneck_rule,
    place,
)
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result


class Params(AnnealingParams):
    beta: float | None = Field(
        None,
        gt=0,
        le=MAX_BETA,
        description="the beta at which annealing ends; by default it goes on until the clusters "
        "are nearly hard, and the objective is I(T;Y) of the labels",
    )
    max_iter: int = Field(500, ge=1, description="the most steps at a fixed beta")
    tol: float = Field(
        1e-6, ge=0, le=1, description="the share of mass moved in a step at which those stop"
    )


def anneal(
    problem: Problem[Params], ks: Sequence[int], use_shares: bool
) -> Iterator[tuple[int, Result]]:
    params = problem.params
    path = Annealing(problem, params.beta, use_shares)
    for k, branch in path.branches(ks):
        branch.harden()
        clusters, extra = branch.clusters, {}
        if params.beta is None:
            objective = information(path.joint.table(clusters.labels(), clusters.k))
        else:
            extra["converged"] = branch.relax(
                params.tol, params.max_iter, branch.checkpoint.within("end")
            )
            price = clusters.complexity() if use_shares else -clusters.conditional_entropy / LN2
            objective = clusters.relevance() - price / params.beta
        metrics = branch.curve[-1] | {"passes": clusters.steps} | extra
        yield k, branch.result(objective, clusters.partition(), metrics)


def fitted_clusters(problem: Problem[Params], result: Result, use_shares: bool) -> SoftClusters:
    memberships = result.partitions[ROWS].memberships
    assert memberships is not None
    rule = bottleneck_rule(joint_of(problem.matrix, problem.params.uniform_prior), use_shares)
    return SoftClusters.of(problem.matrix, rule, memberships, padded(memberships.shape[1]))


def assign(problem: Problem[Params], result: Result, new: Matrix, use_shares: bool) -> Labels:
    profiles = Profiles.of(fitted_clusters(problem, result, use_shares))
    return place(profiles, result.metrics["beta"], new, use_shares).labels

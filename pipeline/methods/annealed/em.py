"""One-sided clustering: a mixture of multinomials, fitted by EM.

A long row makes the E step all but hard, so EM freezes wherever it starts. It therefore starts
from the annealed bottleneck, and its exponent rises from there to the true one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import Field

from narrows.kernels.arrays import Float32Array, Labels
from narrows.kernels.elementary import LN2
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix
from narrows.matrix.statistics import row_totals
from narrows.methods.annealed.annealing import ANNEALING_COST, TABLES, Annealing, AnnealingParams
from narrows.methods.shared.soft_clusters import MEMORY_USE, Profiles, SoftClusters, mixture_rule
from narrows.model.method import Inputs, Method, Objective, Outputs, PathFit
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result

_GROWTH, _STEPS = 2.0, 2  # of the exponent from one level to the next, and at each


class Params(AnnealingParams):
    smoothing: float = Field(
        0.01, ge=1e-12, le=1e12, description="what is added to each count of each cluster"
    )
    max_iter: int = Field(100, ge=1, description="the most EM steps")
    tol: float = Field(
        1e-5, ge=0, le=1, description="the share of rows moved in a step at which it stops"
    )


def _mixture(problem: Problem[Params], memberships: Float32Array | None) -> SoftClusters:
    assert memberships is not None
    rule = mixture_rule(problem.matrix, problem.params.smoothing)
    return SoftClusters.of(
        problem.matrix, rule, memberships, padded(memberships.shape[1]), problem.pool
    )


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    params, matrix = problem.params, problem.matrix
    path = Annealing(problem, None, use_shares=True)
    mean_length = float(row_totals(matrix).sum()) / len(matrix.filled_rows())
    for k, branch in path.branches(ks):
        branch.harden()
        mixture = _mixture(problem, branch.clusters.partition().memberships)
        exponent = branch.beta / mean_length
        while exponent < 1:
            mixture.converge(exponent, params.tol, _STEPS)
            exponent *= _GROWTH
        converged = mixture.converge(
            1.0, params.tol, params.max_iter, branch.checkpoint.within("end")
        )
        metrics = {"passes": branch.clusters.steps + mixture.steps, "converged": converged}
        yield k, branch.result(mixture.log_z / (mean_length * LN2), mixture.partition(), metrics)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    mixture = _mixture(problem, result.partitions[ROWS].memberships)
    return Profiles.of(mixture).place(new, mixture_rule(new, problem.params.smoothing), 1.0).labels


METHOD = Method(
    name="em",
    summary="One-sided clustering: a mixture of multinomials, started from an annealed ib.",
    version=2,
    params=Params,
    objective=Objective("log-likelihood per count", "bits", maximise=True),
    fit=PathFit(fit_path),
    inputs=Inputs(("counts",)),
    cost=replace(ANNEALING_COST, memory=MEMORY_USE._replace(row_cluster=28)),
    outputs=Outputs(
        if_dominant=("a larger k", "less smoothing", "ib, in which long rows do not dominate"),
        tables=TABLES,
    ),
    portable=True,
    assign=assign,
)

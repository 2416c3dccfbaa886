"""One-sided clustering: a mixture of multinomials, fitted by EM.

Long rows make the E step almost hard, so plain EM stays wherever it starts. The fit therefore
starts from the annealed bottleneck and tempers the likelihood, with an exponent that rises from the
bottleneck's value to 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import Field

from narrows.kernels.arrays import Float32Array, Labels
from narrows.kernels.elementary import LN2
from narrows.matrix.blocked import Matrix
from narrows.matrix.statistics import row_totals
from narrows.methods.annealed.annealing import COST, TABLES, Annealing, AnnealingParams
from narrows.methods.shared.soft_clusters import MEMORY_USE, Profiles, SoftClusters, mixture_rule
from narrows.model.method import Inputs, Method, Objective, Outputs, PathFit
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result

_GROWTH, _STEPS = 2.0, 2  # At each level, take _STEPS steps and multiply the exponent by _GROWTH.


class Params(AnnealingParams):
    smoothing: float = Field(
        0.01, ge=1e-12, le=1e12, description="the pseudocount added to each count of each cluster"
    )
    max_iter: int = Field(100, ge=1, description="the maximum number of EM steps")
    tol: float = Field(
        1e-5, ge=0, le=1, description="EM stops once a step moves at most this share of the rows"
    )


def _mixture(problem: Problem[Params], memberships: Float32Array | None) -> SoftClusters:
    """Return the mixture that memberships of shape (rows, k) describe."""
    assert memberships is not None
    rule = mixture_rule(problem.matrix, problem.params.smoothing)
    return SoftClusters.of(problem.matrix, rule, memberships, problem.pool)


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    """Yield each k with the mixture that EM fits from the annealed bottleneck at that k."""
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
        checkpoint = branch.checkpoint.within("end")
        converged = mixture.converge(1.0, params.tol, params.max_iter, checkpoint)
        metrics = {"passes": branch.clusters.steps + mixture.steps, "converged": converged}
        yield k, branch.result(mixture.log_z / (mean_length * LN2), mixture.partition(), metrics)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Return the most probable component of each new row."""
    mixture = _mixture(problem, result.partitions[ROWS].memberships)
    return Profiles.of(mixture).place(new, mixture_rule(new, problem.params.smoothing), 1.0).labels


METHOD = Method(
    name="em",
    summary="One-sided clustering: a mixture of multinomials, started from an annealed ib.",
    version=3,
    params=Params,
    objective=Objective("log-likelihood per count", "bits", maximise=True),
    fit=PathFit(fit_path),
    inputs=Inputs(("counts",)),
    cost=replace(COST, memory=MEMORY_USE._replace(row_cluster=28)),
    outputs=Outputs(
        if_dominant=("a larger k", "less smoothing", "ib, in which long rows do not dominate"),
        tables=TABLES,
    ),
    portable=True,
    assign=assign,
)

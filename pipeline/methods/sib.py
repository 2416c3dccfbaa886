"""Sequential information bottleneck: maximise I(T;Y) - H(T)/beta over hard partitions."""

from typing import Literal

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.elementary import LN2
from narrows.kernels.merge_costs import row_merge_costs
from narrows.kernels.sib_pass import Rows, Shortlist, greedy_pass
from narrows.kernels.sib_scores import new_clusters, new_scratch
from narrows.kernels.simd import padded
from narrows.model.joint import Prior, bits, information, joint_of
from narrows.model.matrix import Matrix
from narrows.model.method import Method, Objective, Problem, random_partition
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Settings

# The screen's errors mostly cancel over a row's entries, so a tenth of its worst case is ample.
QUICK = Shortlist(window=0.1, most=3)


class Params(Settings):
    search: Literal["greedy"] = Field(
        "greedy", description="the search; greedy is the classical algorithm"
    )
    uniform_prior: bool = Field(
        True, description="whether every row weighs the same; if false, by its total count"
    )
    inv_beta: float = Field(
        0.0, ge=0, description="1/beta, the weight of H(T); above 0 it favours unequal clusters"
    )
    max_iter: int = Field(15, ge=1, description="the most passes over the rows")
    tol: float = Field(
        0.02, ge=0, le=1, description="the share of rows moved in a pass at which it stops"
    )
    exact: bool = Field(
        False, description="whether to score every cluster exactly, not only the screen's best"
    )


def fit(problem: Problem[Params]) -> Result:
    return polish(problem, random_partition(problem.matrix, problem.k, problem.seed))


def polish(problem: Problem[Params], start: Labels) -> Result:
    params, k = problem.params, problem.k
    joint = joint_of(problem.matrix, params.uniform_prior)
    labels = start.copy()
    clusters = new_clusters(joint.table(labels, k), np.bincount(labels[labels >= 0], minlength=k))
    scratch = new_scratch(k, problem.matrix.shape[1])
    shortlist = Shortlist(np.inf, k) if params.exact else QUICK
    passes, converged = 0, False
    while passes < params.max_iter and not converged:
        moved = 0
        for span, block in problem.matrix.blocks():
            rows = Rows(joint.scale[span], joint.mass[span], labels[span])
            moved += greedy_pass(block, rows, clusters, 1 - params.inv_beta, shortlist, scratch)
        passes += 1
        converged = bool(moved <= params.tol * clusters.size.sum())
    relevance, compression = information(clusters.table), bits(clusters.mass[:k])
    return Result(
        objective=relevance - params.inv_beta * compression,
        partitions={ROWS: Partition(labels)},
        figures={"ity": relevance, "ht": compression, "passes": passes, "converged": converged},
    )


def merge_costs(new: Matrix, table: Floats, prior: Prior, inv_beta: float) -> Floats:
    """The bits of objective lost by merging each new row into each cluster: (rows, k).

    A row is weighed as a fitted row would be, so its costs do not depend on the other new rows.
    """
    k = len(table)
    by_feature = np.zeros((table.shape[1], padded(k)))
    by_feature[:, :k] = table.T
    mass, scale = by_feature.sum(axis=0), prior.scale(new)
    costs = np.empty((new.shape[0], padded(k)))
    for rows, block in new.blocks():
        row_merge_costs(block, scale[rows], by_feature, mass, 1 - inv_beta, costs[rows])
    return costs[:, :k] / (LN2 * float(mass.sum()))


def cheapest(new: Matrix, costs: Floats) -> Labels:
    return np.where(np.diff(new.indptr) > 0, costs.argmin(axis=1), -1).astype(np.int32)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    table = joint.table(result.labels, problem.k)
    return cheapest(new, merge_costs(new, table, joint.prior, problem.params.inv_beta))


METHOD = Method(
    name="sib",
    summary="Sequential information bottleneck: hard clusters that keep the most information "
    "about the features.",
    version=1,
    params=Params,
    needs=("counts",),
    objective=Objective("I(T;Y) - H(T)/beta", "bits", maximise=True),
    portable=True,
    fit=fit,
    polish=polish,
    assign=assign,
)

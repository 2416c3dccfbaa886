"""Sequential information bottleneck: maximise I(T;Y) - H(T)/beta over hard partitions."""

from typing import Literal

from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.model.joint import joint_of
from narrows.model.matrix import Matrix
from narrows.model.method import Footprint, Method, Objective, Problem, overshoot, random_partition
from narrows.model.result import Result
from narrows.model.settings import Settings
from narrows.search.sequential import CERTAIN, EVERY, QUICK, HardClusters, assign_rows

# The share of rows that miss their best cluster, in each Gibbs pass.
FORMING = (0.6, 0.56, 0.52, 0.48, 0.44, 0.4, 0.36, 0.32, 0.28)
SETTLING = (0.35, 0.28, 0.21, 0.14, 0.07)
MENDING = (0.2, 0.12, 0.05)
MAX_POLISH = 10_000  # passes. Every move gains, so they end long before.


class Params(Settings):
    search: Literal["anneal", "greedy"] = Field(
        "anneal",
        description="anneal fits extra clusters with random moves and merges them; greedy is the "
        "classical algorithm",
    )
    uniform_prior: bool = Field(
        True, description="whether every row weighs the same; if false, by its total count"
    )
    inv_beta: float = Field(
        0.0, ge=0, description="1/beta, the weight of H(T); above 0 it favours unequal clusters"
    )
    max_iter: int = Field(15, ge=1, description="the most greedy passes over the rows")
    tol: float = Field(
        0.02, ge=0, le=1, description="the share of rows moved in a pass at which it stops"
    )
    exact: bool = Field(
        False, description="whether to score every cluster exactly, not only the screen's best"
    )


def _clusters(problem: Problem[Params], labels: Labels, name: str) -> HardClusters:
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    k, checkpoint = int(labels.max()) + 1, problem.checkpoint(name, problem.k)
    return HardClusters(joint, labels, k, problem.params.inv_beta, checkpoint=checkpoint)


def fit(problem: Problem[Params]) -> Result:
    params, k, seed = problem.params, problem.k, problem.seed
    anneals = params.search == "anneal" and k > 1
    first_k = min(overshoot(k), len(problem.matrix.filled_rows())) if anneals else k
    clusters = _clusters(problem, random_partition(problem.matrix, first_k, seed), "fit")
    if anneals:
        clusters.heat(FORMING, seed)
        clusters.merge(k)
        clusters.heat(SETTLING, seed)
    clusters.descend(EVERY if params.exact else QUICK, params.max_iter, params.tol)
    return clusters.result()


def condense(problem: Problem[Params], start: Labels) -> Result:
    clusters = _clusters(problem, start, "condense")
    clusters.heat(MENDING, problem.seed)
    clusters.merge(problem.k)
    clusters.heat(MENDING, problem.seed)
    clusters.descend(QUICK, problem.params.max_iter, problem.params.tol / 10, focus=True)
    return clusters.result()


def polish(problem: Problem[Params], start: Labels) -> Result:
    clusters = _clusters(problem, start, "polish")
    clusters.descend(QUICK, MAX_POLISH, tol=0.001, focus=True)
    clusters.descend(CERTAIN, MAX_POLISH, tol=0, focus=True)
    return clusters.result()


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    return assign_rows(joint, result.labels, problem.params.inv_beta, new)


METHOD = Method(
    name="sib",
    summary="Sequential information bottleneck: hard clusters that keep the most information "
    "about the features.",
    version=2,
    params=Params,
    needs=("counts",),
    objective=Objective("I(T;Y) - H(T)/beta", "bits", maximise=True, without_beta="I(T;Y)"),
    portable=True,
    fit=fit,
    polish=polish,
    condense=condense,
    effort=2.5,
    footprint=Footprint(row=80, row_cluster=0, column_cluster=60),
    assign=assign,
    if_swollen="a larger k, or a lower inv_beta",
)

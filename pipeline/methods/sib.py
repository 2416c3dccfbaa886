"""Sequential information bottleneck: maximise I(T;Y) - H(T)/beta over hard partitions."""

from typing import Literal

from pydantic import Field

from narrows.kernels.arrays import Labels
from narrows.model.joint import joint_of
from narrows.model.matrix import Matrix
from narrows.model.method import Method, Objective, Problem, random_partition
from narrows.model.result import Result
from narrows.model.settings import Settings
from narrows.search.sequential import EVERY, QUICK, HardClusters, assign_rows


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
    params = problem.params
    joint = joint_of(problem.matrix, params.uniform_prior)
    clusters = HardClusters(joint, start, problem.k, params.inv_beta)
    clusters.descend(EVERY if params.exact else QUICK, params.max_iter, params.tol)
    return clusters.result()


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    return assign_rows(joint, result.labels, problem.params.inv_beta, new)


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
    if_swollen="a larger k, or a lower inv_beta",
)

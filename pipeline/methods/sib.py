"""Sequential information bottleneck: maximise I(T;Y) - H(T)/beta over hard partitions."""

from pydantic import Field

from narrows.kernels.criterion import Criterion
from narrows.model.joint import Joint, joint_of
from narrows.model.kinds import CONSTRAINTS
from narrows.model.method import Method, Objective, Problem
from narrows.model.result import Result
from narrows.search.constrained import constrained_fit
from narrows.search.hard_search import FOOTPRINT, HardSearch, SearchParams
from narrows.search.units import check_constraints, is_constrained


class Params(SearchParams):
    uniform_prior: bool = Field(
        True, description="whether every row weighs the same; if false, by its total count"
    )
    inv_beta: float = Field(
        0.0, ge=0, description="1/beta, the weight of H(T); above 0 it favours unequal clusters"
    )


def _pose(problem: Problem[Params]) -> tuple[Joint, Criterion]:
    params = problem.params
    return joint_of(problem.matrix, params.uniform_prior), Criterion(params.inv_beta)


_search = HardSearch(_pose)


def fit(problem: Problem[Params]) -> Result:
    return (
        constrained_fit(problem, *_pose(problem))
        if is_constrained(problem)
        else _search.fit(problem)
    )


METHOD = Method(
    name="sib",
    summary="Sequential information bottleneck: hard clusters that keep the most information "
    "about the features.",
    version=2,
    params=Params,
    needs=("counts",),
    objective=Objective("I(T;Y) - H(T)/beta", "bits", maximise=True, without_beta="I(T;Y)"),
    portable=True,
    takes_also=CONSTRAINTS,
    check=check_constraints,
    fit=fit,
    polish=_search.polish,
    condense=_search.condense,
    effort=2.5,
    footprint=FOOTPRINT,
    assign=_search.assign,
    if_swollen=("a larger k", "a lower inv_beta"),
)

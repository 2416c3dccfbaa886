"""The sequential information bottleneck, which maximises I(T;Y) - H(T)/beta over hard clusters."""

from pydantic import Field

from narrows.kernels.criterion import Criterion
from narrows.matrix.joint import Joint, joint_of
from narrows.matrix.kinds import CONSTRAINTS
from narrows.methods.sequential.constrained import constrained_fit
from narrows.methods.sequential.search import MEMORY_USE, HardSearch, SearchParams
from narrows.methods.sequential.sharing.parts import goes_by_parts
from narrows.methods.shared.constraints import check_constraints, is_constrained
from narrows.model.method import Costs, Inputs, Method, Objective, Outputs, Refine
from narrows.model.problem import Problem, RowWeightParams
from narrows.model.result import Result


class Params(RowWeightParams, SearchParams):
    inv_beta: float = Field(
        0.0, ge=0, description="1/beta, the weight of H(T); above 0 it favours unequal clusters"
    )


def _build_objective(problem: Problem[Params]) -> tuple[Joint, Criterion]:
    params = problem.params
    return joint_of(problem.matrix, params.uniform_prior), Criterion(params.inv_beta)


def _by_parts(params: Params) -> tuple[bool, Criterion]:
    return params.uniform_prior, Criterion(params.inv_beta)


_search = HardSearch(_build_objective, by_parts=_by_parts)


def fit(problem: Problem[Params]) -> Result:
    if is_constrained(problem):
        anneals = problem.params.search == "anneal"
        return constrained_fit(problem, *_build_objective(problem), anneals=anneals)
    return _search.fit(problem)


METHOD = Method(
    name="sib",
    summary="Sequential information bottleneck: hard clusters that keep the most information "
    "about the features.",
    version=3,
    params=Params,
    objective=Objective(
        "I(T;Y) - H(T)/beta", "bits", True, lambda params: None if params.inv_beta else "I(T;Y)"
    ),
    fit=fit,
    inputs=Inputs(("counts",), optional=CONSTRAINTS, check=check_constraints),
    cost=Costs(2.5, MEMORY_USE, shares=goes_by_parts),
    outputs=Outputs(if_dominant=("a larger k", "a lower inv_beta"), of_labels=_search.of_labels),
    portable=True,
    refine=Refine(_search.polish, _search.merge_to_k),
    assign=_search.assign,
)

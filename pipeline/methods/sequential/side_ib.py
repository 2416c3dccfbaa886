"""IB with side information, whose clusters predict the features Y+ but not the unwanted Y-.

The hard form maximises I(C;Y+) - gamma I(C;Y-). The soft form starts from the hard one, and also
subtracts I(C;X)/beta. Its update does not always gain, so a step is halved until it does.
"""

from functools import partial

import numpy as np
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.kernels.criterion import INFORMATION
from narrows.kernels.sib_gibbs import beta_for_miss_rate
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, information, joint_of, scaled_joint
from narrows.matrix.kinds import GROUP, SECOND
from narrows.matrix.statistics import row_totals
from narrows.methods.sequential.search import COOLING_SCHEDULE, HOT_SCHEDULE
from narrows.methods.sequential.side_information import HardSides, SoftSides
from narrows.methods.shared.groups import check_several_groups
from narrows.methods.shared.hard_clusters import assign_rows
from narrows.methods.shared.soft_clusters import LOW_BETA, MAX_BETA
from narrows.methods.shared.starts import random_balanced_labels, softened
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Metric, Objective, Outputs
from narrows.model.problem import Problem, RowWeightParams
from narrows.model.result import ROWS, Partition, Result


class Params(RowWeightParams):
    gamma: float = Field(1.0, ge=0, le=1e6, description="the weight of the unwanted information")
    beta: float | None = Field(
        None, gt=0, le=MAX_BETA, description="the beta of the soft form; by default it is hard"
    )
    max_iter: int = Field(50, ge=1, description="the most greedy passes, and the most soft steps")
    tol: float = Field(1e-3, ge=0, le=1, description="the share of rows moved at which it stops")


def check(problem: Problem[Params]) -> None:
    if GROUP in problem.matrices:
        check_several_groups(problem.matrices[GROUP])
    if not build_objective(problem)[1].mass.any():
        raise InputError("No row has both features and side information. Check the two inputs.")


def build_objective(problem: Problem[Params]) -> tuple[Joint, Joint]:
    """Return the joint distributions of the rows with the wanted and with the unwanted features.

    A row has the same mass in both, unless it has no side information.
    """
    wanted = joint_of(problem.matrix, problem.params.uniform_prior)
    name = SECOND if SECOND in problem.matrices else GROUP
    side = problem.matrices[name].reblocked_like(problem.matrix)
    totals = row_totals(side)
    return wanted, scaled_joint(side, wanted.prior, wanted.mass / np.where(totals > 0, totals, 1))


def _fit_hard(problem: Problem[Params], joints: tuple[Joint, Joint]) -> tuple[Labels, int]:
    """Anneal and then descend greedily. Return the labels and the number of passes.

    The first pass is uniformly random. Each pass records the gaps between scores from which the
    temperature of the next is set.
    """
    params, k, seed = problem.params, problem.k, problem.seed
    checkpoint = problem.checkpoint(k)
    state = checkpoint.load()
    if not state:
        state = {"labels": random_balanced_labels(joints[0].mass > 0, k, seed), "passes": 0}
    clusters = HardSides(joints, state["labels"], k, params.gamma)
    miss_rates = (1.0, *np.repeat(HOT_SCHEDULE[:-2] + COOLING_SCHEDULE, 2))
    clusters.gaps = state.get("gaps", clusters.gaps)
    for number in range(state["passes"], len(miss_rates) + params.max_iter):
        arrays = {"labels": clusters.labels, "gaps": clusters.gaps}
        checkpoint.save_if_due(partial(dict, arrays, passes=number))
        gaps = clusters.gaps[clusters.gaps.any(axis=1)]
        beta = 0.0
        if number < len(miss_rates):
            beta = beta_for_miss_rate(gaps, miss_rates[number] * (1 - 1 / k)) if len(gaps) else 1e-9
        moved = clusters.move_rows(beta, derive_seed(seed, number))
        if not beta and moved <= params.tol * len(clusters.labels):
            break
    return clusters.labels, number + 1


def fit(problem: Problem[Params]) -> Result:
    params, joints = problem.params, build_objective(problem)
    labels, passes = _fit_hard(problem, joints)
    if params.beta is None:
        wanted, unwanted = (information(joint.table(labels, problem.k)) for joint in joints)
        metrics = {"ity": wanted, "unwanted": unwanted, "passes": passes}
        return Result(wanted - params.gamma * unwanted, {ROWS: Partition(labels)}, metrics)
    soft = SoftSides(joints, softened(labels, problem.k), params.beta, params.gamma)
    for _ in range(params.max_iter):
        before, soft, passes = soft.q, soft.step(), passes + 1
        if np.abs(soft.q - before).sum() / 2 <= params.tol * len(labels):
            break
    labels = np.where(labels >= 0, soft.q.argmax(axis=1), -1).astype(np.int32)
    metrics = {"ity": soft.wanted, "unwanted": soft.unwanted, "passes": passes}
    return Result(soft.objective, {ROWS: Partition(labels, soft.q.astype(np.float32))}, metrics)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Label new rows by the wanted features alone."""
    return assign_rows(build_objective(problem)[0], result.labels, INFORMATION, new)


METHOD = Method(
    name="side-ib",
    summary="IB with side information: clusters that do not follow a second view, or the groups.",
    version=1,
    params=Params,
    objective=Objective(
        "I(C;Y+) - gamma I(C;Y-) - I(C;X)/beta",
        "bits",
        maximise=True,
        special_name=lambda params: None if params.beta else "I(C;Y+) - gamma I(C;Y-)",
    ),
    fit=fit,
    inputs=Inputs(("counts",), required=(SECOND, GROUP), check=check),
    cost=Costs(20, MemoryUse(row=110, row_cluster=8, column_cluster=80)),
    outputs=Outputs(
        if_dominant=("a larger k", "a lower gamma"),
        if_too_few=LOW_BETA,
        metrics={"unwanted": Metric("unwanted bits", 4)},
    ),
    portable=True,
    assign=assign,
)

"""Symmetric multivariate IB, which co-clusters the rows X into C and the columns Y into D.

The hard form maximises I(C;D), which is also the maximum likelihood fit of the two-sided clustering
model. The soft form starts from the hard one, and maximises I(C;D) - (I(C;X) + I(D;Y)) / beta.
"""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import Matrix, stored_order
from narrows.matrix.classes import one_hot
from narrows.matrix.joint import Joint, information, joint_of
from narrows.matrix.statistics import column_sums, has_whole_counts
from narrows.methods.sequential.search import from_scratch
from narrows.methods.sequential.two_sided import hard_sides, over_clusters, soft_round, soft_rows
from narrows.methods.shared import bayes_factor
from narrows.methods.shared.hard_clusters import cheapest, merge_costs
from narrows.methods.shared.soft_clusters import LOW_BETA, MAX_BETA, Profiles, place
from narrows.methods.shared.starts import softened
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs
from narrows.model.problem import KColumnsParams, Problem
from narrows.model.result import COLUMNS, ROWS, Partition, Result, to_input_order


class Params(bayes_factor.ObjectiveParams, KColumnsParams):
    beta: float | None = Field(
        None, gt=0, le=MAX_BETA, description="the beta of the soft form; by default it is hard"
    )
    max_iter: int = Field(50, ge=1, description="the most rounds, in which each side has a turn")
    tol: float = Field(
        1e-5, ge=0, le=1, description="the share of mass moved in a round that ends the soft form"
    )

    @model_validator(mode="after")
    def _hard_if_bayes(self) -> Self:
        if self.beta and self.objective == "bayes":
            raise ValueError("beta must be unset, because the Bayes factor needs hard clusters")
        return self


def check(problem: Problem[Params]) -> None:
    bayes_factor.check_counts(problem)
    used = np.count_nonzero(column_sums(problem.matrix, presence=True))
    if (wanted := problem.params.k_columns or 1) > used:
        raise InputError(
            f"`k_columns={wanted}` is more than the {used:,} columns that are not empty. "
            "Ask for at most that many."
        )


def fit(problem: Problem[Params]) -> Result:
    params, matrix, k, seed = problem.params, problem.matrix, problem.k, problem.seed
    joint, criterion = bayes_factor.chosen_objective(matrix, params)
    start = from_scratch(joint, criterion, k, seed, checkpoint=problem.checkpoint(k))
    rows, columns, table, rounds = hard_sides(
        joint, criterion, start, params.k_columns or k, seed, params.max_iter
    )
    if params.beta:
        return _fit_soft(joint, rows, columns, params)
    objective = information(np.ascontiguousarray(table))
    metrics: dict[str, Any] = {"icd": objective, "rounds": rounds}
    if has_whole_counts(matrix):
        raw = joint_of(matrix, uniform_prior=False)
        counts = raw.table(rows, k) @ one_hot(columns, table.shape[1]) / raw.prior.unit
        metrics["evidence"] = bayes_factor.two_way_evidence(counts, rows, columns)
    if criterion.unit:
        objective = bayes_factor.bits_per_count(table, criterion)
    partitions = {ROWS: Partition(rows), COLUMNS: Partition(columns, axis=COLUMNS)}
    return Result(objective, partitions, metrics)


def _fit_soft(joint: Joint, row_labels: Labels, column_labels: Labels, params: Params) -> Result:
    assert params.beta
    rows = softened(row_labels, row_labels.max() + 1).astype(np.float32)
    columns = softened(column_labels, column_labels.max() + 1).astype(np.float32)
    order = stored_order(len(columns))
    for rounds in range(1, params.max_iter + 1):  # noqa: B007
        of_rows, of_columns, moved = soft_round(joint, rows, columns, params.beta)
        rows = of_rows.memberships[:, : of_rows.k]
        columns = to_input_order(of_columns.memberships[:, : of_columns.k], order)
        if moved <= params.tol:
            break
    relevance = of_columns.relevance()
    complexity = of_rows.complexity() + of_columns.complexity()
    column_partition = Partition(to_input_order(of_columns.labels(), order), columns, COLUMNS)
    metrics = {"icd": relevance, "rounds": rounds, "converged": moved <= params.tol}
    partitions = {ROWS: of_rows.partition(), COLUMNS: column_partition}
    return Result(relevance - complexity / params.beta, partitions, metrics)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Label new rows by their counts summed over the fitted column clusters."""
    joint, criterion = bayes_factor.chosen_objective(problem.matrix, problem.params)
    rows, columns = result.partitions[ROWS], result.partitions[COLUMNS]
    if rows.memberships is not None and columns.memberships is not None and problem.params.beta:
        profiles = Profiles.of(soft_rows(joint, rows.memberships, columns.memberships))
        new = over_clusters(new, csr_array(columns.memberships.astype(float)))
        return place(profiles, problem.params.beta, new, use_shares=True).labels
    members = one_hot(columns.labels, int(columns.labels.max()) + 1)
    table = joint.table(rows.labels, int(rows.labels.max()) + 1) @ members
    new = over_clusters(new, members)
    return cheapest(new, merge_costs(new, table, joint.prior, criterion))


def _special_name(params: Params) -> str | None:
    if params.beta:
        return None
    return bayes_factor.name_if_bayes(params) or "I(C;D)"


METHOD = Method(
    name="two-way",
    summary="Two-way IB: clusters of the rows and of the columns together, hard or soft.",
    version=1,
    params=Params,
    objective=Objective("I(C;D) - (I(C;X) + I(D;Y))/beta", "bits", True, _special_name),
    fit=fit,
    inputs=Inputs(("counts",), check=check),
    cost=Costs(20, MemoryUse(row=150, row_cluster=8, column_cluster=100)),
    outputs=Outputs(
        if_dominant=("a larger k", "more clusters of columns", "a higher beta or none"),
        if_too_few=LOW_BETA,
        metrics=bayes_factor.EVIDENCE,
        margin=COLUMNS,
    ),
    portable=True,
    assign=assign,
)

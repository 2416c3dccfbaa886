"""Bayes factors for tables of counts, under Dirichlet priors.

Logarithms are in nats unless a function says bits. Rows and columns that are all 0 are ignored.
"""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import INFORMATION, Criterion
from narrows.kernels.elementary import LN2, log_gammas
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, joint_of
from narrows.matrix.statistics import has_whole_counts
from narrows.model.method import Metric
from narrows.model.problem import Problem, RowWeightParams
from narrows.model.settings import Settings

EVIDENCE = {"evidence": Metric("evidence", 0, role="evidence")}


class PriorParams(Settings):
    """The Dirichlet priors of the Bayes factor."""

    prior: float = Field(
        1.0, ge=1e-3, le=1e6, description="the Bayes factor's prior count in each cell"
    )
    margin_prior: float = Field(
        1.0, ge=1e-3, le=1e12, description="the Bayes factor's prior count in each marginal total"
    )


class ObjectiveParams(RowWeightParams, PriorParams):
    """The parameters of a method that can maximise either information or the Bayes factor."""

    objective: Literal["information", "bayes"] = Field(
        "information", description="what is maximised: information, or the raw counts' Bayes factor"
    )


def name_if_bayes(params: Any) -> str | None:
    """Name the objective of a method whose `objective` parameter is set to the Bayes factor."""
    return "log Bayes factor per observation" if params.objective == "bayes" else None


def check_counts(problem: Problem[Any]) -> None:
    """Raise an InputError if the Bayes factor is asked of values that are not whole counts.

    A method with no `objective` parameter is taken to use the Bayes factor.
    """
    is_bayes = getattr(problem.params, "objective", "bayes") == "bayes"
    if is_bayes and not has_whole_counts(problem.matrix):
        raise InputError(
            "The Bayes factor weighs the evidence of raw counts, but the input holds fractions or "
            "numbers too large to be counts. Normalising or tf-idf loses the sample size that it "
            "rests on. Give the counts, or maximise information."
        )


def bayes_objective(matrix: Matrix, params: PriorParams) -> tuple[Joint, Criterion]:
    """Return the joint distribution and the criterion for maximising the Bayes factor."""
    joint = joint_of(matrix, uniform_prior=False)
    return joint, Criterion(0.0, joint.prior.unit, params.prior, params.margin_prior)


def chosen_objective(matrix: Matrix, params: ObjectiveParams) -> tuple[Joint, Criterion]:
    """Return the joint distribution and the criterion that the `objective` parameter selects."""
    if params.objective == "bayes":
        return bayes_objective(matrix, params)
    return joint_of(matrix, params.uniform_prior), INFORMATION


def log_evidence(counts: Any, prior: float) -> float:
    """Return ln p of a sequence with these counts, under a symmetric Dirichlet prior."""
    seen, whole = np.sort(counts[counts > 0]), counts.size * prior
    gains = log_gammas(np.append(seen, 0) + prior)
    before, after = log_gammas([whole, whole + seen.sum()])
    return float((gains - gains[-1]).sum() + before - after)


def _occupied(table: Floats) -> Floats:
    return np.asarray(table[table.any(axis=1)][:, table.any(axis=0)])


def log_bayes_factor(table: Floats, cell: float, row: float, column: float) -> float:
    """Return the log Bayes factor for dependence against independence of rows and columns.

    `cell`, `row` and `column` are the prior counts of a cell, a row total and a column total.
    """
    table = _occupied(table)
    margins = log_evidence(table.sum(axis=1), row) + log_evidence(table.sum(axis=0), column)
    return log_evidence(table, cell) - margins


def bits_per_count(table: Floats, criterion: Criterion) -> float:
    """Return the log Bayes factor of a table of weights in bits per count, like information."""
    counts = table / criterion.unit
    factor = log_bayes_factor(counts, criterion.cell, criterion.margin, criterion.margin)
    return factor / (LN2 * float(counts.sum()))


def _log_prior(labels: Labels) -> float:
    """Return the log prior probability of a partition.

    This is the penalty for having fitted the labels. Without it, pure noise would show structure.
    """
    sizes = np.bincount(labels[labels >= 0])
    return log_evidence(sizes[sizes > 0], 1.0) + float(log_gammas(np.count_nonzero(sizes) + 1))


def one_way_evidence(counts: Floats, labels: Labels) -> float:
    """Return the log posterior odds, in bits, of these clusters against a single cluster.

    `counts` is (k, features). Unlike the Bayes factor, the result can be compared across k.
    """
    counts = _occupied(counts)
    of_clusters = math.fsum(log_evidence(cluster, 1.0) for cluster in counts)
    return (of_clusters - log_evidence(counts.sum(axis=0), 1.0) + _log_prior(labels)) / LN2


def two_way_evidence(counts: Floats, rows: Labels, columns: Labels) -> float:
    """Return the log posterior odds, in bits, of these row and column clusters against none.

    `counts` is (row clusters, column clusters). Its margins get the priors that a prior count of 1
    in each cell implies.
    """
    k, k_columns = _occupied(counts).shape
    factor = log_bayes_factor(counts, 1.0, k_columns, k)
    return (factor + _log_prior(rows) + _log_prior(columns)) / LN2

"""Bayes factors of tables of counts, in nats. Rows and columns that are all 0 do not count."""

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
    prior: float = Field(
        1.0, ge=1e-3, le=1e6, description="the Bayes factor's prior count in each cell"
    )
    margin_prior: float = Field(
        1.0, ge=1e-3, le=1e12, description="its prior count in each row and column total"
    )


class ObjectiveParams(RowWeightParams, PriorParams):
    objective: Literal["information", "bayes"] = Field(
        "information",
        description="what is maximised: information, or the raw counts' Bayes factor",
    )


def name_if_bayes(params: Any) -> str | None:
    """Name the objective of a method whose `objective` parameter is set to the Bayes factor."""
    return "log Bayes factor per observation" if params.objective == "bayes" else None


def check_counts(problem: Problem[Any]) -> None:
    if getattr(problem.params, "objective", "bayes") == "bayes" and not has_whole_counts(
        problem.matrix
    ):
        raise InputError(
            "The Bayes factor weighs the evidence of raw counts, but the input holds fractions or "
            "numbers too large to be counts. Normalising or tf-idf loses the sample size that it "
            "rests on. Give the counts, or maximise information."
        )


def bayes_objective(matrix: Matrix, params: PriorParams) -> tuple[Joint, Criterion]:
    joint = joint_of(matrix, uniform_prior=False)
    return joint, Criterion(0.0, joint.prior.unit, params.prior, params.margin_prior)


def chosen_objective(matrix: Matrix, params: ObjectiveParams) -> tuple[Joint, Criterion]:
    if params.objective == "bayes":
        return bayes_objective(matrix, params)
    return joint_of(matrix, params.uniform_prior), INFORMATION


def log_evidence(counts: Any, prior: float) -> float:
    """M(m; a): ln p of a sequence with these counts, under a symmetric Dirichlet prior."""
    seen, whole = np.sort(counts[counts > 0]), counts.size * prior
    gains = log_gammas(np.append(seen, 0) + prior)
    before, after = log_gammas([whole, whole + seen.sum()])
    return float((gains - gains[-1]).sum() + before - after)


def _occupied(table: Floats) -> Floats:
    return np.asarray(table[table.any(axis=1)][:, table.any(axis=0)])


def log_bayes_factor(table: Floats, cell: float, row: float, column: float) -> float:
    """Of dependent against independent margins, with the priors of cells and of each margin."""
    table = _occupied(table)
    margins = log_evidence(table.sum(axis=1), row) + log_evidence(table.sum(axis=0), column)
    return log_evidence(table, cell) - margins


def bits_per_count(table: Floats, criterion: Criterion) -> float:
    """The Bayes factor of a table of weights, on the scale of mutual information."""
    counts = table / criterion.unit
    factor = log_bayes_factor(counts, criterion.cell, criterion.margin, criterion.margin)
    return factor / (LN2 * float(counts.sum()))


def _log_prior(labels: Labels) -> float:
    """Of a partition. It pays for having fitted the assignment, or noise would show structure."""
    sizes = np.bincount(labels[labels >= 0])
    return log_evidence(sizes[sizes > 0], 1.0) + float(log_gammas(np.count_nonzero(sizes) + 1))


def one_way_evidence(counts: Floats, labels: Labels) -> float:
    """In bits, for these clusters against one. Unlike the Bayes factor, it compares across k."""
    counts = _occupied(counts)
    apart = math.fsum(log_evidence(cluster, 1.0) for cluster in counts)
    return (apart - log_evidence(counts.sum(axis=0), 1.0) + _log_prior(labels)) / LN2


def two_way_evidence(counts: Floats, rows: Labels, columns: Labels) -> float:
    """The same for a block table, whose margins get the priors that its cells imply."""
    k, others = _occupied(counts).shape
    return (log_bayes_factor(counts, 1.0, others, k) + _log_prior(rows) + _log_prior(columns)) / LN2

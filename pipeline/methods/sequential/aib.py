"""Agglomerative IB, which merges rows into one cluster, always by the merge that loses least.

Among thousands of sparse columns, two rows share too few for the first merges to be better than
chance, and no merge is ever undone. There, sib first divides the rows into groups that are large
enough to be compared, and the rows of each group merge before any two groups do.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.kernels.elementary import LN2, sum_xlogx
from narrows.matrix.blocked import Matrix, repeat_per_nonzero
from narrows.matrix.classes import one_hot
from narrows.matrix.joint import Joint, bits, information
from narrows.matrix.statistics import column_sums, is_dense
from narrows.methods.sequential.agglomeration import merges
from narrows.methods.sequential.search import from_scratch
from narrows.methods.shared import bayes_factor
from narrows.methods.shared.hard_clusters import assign_rows
from narrows.model.dendrogram import Dendrogram
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs, PathFit
from narrows.model.problem import Problem
from narrows.model.result import NOTE, ROWS, Partition, Result
from narrows.wording import parameter

WIDE = 1000  # the fewest sparse columns at which rows are grouped first
FEWEST_GROUPS = 16


class Params(bayes_factor.ObjectiveParams):
    max_rows: int = Field(
        5000, ge=1, le=100_000, description="the most rows that start as clusters of their own"
    )
    leaves: int = Field(
        300, ge=1, le=10_000, description="the number of sib clusters to start from above max_rows"
    )
    start: Literal["auto", "rows"] = Field(
        "auto",
        description="auto merges within sib clusters first if 1,000 or more sparse columns are in "
        "use; rows lets any two rows merge",
    )


def check(problem: Problem[Params]) -> None:
    bayes_factor.check_counts(problem)
    params = problem.params
    if len(problem.matrix.filled_rows()) > params.max_rows and problem.k > params.leaves:
        raise InputError(
            f"With more than {params.max_rows:,} rows, aib starts from {params.leaves:,} clusters, "
            f"fewer than k = {problem.k}. Raise aib.leaves or aib.max_rows."
        )


def row_information(joint: Joint) -> float:
    """Return I(X;Y) in bits."""
    cells = sum(
        sum_xlogx(b.data * repeat_per_nonzero(b, joint.scale[rows]))
        for rows, b in joint.matrix.blocks()
    )
    whole = float(joint.mass.sum())
    everything = np.zeros(len(joint.mass), np.int32)
    of_cells = (sum_xlogx(np.array([whole])) - cells) / (whole * LN2)
    return max(0.0, bits(joint.mass) + bits(joint.table(everything, 1)) - of_cells)


def _first_groups(problem: Problem[Params]) -> int:
    """Return the number of groups within which rows merge first, or 0 if there are none.

    A group has about one entry for each column.
    """
    matrix, params, rows = problem.matrix, problem.params, len(problem.matrix.filled_rows())
    columns = np.count_nonzero(column_sums(matrix, presence=True))
    if params.start == "rows" or columns < WIDE or is_dense(matrix):
        return 0
    groups = max(FEWEST_GROUPS, min(int(matrix.indptr[-1] // columns), params.leaves))
    return groups if groups < rows <= max(params.max_rows, params.leaves) else 0


def _merges_by_group(
    rows: csr_array, groups: Labels, criterion: Criterion
) -> Iterator[tuple[int, int, float]]:
    """Yield the cheapest merge inside any group until each is whole, and then merge the groups."""

    def renumbered(clusters: csr_array, numbers: Any) -> list[tuple[int, int, float]]:
        return [(numbers[a], numbers[b], lost) for a, b, lost in merges(clusters, criterion)]

    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    inside = [renumbered(rows[own], own) for own in members]
    yield from heapq.merge(*inside, key=lambda merge: merge[2])
    sums = csr_array(one_hot(groups, int(groups.max()) + 1).T @ rows)[np.unique(groups)]
    yield from renumbered(sums.sorted_indices(), [own[0] for own in members])


def _tree(problem: Problem[Params], joint: Joint, criterion: Criterion) -> Dendrogram:
    """Build the dendrogram, in which a height is the bits of information lost so far.

    The leaves are the rows themselves or, if there are too many rows, clusters found by sib.
    """
    params, filled, lost = problem.params, joint.mass > 0, 0.0
    if filled.sum() <= max(params.max_rows, params.leaves):
        leaf = np.where(filled, np.cumsum(filled) - 1, -1).astype(np.int32)
        leaves = csr_array(joint.matrix.whole().multiply(joint.scale[:, None]))[filled]
    else:
        start = from_scratch(joint, criterion, params.leaves, 0, checkpoint=problem.checkpoint())
        leaf, leaves = start.labels, csr_array(start.table)
        lost = max(0.0, row_information(joint) - information(start.table))
    if groups := _first_groups(problem):
        start = from_scratch(joint, criterion, groups, 0, checkpoint=problem.checkpoint())
        found = _merges_by_group(leaves, start.labels[filled], criterion)
    else:
        found = merges(leaves, criterion)
    steps: Floats = np.array(list(found)).reshape(-1, 3)
    heights = np.cumsum([lost, *steps[:, 2] / (LN2 * leaves.sum())])
    return Dendrogram(leaf, steps[:, :2].astype(np.int32), heights)


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    """Build one dendrogram, and yield (k, result) for its cut at each k."""
    joint, criterion = bayes_factor.chosen_objective(problem.matrix, problem.params)
    tree = _tree(problem, joint, criterion)
    leaves, rows = len(tree.heights), len(problem.matrix.filled_rows())
    start: dict[str, Any] = {"leaves": leaves}
    if leaves < rows:
        start[NOTE] = (
            f"aib started from {leaves:,} sib clusters, since {rows:,} rows are more than "
            "aib.max_rows."
        )
    elif groups := _first_groups(problem):
        start[NOTE] = (
            f"The rows are sparse, so aib merged them within {groups} sib clusters first. To let "
            f"any two rows merge, give {parameter('aib', 'start', 'rows')}."
        )
    for k in ks:
        labels = tree.cut(k)
        table = joint.table(labels, int(labels.max()) + 1)
        objective = information(table)
        metrics = start | {"ity": objective}
        if criterion.unit:
            metrics["evidence"] = bayes_factor.one_way_evidence(table / criterion.unit, labels)
            objective = bayes_factor.bits_per_count(table, criterion)
        yield k, Result(objective, {ROWS: Partition(labels)}, metrics, arrays=tree._asdict())


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    joint, criterion = bayes_factor.chosen_objective(problem.matrix, problem.params)
    return assign_rows(joint, result.labels, criterion, new)


METHOD = Method(
    name="aib",
    summary="Agglomerative IB: the whole tree of merges in one run, which needs no seed.",
    version=2,
    params=Params,
    objective=Objective("I(T;Y)", "bits", maximise=True, special_name=bayes_factor.name_if_bayes),
    fit=PathFit(fit_path),
    inputs=Inputs(("counts",), check=check),
    cost=Costs(
        1,
        MemoryUse(row=80, row_cluster=0, column_cluster=60, column=300 * 40),
        pair_effort=lambda params, rows: 3 * (rows if rows <= params.max_rows else params.leaves),
    ),
    outputs=Outputs(if_dominant=("a larger k", "sib"), metrics=bayes_factor.EVIDENCE),
    portable=True,
    seeded=False,
    assign=assign,
)

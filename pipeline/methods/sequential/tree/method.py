"""Top-down sequential IB: a tree of themes, whose cuts at every k nest."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import bits
from narrows.matrix.kinds import CONSTRAINTS
from narrows.methods.sequential.constrained import constrained_fit
from narrows.methods.sequential.tree.constrained import keeping_constraints, with_enough_leaves
from narrows.methods.sequential.tree.growth import Run, grow, runner, supported_leaves
from narrows.methods.sequential.tree.linkage import dendrogram
from narrows.methods.sequential.tree.objective import Fit, Params
from narrows.methods.sequential.tree.parts import WIDEST, topped_up
from narrows.methods.sequential.tree.refinement import SETTLING, Goal, refined
from narrows.methods.sequential.tree.scoring import cheapest_leaves
from narrows.methods.shared.constraints import (
    check_constraints,
    is_constrained,
    must_link_components,
)
from narrows.methods.shared.sparse_table import SparseTable, sparse_information
from narrows.model.checkpoint import Checkpoint
from narrows.model.dendrogram import Dendrogram
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Metric, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result

# How often the rows are moved to suit the cuts, and the tree is built again.
TURNS_OF_RESTART, TURNS_OF_CONSENSUS = 1, 8
ALIGNED_CUTS = 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64
FEW_CUTS = 4, 8, 16, 32  # These serve where time matters more.


def check(problem: Problem[Params]) -> None:
    rows, min_size = len(problem.matrix.filled_rows()), problem.params.min_size
    if max(1, problem.k) * min_size > rows:
        raise InputError(
            f"The {rows:,} rows that are not empty make at most {rows // min_size:,} leaves of "
            f"{min_size:,} rows. Lower `min_size`{' or `k`' if problem.k else ''}."
        )
    if problem.k:
        check_constraints(problem)


def _linked(matrix: Matrix, fit: Fit, labels: Labels) -> Result:
    """Return the result for some leaves, with the tree above them."""
    labels, k = Partition(labels).canonical().labels, int(labels.max()) + 1
    table = SparseTable(fit.joint(matrix), labels, k)
    cells, inv_beta = table.sorted(), fit.inv_beta(matrix)
    relevance, compression = sparse_information(cells), bits(table.mass)
    metrics = {"ity": relevance, "ht": compression, "inv_beta": inv_beta, "leaves": k}
    arrays = dendrogram(labels, cells)._asdict() | {"mass": table.mass}
    objective = relevance - inv_beta * compression
    return Result(objective, {ROWS: Partition(labels)}, metrics, arrays=arrays)


def _information_of_cuts(result: Result) -> float:
    """Return the sum of I(T;Y) / k over all cuts, in which each doubling of k counts the same."""
    kept = result.metrics["ity"] - result.arrays["heights"][::-1]
    return math.fsum(kept / np.arange(1, len(kept) + 1))


def finish(
    matrix: Matrix, fit: Fit, labels: Labels, cuts: Sequence[int], turns: int, at: Checkpoint
) -> Result:
    """Build the tree above some leaves, and align them with some coarse cuts in so many turns.

    A row between two leaves is nearly as good in either, even if they are far apart in the tree. So
    leaves that were fitted alone add up to blurred coarse clusters.
    """
    joint, min_size, k = fit.joint(matrix), fit.params.min_size, int(labels.max()) + 1
    best = result = _linked(matrix, fit, topped_up(joint, labels, np.full(k, min_size)))
    ks = [coarse for coarse in cuts if 3 * coarse <= 2 * k]
    for turn in range(turns if ks else 0):
        tree, seed = Dendrogram.among(result.arrays), derive_seed(fit.seed, "align", turn)
        goal = Goal(fit.inv_beta(matrix), min_size, labels >= 0, [*map(tree.above, ks)])
        labels = refined(joint, tree.leaf, goal, SETTLING, seed, at.within("align", turn))
        result = _linked(matrix, fit, labels)
        best = max(best, result, key=_information_of_cuts)
    return best


def _plan(problem: Problem[Params], run: Run, at: Checkpoint) -> tuple[int, Sequence[int]]:
    """Return the number of leaves to grow, or 0 to find it, and the cuts to align them with."""
    matrix, params, k = problem.matrix, problem.params, problem.k
    if not k and params.scout:
        return supported_leaves(matrix, params, run, at), () if params.align is False else FEW_CUTS
    grown = min(round(k * params.overcluster), len(matrix.filled_rows()) // params.min_size)
    if grown > k > 1:
        return grown, () if params.align is False else ALIGNED_CUTS
    return k, _usual_cuts(problem)


def _usual_cuts(problem: Problem[Params]) -> Sequence[int]:
    aligns = not problem.k if problem.params.align is None else problem.params.align
    return ALIGNED_CUTS if aligns else ()


def _within_constraints(problem: Problem[Params], result: Result) -> Result:
    """Return a finished tree, built again if there are constraints for its leaves to keep."""
    if not is_constrained(problem):
        return result
    labels = result.labels if problem.k else with_enough_leaves(problem, result.labels)
    settings = Fit(problem.params, problem.k, problem.seed)
    return _linked(problem.matrix, settings, keeping_constraints(problem, labels))


def _from_seeds(problem: Problem[Params]) -> Result:
    """Return the tree whose leaves each grow from the rows of one seed label."""
    matrix = problem.matrix
    settings = Fit(problem.params, problem.k, problem.seed)
    joint = settings.joint(matrix)
    criterion = Criterion(settings.inv_beta(matrix))
    labels = constrained_fit(problem, joint, criterion, anneals=True).labels
    return _linked(matrix, settings, np.where(joint.mass > 0, labels, np.int32(-1)))


def fit(problem: Problem[Params]) -> Result:
    has_a_seed_for_each = (
        is_constrained(problem) and 0 < problem.k == must_link_components(problem.matrices).seeded
    )
    result = _from_seeds(problem) if has_a_seed_for_each else _grown(problem)
    return _within_constraints(problem, result)


def _grown(problem: Problem[Params]) -> Result:
    run, at = runner(problem.matrix, problem.pool), problem.checkpoint(problem.k)
    grown, cuts = _plan(problem, run, at)
    settings = Fit(problem.params, grown, problem.seed)
    leaves = grow(problem.matrix, settings, run, at)
    result: Result = run(finish, [(settings, leaves, cuts, TURNS_OF_RESTART, at)])[0]
    if 0 < problem.k < grown:
        [result] = run(_linked, [(settings, Dendrogram.among(result.arrays).cut(problem.k))])
    return result


def of_labels(problem: Problem[Params], labels: Labels) -> Result:
    settings, at = Fit(problem.params, problem.k, problem.seed), problem.checkpoint(problem.k)
    result = finish(problem.matrix, settings, labels, _usual_cuts(problem), TURNS_OF_CONSENSUS, at)
    return _within_constraints(problem, result)


def cut(result: Result, k: int) -> Result:
    """Return the tree's cut into k clusters, with its objective."""
    tree = Dendrogram.among(result.arrays)
    above, metrics = tree.canonical_above(k), result.metrics
    relevance = max(0.0, metrics["ity"] - float(tree.heights[tree.leaves - k]))
    compression = bits(np.bincount(above, result.arrays["mass"]).astype(float))
    return replace(
        result,
        objective=relevance - metrics["inv_beta"] * compression,
        partitions={ROWS: Partition(np.append(above, np.int32(-1))[tree.leaf])},
        metrics=metrics | {"ity": relevance, "ht": compression},
    )


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Give each new row its cheapest leaf, and return the cluster that holds that leaf at k."""
    settings, tree = Fit(problem.params, problem.k, problem.seed), Dendrogram.among(result.arrays)
    joint, inv_beta = settings.joint(problem.matrix), settings.inv_beta(problem.matrix)
    above = np.append(tree.canonical_above(problem.k or tree.leaves), np.int32(-1))
    return above[cheapest_leaves(joint, tree.leaf, inv_beta, new)]


METHOD = Method(
    name="tree",
    summary="Top-down sequential IB: a tree of up to thousands of themes, whose cuts at every k "
    "nest.",
    version=2,
    params=Params,
    objective=Objective("I(T;Y) - H(T)/beta", "bits", maximise=True),
    fit=fit,
    inputs=Inputs(("counts",), optional=CONSTRAINTS, check=check),
    cost=Costs(
        2,
        MemoryUse(row=90, row_cluster=0, column_cluster=40, column=160, table_cell=12),
        widest=WIDEST,
    ),
    outputs=Outputs(
        if_dominant=("a larger k", "a lower inv_beta"),
        metrics={"ity": Metric("I(T;Y)", 4)},
        of_labels=of_labels,
        cut=cut,
    ),
    portable=True,
    assign=assign,
)

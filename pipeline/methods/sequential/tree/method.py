"""Top-down sequential IB: a tree of themes, whose cuts at every k nest."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import bits
from narrows.matrix.kinds import CONSTRAINTS
from narrows.methods.sequential.constrained import constrained_fit
from narrows.methods.sequential.sharing.tree import Leaves, grow_shared, has_enough_rows
from narrows.methods.sequential.tree.constrained import keeping_constraints, with_enough_leaves
from narrows.methods.sequential.tree.growth import grow, supported_leaves
from narrows.methods.sequential.tree.likeness import MOST_LEAVES, cosine_links
from narrows.methods.sequential.tree.linkage import dendrogram, dendrogram_from, dendrogram_of
from narrows.methods.sequential.tree.objective import MOST_WITH_SPARE, Fit, Params
from narrows.methods.sequential.tree.parts import WIDEST, topped_up
from narrows.methods.sequential.tree.refinement import SETTLING, Goal, refined
from narrows.methods.sequential.tree.scoring import cheapest_leaves
from narrows.methods.shared.constraints import (
    check_constraints,
    is_constrained,
    must_link_components,
)
from narrows.methods.shared.pools import is_large, pool_of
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
COSINES = "cosines"  # the array that has the cosine of each merge, under that linkage
SUPPORTED = "supported"  # the metric that has a scout's count of leaves


def check_leaves(rows: int, k: int, min_size: int) -> None:
    if max(1, k) * min_size > rows:
        raise InputError(
            f"The {rows:,} rows that are not empty make at most {rows // min_size:,} leaves of "
            f"{min_size:,} rows. Lower `min_size`{' or `k`' if k else ''}."
        )


def check(problem: Problem[Params]) -> None:
    check_leaves(len(problem.matrix.filled_rows()), problem.k, problem.params.min_size)
    if problem.k:
        check_constraints(problem)


def _result(
    tree: Dendrogram, mass: Floats, relevance: float, inv_beta: float, **arrays: Floats
) -> Result:
    compression = bits(mass)
    return Result(
        objective=relevance - inv_beta * compression,
        partitions={ROWS: Partition(tree.leaf)},
        metrics={"ity": relevance, "ht": compression, "inv_beta": inv_beta, "leaves": len(mass)},
        arrays=tree._asdict() | {"mass": mass} | arrays,
    )


def _links_by_cosine(fit: Fit, leaves: int) -> bool:
    return fit.params.linkage == "cosine" and 1 < leaves <= MOST_LEAVES


def _linked(matrix: Matrix, fit: Fit, labels: Labels, is_kept: bool = False) -> Result:
    """Return the result for some leaves, with the tree above them.

    The tree of a run that `is_kept` is read as groups, and any other is still to be cut.
    """
    labels, k = Partition(labels).canonical().labels, int(labels.max()) + 1
    table = SparseTable(fit.joint(matrix), labels, k)
    cells = table.sorted()
    arrays = {}
    if _links_by_cosine(fit, k):
        pairs, arrays[COSINES] = cosine_links(matrix, labels, favours_small=not is_kept)
        tree = dendrogram_of(labels, cells, pairs)
    else:
        tree = dendrogram(labels, cells)
    return _result(tree, table.mass, sparse_information(cells), fit.inv_beta(matrix), **arrays)


def _as_linked(leaves: Leaves) -> Result:
    """Return the result of a shared fit, which has linked its own leaves."""
    order = Partition(leaves.labels).canonical_order(len(leaves.mass))
    number = np.append(np.argsort(order), -1).astype(np.int32)
    tree = dendrogram_from(number[leaves.labels], leaves.merges, float(leaves.mass.sum()))
    tree = tree._replace(pairs=number[tree.pairs])
    return _result(tree, leaves.mass[order], leaves.relevance, leaves.inv_beta)


def _information_of_cuts(result: Result) -> float:
    """Return the sum of I(T;Y) / k over all cuts, in which each doubling of k counts the same."""
    kept = result.metrics["ity"] - result.arrays["heights"][::-1]
    return math.fsum(kept / np.arange(1, len(kept) + 1))


def _by_information(fit: Fit) -> Fit:
    return fit._replace(params=fit.params.model_copy(update={"linkage": "information"}))


def _suited(
    matrix: Matrix, fit: Fit, linked: Result, ks: Sequence[int], turn: int, at: Checkpoint
) -> Labels:
    """Return the leaves after one turn in which the rows move to suit a tree's cuts."""
    tree = Dendrogram.among(linked.arrays)
    goal = Goal(fit.inv_beta(matrix), fit.params.min_size, tree.leaf >= 0, [*map(tree.above, ks)])
    seed = derive_seed(fit.seed, "align", turn)
    return refined(fit.joint(matrix), tree.leaf, goal, SETTLING, seed, at.within("align", turn))


def _aligned(
    matrix: Matrix, fit: Fit, labels: Labels, ks: Sequence[int], turns: int, at: Checkpoint
) -> Result:
    """Move the rows to suit some coarse cuts of the leaves' agglomerative IB, in so many turns.

    A row between two leaves is nearly as good in either, even if they are far apart in the tree. So
    leaves that were fitted alone add up to blurred coarse clusters.
    """
    fit = _by_information(fit)
    best = result = _linked(matrix, fit, labels)
    for turn in range(turns):
        result = _linked(matrix, fit, _suited(matrix, fit, result, ks, turn, at))
        best = max(best, result, key=_information_of_cuts)
    return best


def finish(
    matrix: Matrix,
    fit: Fit,
    labels: Labels,
    cuts: Sequence[int],
    at: Checkpoint,
    is_kept: bool = False,
) -> Result:
    """Build the tree above some leaves, once they have their least size and suit some cuts."""
    k = int(labels.max()) + 1
    labels = topped_up(fit.joint(matrix), labels, np.full(k, fit.params.min_size))
    ks = [coarse for coarse in cuts if 3 * coarse <= 2 * k]
    if ks and fit.is_draft:
        labels = _suited(matrix, fit, _linked(matrix, _by_information(fit), labels), ks, 0, at)
    elif ks:
        turns = TURNS_OF_CONSENSUS if is_kept else TURNS_OF_RESTART
        result = _aligned(matrix, fit, labels, ks, turns, at)
        if fit.params.linkage == "information":
            return result
        labels = result.labels
    return _linked(matrix, fit, labels, is_kept=is_kept)


class _Plan(NamedTuple):
    leaves: int  # to grow, or 0 to find that
    cuts: Sequence[int]  # to align them with
    supported: int = 0  # the leaves that a scout has counted


def _cuts(problem: Problem[Params], cuts: Sequence[int], by_default: bool = True) -> Sequence[int]:
    """Return some cuts if the leaves are to be aligned. That takes one task, even on many rows."""
    by_default = by_default and not is_large(problem.matrices)
    aligns = by_default if problem.params.align is None else problem.params.align
    return cuts if aligns else ()


def _plan(problem: Problem[Params], at: Checkpoint) -> _Plan:
    matrix, params, k = problem.matrix, problem.params, problem.k
    rows = len(matrix.filled_rows())
    if not k and (params.scout or is_large(problem.matrices)):
        supported = pool_of(problem).call(supported_leaves, params, at)
        with_spare = min(MOST_WITH_SPARE, math.isqrt(4 * rows), rows // params.min_size)
        leaves = max(supported, with_spare) if params.spare_leaves and supported > 1 else supported
        return _Plan(leaves, _cuts(problem, FEW_CUTS), supported)
    grown = min(round(k * params.overcluster), rows // params.min_size)
    if grown > k > 1:
        return _Plan(grown, _cuts(problem, ALIGNED_CUTS))
    return _Plan(k, _usual_cuts(problem))


def _settings(problem: Problem[Params], leaves: int) -> Fit:
    """Return the settings for growing some leaves, where `min_size` includes `wanted_size`."""
    fewest = problem.params.fewest_rows(len(problem.matrix.filled_rows()), leaves)
    return Fit(problem.params.model_copy(update={"min_size": fewest}), leaves, problem.seed)


def _usual_cuts(problem: Problem[Params]) -> Sequence[int]:
    return _cuts(problem, ALIGNED_CUTS, by_default=not problem.k)


def _within_constraints(problem: Problem[Params], result: Result) -> Result:
    """Return a finished tree, built again if there are constraints for its leaves to keep."""
    if not is_constrained(problem):
        return result
    labels = result.labels if problem.k else with_enough_leaves(problem, result.labels)
    settings = Fit(problem.params, problem.k, problem.seed)
    kept = _linked(problem.matrix, settings, keeping_constraints(problem, labels), is_kept=True)
    return replace(kept, metrics=result.metrics | kept.metrics)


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


def _grown_alone(
    matrix: Matrix, growing: Fit, linking: Fit, cuts: Sequence[int], at: Checkpoint
) -> Result:
    return finish(matrix, linking, grow(matrix, growing, at), cuts, at)


def _grown(problem: Problem[Params]) -> Result:
    pool = pool_of(problem)
    at = problem.checkpoint(problem.k)
    plan = _plan(problem, at)
    is_draft = bool(plan.supported and plan.cuts and problem.params.spare_leaves)
    settings = _settings(problem, plan.leaves)._replace(is_draft=is_draft)
    is_cut = 0 < problem.k < plan.leaves
    # A cut by cosine would spend some of the k themes that were asked for on specks.
    linking = _by_information(settings) if is_cut else settings
    if not (is_large(problem.matrices) and has_enough_rows(problem.matrix, plan.leaves)):
        result = pool.call(_grown_alone, settings, linking, plan.cuts, at)
    else:
        leaves = grow_shared(problem.matrix, pool, settings, at)
        if plan.cuts or _links_by_cosine(linking, plan.leaves):
            result = pool.call(finish, linking, leaves.labels, plan.cuts, at)
        else:
            result = _as_linked(leaves)
    if is_cut:
        result = pool.call(_linked, settings, Dendrogram.among(result.arrays).cut(problem.k))
    if plan.supported:
        result.metrics[SUPPORTED] = plan.supported
    return result


def of_labels(problem: Problem[Params], labels: Labels) -> Result:
    settings, at = _settings(problem, problem.k), problem.checkpoint(problem.k)
    result = finish(problem.matrix, settings, labels, _usual_cuts(problem), at, is_kept=True)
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
    version=3,
    params=Params,
    objective=Objective("I(T;Y) - H(T)/beta", "bits", maximise=True),
    fit=fit,
    inputs=Inputs(("counts",), optional=CONSTRAINTS, check=check),
    cost=Costs(
        2,
        MemoryUse(row=90, row_cluster=0, column_cluster=40, column=160, table_cell=12),
        shares=is_large,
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

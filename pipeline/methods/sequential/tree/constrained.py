"""Making the leaves of a tree keep must-link, cannot-link and seed constraints.

The leaves are grown freely, and each must-link component then goes to the cheapest leaf that is
open to it. So the constraints hold among the leaves, while a coarser cut may join any two of those.
"""

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import INFORMATION
from narrows.matrix.classes import one_hot
from narrows.matrix.joint import Joint, joint_of
from narrows.methods.sequential.tree.objective import Params
from narrows.methods.sequential.tree.parts import annealed_parts, costs_of_rows, topped_up
from narrows.methods.shared.constraints import Components, is_constrained, must_link_components
from narrows.model.checkpoint import NO_CHECKPOINT
from narrows.model.problem import Problem


def _component_costs(joint: Joint, labels: Labels, components: Components) -> Floats:
    """Return the cost of moving each component to each leaf, of shape (components, leaves)."""
    leaves = int(labels.max()) + 1
    rows = np.flatnonzero((components.of_row >= 0) & (labels >= 0))
    if not len(rows):
        return np.zeros((components.count, leaves))
    costs = costs_of_rows(joint, rows, joint.table(labels, leaves), INFORMATION)
    costs[np.arange(len(rows)), labels[rows]] = 0  # A row that stays costs nothing.
    return np.asarray(one_hot(components.of_row[rows], components.count).T @ costs)


def _divided(
    joint: Joint, labels: Labels, rows: NDArray[np.bool_], parts: int, seed: int
) -> Labels:
    """Divide the rows of one leaf into parts. All but the first are new leaves."""
    part = annealed_parts(joint, rows, parts, 0.0, seed, NO_CHECKPOINT)
    return np.where(rows & (part > 0), labels.max() + part, labels).astype(np.int32)


def with_enough_leaves(problem: Problem[Params], labels: Labels) -> Labels:
    """Divide leaves whose number was found, until each seed has its own and all links can hold."""
    if not is_constrained(problem):
        return labels
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    components = must_link_components(problem.matrices)
    wanted = _component_costs(joint, labels, components)[: components.seeded].argmin(axis=1)
    for leaf, seeds in enumerate(np.bincount(wanted).tolist()):
        rows = labels == leaf
        parts = min(seeds, int(rows.sum()) // problem.params.min_size)
        if parts > 1:
            labels = _divided(joint, labels, rows, parts, problem.seed)
    while not components.fits(int(labels.max()) + 1):
        rows = labels == np.bincount(labels[labels >= 0]).argmax()
        if rows.sum() < 2:
            raise InputError("The `constraints` need more themes than there are rows with counts.")
        labels = _divided(joint, labels, rows, 2, problem.seed)
    return labels


def keeping_constraints(problem: Problem[Params], labels: Labels) -> Labels:
    """Move the constrained rows so that every constraint holds. An empty row stays unassigned."""
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    components = must_link_components(problem.matrices)
    of_component = components.cheapest(_component_costs(joint, labels, components))
    moved = np.where(labels >= 0, components.labels(labels, of_component), np.int32(-1))
    needed = np.full(labels.max() + 1, problem.params.min_size)
    moved = topped_up(joint, moved, needed, is_movable=components.of_row < 0)
    if (np.bincount(moved[moved >= 0], minlength=len(needed)) < needed).any():
        raise InputError(
            f"The `constraints` leave too few free rows to fill {len(needed):,} themes. "
            "Lower `k` or `min_size`."
        )
    return moved

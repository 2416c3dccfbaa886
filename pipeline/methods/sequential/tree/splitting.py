"""Splitting the nodes of one level of the tree, each with sequential IB on its own columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint
from narrows.matrix.subset import subset
from narrows.methods.sequential.tree.objective import Fit
from narrows.methods.sequential.tree.parts import (
    MAX_PARTS,
    WIDEST,
    annealed_parts,
    costs_of_rows,
    quick_parts,
    topped_up,
)
from narrows.methods.sequential.tree.pruning import Corpus, corpus_of, pruned
from narrows.model.checkpoint import Checkpoint, State
from narrows.model.keys import derive_seed

TESTED_PARTS = 4  # the parts of a node below the root, if the fit is to find k
ROWS_PER_PART = 5  # Held-out rows cannot judge parts that have fewer rows than this on average.
OPEN = 0  # the quota of a node that may split for as long as held-out rows gain


class Node(NamedTuple):
    rows: Ints
    quota: int  # the number of leaves that it must end in, or OPEN
    seed: int
    is_root: bool


def branching(quota: int) -> int:
    """Return the number of parts that reaches a quota in the fewest levels, all equally wide."""
    if quota <= WIDEST:
        return quota
    levels = 2
    while WIDEST**levels < 2 * quota:  # Parts are unequal, so the next level needs room to spare.
        levels += 1
    return next(parts for parts in range(2, WIDEST + 1) if parts**levels >= quota)


def _within(joint: Joint, rows: Ints) -> tuple[Joint, Ints]:
    matrix, columns = subset(joint.matrix, rows)
    return Joint(matrix, joint.prior, joint.scale[rows], joint.mass[rows]), columns


def quotas_of(sizes: Ints, mass: Floats, quota: int, min_size: int) -> Ints:
    """Share a quota among parts in proportion to their mass, as far as their sizes allow."""
    quotas = np.ones(len(sizes), np.int64)
    for _ in range(quota - len(sizes)):  # This is the method of Sainte-Laguë.
        has_room = (quotas + 1) * min_size <= sizes
        claims = has_room * mass / (quotas + 0.5) if has_room.any() else sizes - quotas * min_size
        quotas[np.argmax(claims)] += 1
    return quotas


def _split_to_quota(
    joint: Joint, node: Node, inv_beta: float, min_size: int, at: Checkpoint
) -> tuple[Labels, Ints]:
    parts = branching(node.quota)
    if node.is_root and parts == node.quota:
        labels = annealed_parts(joint, joint.mass > 0, parts, inv_beta, node.seed, at)
    else:
        labels = quick_parts(joint, parts, node.seed, at).labels
    sizes, mass = np.bincount(labels + 1)[1:], np.bincount(labels + 1, joint.mass)[1:]
    quotas = quotas_of(sizes, mass.astype(float), node.quota, min_size)
    return topped_up(joint, labels, quotas * min_size), quotas


def _split_if_it_gains(
    joint: Joint, node: Node, inv_beta: float, min_size: int, at: Checkpoint,
    is_fitted: NDArray[np.bool_], corpus: Corpus,
) -> tuple[Labels, Ints]:  # fmt: skip
    """Fit some parts, and merge those that held-out rows cannot tell apart. The rest stay open."""
    most = min(int(is_fitted.sum()) // ROWS_PER_PART, len(node.rows) // min_size)
    parts = min(most, MAX_PARTS if node.is_root else TESTED_PARTS)
    judges = np.flatnonzero((joint.mass > 0) & ~is_fitted)
    if parts < 2 or len(judges) < 2:
        return (joint.mass > 0).astype(np.int32) - 1, np.ones(1, np.int64)
    labels = annealed_parts(joint, is_fitted, parts, inv_beta, node.seed, at)
    criterion, seed = Criterion(inv_beta), derive_seed(node.seed)
    labels[judges] = costs_of_rows(joint, judges, joint.table(labels, parts), criterion).argmin(1)
    groups = pruned(joint, labels, is_fitted, corpus, criterion, seed, node.is_root)
    group_of = np.full(parts + 1, -1, np.int32)
    for number, group in enumerate(groups):
        group_of[list(group)] = number
    return group_of[labels], np.array([OPEN if len(group) == 1 else 1 for group in groups])


def split_nodes(matrix: Matrix, fit: Fit, nodes: list[Node], at: Checkpoint) -> State:
    """Split some nodes. Return their rows' parts, numbered across the nodes, and each part's quota.

    The rows of all the nodes are first gathered in one pass over the matrix.
    """
    if done := at.load():
        return done
    # The root takes the empty rows along, so that it is the matrix itself and not a copy.
    members = [np.arange(matrix.shape[0]) if node.is_root else node.rows for node in nodes]
    everyone = np.sort(np.concatenate(members))
    gathered, gathered_columns = _within(fit.joint(matrix), everyone)
    is_fitted, labels, quotas = fit.fitted_rows(matrix), [], list[Ints]()
    for number, (node, rows) in enumerate(zip(nodes, members, strict=True)):
        joint, columns = _within(gathered, np.searchsorted(everyone, rows))
        task = joint, node, fit.inv_beta(matrix), fit.params.min_size, at.within(number)
        if node.quota == OPEN:
            corpus = corpus_of(matrix).of(rows, gathered_columns[columns])
            parts, shares = _split_if_it_gains(*task, is_fitted[rows], corpus)
        else:
            parts, shares = _split_to_quota(*task)
        labels.append(parts[parts >= 0] + sum(map(len, quotas)))
        quotas.append(shares)
    state = {"labels": np.concatenate(labels), "quotas": np.concatenate(quotas)}
    at.save_if_due(lambda: state, is_end=True)
    return state

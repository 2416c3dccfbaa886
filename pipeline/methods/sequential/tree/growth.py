"""Growing the leaves of a tree, level by level."""

from collections.abc import Iterator
from threading import Lock

import numpy as np

from narrows.kernels.arrays import Ints, Labels
from narrows.kernels.criterion import Criterion
from narrows.kernels.sparse_table import grouped
from narrows.matrix.blocked import Matrix, per_matrix
from narrows.matrix.subset import HELD_NONZEROS, head
from narrows.methods.sequential.tree.objective import Fit, Params
from narrows.methods.sequential.tree.parts import WIDEST, topped_up
from narrows.methods.sequential.tree.refinement import ANNEALING, SETTLING, Goal, refined
from narrows.methods.sequential.tree.splitting import OPEN, Node, split_nodes
from narrows.methods.shared.hard_clusters import HardClusters
from narrows.methods.shared.pools import SAMPLE_ROWS
from narrows.model.checkpoint import Checkpoint
from narrows.model.keys import derive_seed

SMALL_ROWS, SCOUTS_OF_SMALL = 2000, 4
MOST_DENSE = 3 * WIDEST  # leaves. Their dense table fits in the memory that a split takes.
DRAFT_SCHEDULE = (0.38, 0.3, 0.22, 0.14, 0.07, 0.01)

_scouting = Lock()


def _batches(matrix: Matrix, nodes: list[Node]) -> Iterator[list[Node]]:
    """Group small nodes into batches whose rows can be held in memory. A large node goes alone."""
    batch: list[Node] = []
    lengths, held = np.diff(matrix.indptr), 0
    for node in nodes:
        nonzeros = int(lengths[node.rows].sum())
        if batch and held + nonzeros > HELD_NONZEROS:
            yield batch
            batch, held = [], 0
        batch.append(node)
        held += nonzeros
    yield batch


def _next_level(
    matrix: Matrix, fit: Fit, labels: Labels, quotas: Ints, level: int, at: Checkpoint
) -> tuple[Labels, Ints]:
    """Split every node that is not a leaf. The leaves keep their order, and come first."""
    starts, order = grouped(labels, len(quotas))
    nodes = [
        Node(order[starts[n] : starts[n + 1]], quota, derive_seed(fit.seed, level, n), level == 0)
        for n, quota in enumerate(quotas.tolist())
        if quota != 1
    ]
    labels = np.append(np.cumsum(quotas == 1) - 1, -1).astype(np.int32)[labels]
    quotas = quotas[quotas == 1]
    for number, batch in enumerate(_batches(matrix, nodes)):
        found = split_nodes(matrix, fit, batch, at.within(level, number))
        labels[np.concatenate([node.rows for node in batch])] = found["labels"] + len(quotas)
        quotas = np.append(quotas, found["quotas"])
    return labels, quotas


def settle(matrix: Matrix, fit: Fit, labels: Labels, level: int, at: Checkpoint) -> Labels:
    """Refine the nodes briefly, since a stray row in one would make a split seem to gain."""
    goal = Goal(fit.inv_beta(matrix), 1, fit.fitted_rows(matrix))
    seed = derive_seed(fit.seed, "settle", level)
    return refined(fit.joint(matrix), labels, goal, SETTLING, seed, at.within("settle", level))


def anneal(matrix: Matrix, fit: Fit, labels: Labels, at: Checkpoint) -> Labels:
    """Refine the leaves in full. The held-out rows are now members like the others."""
    joint, min_size = fit.joint(matrix), fit.params.min_size
    labels = topped_up(joint, labels, np.full(labels.max() + 1, min_size))
    goal, seed = Goal(fit.inv_beta(matrix), min_size, labels >= 0), derive_seed(fit.seed, "anneal")
    return refined(joint, labels, goal, ANNEALING, seed, at.within("anneal"))


def _cooled(matrix: Matrix, fit: Fit, labels: Labels, at: Checkpoint) -> Labels:
    """Refine a few leaves with the dense engine, which needs no candidates and fewer sweeps."""
    criterion = Criterion(fit.inv_beta(matrix))
    leaves = HardClusters(fit.joint(matrix), labels, fit.k, criterion, checkpoint=at.within("cool"))
    leaves.gibbs_sweeps(DRAFT_SCHEDULE, derive_seed(fit.seed, "cool"))
    return leaves.labels


def _split(matrix: Matrix, fit: Fit, at: Checkpoint) -> Labels:
    labels = (np.diff(matrix.indptr) > 0).astype(np.int32) - 1
    quotas, level = np.array([fit.k or OPEN]), 0
    while (quotas != 1).any():
        if level > 1 and not fit.k:
            labels = settle(matrix, fit, labels, level, at)
        labels, quotas = _next_level(matrix, fit, labels, quotas, level, at)
        level += 1
    return labels


def grow(matrix: Matrix, fit: Fit, at: Checkpoint) -> Labels:
    """Return each row's leaf, or -1 for an empty row."""
    labels = _split(matrix, fit, at)
    if labels.max() == 0:
        return labels
    if fit.is_draft and fit.k <= MOST_DENSE:
        return _cooled(matrix, fit, labels, at)
    return anneal(matrix, fit, labels, at)


@per_matrix
def _scouted(matrix: Matrix) -> dict[Params, int]:
    return {}


def _scout(matrix: Matrix, params: Params, at: Checkpoint) -> int:
    """A fifth of a small corpus can miss its structure, so other fifths may then be held out."""
    for seed in range(SCOUTS_OF_SMALL if len(matrix.filled_rows()) <= SMALL_ROWS else 1):
        labels = _split(matrix, Fit(params, 0, seed), at.within("scout", seed))
        if labels.max() > 0:
            return int(labels.max()) + 1
    return 1


def supported_leaves(matrix: Matrix, params: Params, at: Checkpoint) -> int:
    """Count the leaves of one tree that finds k. It has a fixed seed, so restarts can share it.

    Of a large matrix, that tree sees only a sample.
    """
    matrix = head(matrix, SAMPLE_ROWS)
    with _scouting:
        if params not in (known := _scouted(matrix)):
            leaves = _scout(matrix, params, at)
            known[params] = min(leaves, len(matrix.filled_rows()) // params.min_size)
        return known[params]

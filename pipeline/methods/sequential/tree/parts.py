"""Dividing the rows of one node into a few parts, with the dense engine of `sib`."""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.criterion import INFORMATION, Criterion
from narrows.matrix.joint import Joint, bits
from narrows.matrix.subset import subset
from narrows.methods.sequential.search import from_scratch
from narrows.methods.shared.hard_clusters import HardClusters, merge_costs
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint

MAX_PARTS = 32  # A pass costs about the same for any number of parts up to this.
WIDEST = 64  # Up to this many clusters are still fitted at once, if that saves a level.
# Where refinement will anneal the leaves anyway, these few Gibbs sweeps are all that a split needs.
QUICK_SCHEDULE = (0.55, 0.47, 0.4, 0.33, 0.25, 0.18, 0.1)
MIN_EVENNESS = 0.7  # A split has collapsed if its entropy is below this share of the most possible.


def quick_parts(joint: Joint, k: int, seed: int, at: Checkpoint = NO_CHECKPOINT) -> HardClusters:
    """Fit k parts with a few Gibbs sweeps from a random start."""
    start = random_balanced_labels(joint.mass > 0, k, seed)
    clusters = HardClusters(joint, start, k, INFORMATION, checkpoint=at)
    clusters.gibbs_sweeps(QUICK_SCHEDULE, seed)
    return clusters


def has_collapsed(table: Floats) -> bool:
    return bits(table.sum(axis=1)) < MIN_EVENNESS * bits(np.ones(len(table)))


def annealed_parts(
    joint: Joint, among: NDArray[np.bool_], k: int, inv_beta: float, seed: int, at: Checkpoint
) -> Labels:
    """Fit k parts as `sib` does. If the prior on sizes makes them collapse, fit them without it."""
    clusters = from_scratch(joint, Criterion(inv_beta), k, seed, checkpoint=at, among=among)
    if inv_beta and has_collapsed(clusters.table):
        return annealed_parts(joint, among, k, 0.0, seed, at.within("even"))
    return clusters.labels


def costs_of_rows(joint: Joint, rows: Ints, table: Floats, criterion: Criterion) -> Floats:
    """Return the cost of merging each of some rows with each cluster of a dense table."""
    matrix, columns = subset(joint.matrix, rows)
    # The columns that these rows lack matter only through each cluster's mass.
    rest = table.sum(axis=1) - table[:, columns].sum(axis=1)
    return merge_costs(matrix, np.column_stack([table[:, columns], rest]), joint.prior, criterion)


def topped_up(
    joint: Joint, labels: Labels, needed: Ints, is_movable: NDArray[np.bool_] | None = None
) -> Labels:
    """Bring each cluster up to its needed size, with the nearest rows that others can spare."""
    labels, rows = labels.copy(), np.flatnonzero(labels >= 0)
    spare = np.bincount(labels[rows], minlength=len(needed)) - needed
    if is_movable is not None:
        rows = rows[is_movable[rows]]
    for short in np.flatnonzero(spare < 0).tolist():
        table = joint.table(np.where(labels == short, np.int32(0), np.int32(-1)), 1)
        costs = merge_costs(joint.matrix, table, joint.prior, INFORMATION)[rows, 0]
        for row in rows[np.argsort(costs / joint.mass[rows], kind="stable")]:
            if spare[short] == 0:
                break
            if spare[labels[row]] > 0:
                spare[labels[row]] -= 1
                spare[short] += 1
                labels[row] = short
    return labels

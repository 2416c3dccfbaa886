"""The tasks of a shared fit of sequential IB: the fit of a sample, and one pass over one part.

In a pass, each part moves its rows against its own copy of the last pass's sums, as in approximate
distributed LDA (Newman and others, 2009). It then sums its own rows afresh.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.criterion import Criterion
from narrows.kernels.sib_pass import Shortlist
from narrows.kernels.sib_scores import Clusters, new_clusters
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, Prior
from narrows.matrix.subset import of_block
from narrows.methods.sequential.sharing.parts import joints_in, weighted
from narrows.methods.shared.hard_clusters import QUICK, HardClusters
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.keys import derive_seed

PLENTY = 2**40  # stands for the size of a cluster whose last row another part looks after


class Pass(NamedTuple):
    """What all the parts are told."""

    table: NDArray[Any] | None  # (k, columns), or None if the rows are only to be summed
    k: int
    prior: Prior
    criterion: Criterion
    seed: int = 0
    miss_rate: float = 0  # of a Gibbs sweep, or 0 for a greedy pass
    shortlist: Shortlist = QUICK
    is_exact: bool = True  # whether the new sums must be. A Gibbs sweep reads only float32.


class Tally(NamedTuple):
    """The outcome of a pass over some consecutive parts."""

    table: NDArray[Any]
    moved: int
    sizes: list[Ints]  # of the clusters within each part
    labels: list[NDArray[Any]]  # of each part, in the narrowest type


def added(terms: list[Tally]) -> Tally:
    table = terms[0].table.copy()
    for term in terms[1:]:
        table += term.table
    sizes = [part for term in terms for part in term.sizes]
    labels = [part for term in terms for part in term.labels]
    return Tally(table, sum(term.moved for term in terms), sizes, labels)


def narrowed(labels: Labels, k: int) -> NDArray[Any]:
    return labels.astype(np.min_scalar_type(-k))


def _sizes(labels: NDArray[Any], k: int) -> Ints:
    return np.bincount(labels[labels >= 0], minlength=k)


def sweep_first_block(matrix: Matrix, how: Pass, miss_rates: tuple[float, ...]) -> Floats:
    """Return the table of k clusters of the first block, whose rows are a random sample."""
    joint = weighted(of_block(matrix, 0), how.prior)
    k = max(1, min(how.k, int(np.count_nonzero(joint.mass))))
    start = random_balanced_labels(joint.mass > 0, k, how.seed)
    clusters = HardClusters(joint, start, k, how.criterion)
    clusters.gibbs_sweeps(miss_rates, how.seed)
    return np.pad(clusters.table, ((0, how.k - k), (0, 0)))


def _sum(matrix: Matrix, how: Pass, part: range, labels: NDArray[Any]) -> Floats:
    table = np.zeros((how.k, matrix.shape[1]))
    for rows, joint in joints_in(matrix, part, how.prior):
        joint.add_to(table, labels[rows].astype(np.int32))
    return table


def _moved(joint: Joint, labels: Labels, sums: Clusters, how: Pass, seed: int) -> Labels:
    clusters = HardClusters(joint, labels, how.k, how.criterion, sums=sums)
    if how.miss_rate:
        clusters.gibbs_sweeps([how.miss_rate], seed)
    else:
        clusters.descend(how.shortlist, max_iter=1, tol=0)
    return clusters.labels


def sum_part(matrix: Matrix, how: Pass, part: range, labels: NDArray[Any]) -> Tally:
    return Tally(_sum(matrix, how, part, labels), 0, [_sizes(labels, how.k)], [labels])


def move_part(
    matrix: Matrix, how: Pass, part: range, labels: NDArray[Any], guards: NDArray[np.bool_]
) -> Tally:
    """Move each row of a part once. It keeps a row in each of the clusters that it `guards`."""
    assert how.table is not None
    sizes = np.where(guards, _sizes(labels, how.k), PLENTY)
    sums = new_clusters(how.table.astype(np.float64), sizes, how.criterion)
    table = np.zeros(how.table.shape)
    new = labels.astype(np.int32)
    for rows, joint in joints_in(matrix, part, how.prior):
        seed = derive_seed(how.seed, part.start, rows.start)
        new[rows] = _moved(joint, new[rows], sums, how, seed)
        joint.add_to(table, new[rows])
    moved = int(np.count_nonzero(new != labels))
    sent = table if how.is_exact else table.astype(np.float32)
    return Tally(sent, moved, [_sizes(new, how.k)], [narrowed(new, how.k)])


def start_part(matrix: Matrix, how: Pass, part: range, rows_before: int) -> Tally:
    """Deal a part's rows out at random, and then move them to suit the sample's table."""
    assert how.table is not None
    is_filled = np.concatenate([np.diff(matrix.block(number).indptr) > 0 for number in part])
    dealt = random_balanced_labels(is_filled, how.k, derive_seed(how.seed, part.start))
    labels = np.where(is_filled, (dealt + rows_before % how.k) % how.k, -1)
    table = how.table + _sum(matrix, how, part, labels)
    guards = np.ones(how.k, bool)
    return move_part(matrix, how._replace(table=table), part, labels, guards)

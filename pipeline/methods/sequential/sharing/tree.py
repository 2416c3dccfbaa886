"""The leaves of a tree on a large matrix, grown by parts. This module only leads.

A few leaves are one shared fit of sequential IB. For more, such a fit first divides the rows into
groups, and a task for each group grows its share of the leaves. That alone would lose a few percent
of I(T;Y) at the borders of the groups. So in each further round every row may go to a better leaf
in another group, and the groups refine their leaves again.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.candidates import POSTINGS
from narrows.kernels.criterion import INFORMATION, Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import information
from narrows.methods.sequential.search import shared_from_scratch
from narrows.methods.sequential.sharing import subtrees
from narrows.methods.sequential.sharing.clusters import SharedClusters
from narrows.methods.sequential.sharing.parts import Sharing, most_clusters, rows_in, share
from narrows.methods.sequential.sharing.passes import narrowed
from narrows.methods.sequential.sharing.subtrees import Round, Subtree
from narrows.methods.sequential.tree.linkage import Merge, merges_above, merges_of
from narrows.methods.sequential.tree.objective import Fit, size_weight
from narrows.methods.sequential.tree.parts import (
    MAX_PARTS,
    QUICK_SCHEDULE,
    WIDEST,
    has_collapsed,
    topped_up,
)
from narrows.methods.sequential.tree.splitting import quotas_of
from narrows.methods.shared.pools import joined
from narrows.methods.shared.sparse_table import sparse_information
from narrows.model.checkpoint import Checkpoint
from narrows.model.problem import Step, WorkerPool

MOST_GROUPS = 96  # In an exchange, each reads the sums of all the others.
ROWS_PER_LEAF = 32  # With fewer, rows that cross between groups at once get in each other's way.
LEAVES_PER_GROUP = 8  # With fewer, a quota of whole leaves could not follow a group's size.
GROUP_SWEEPS = (0.45, 0.4, 0.33, 0.25, 0.17, 0.08)  # over all the rows, after those of the sample
EXCHANGES = 4  # Each wins back about half of what is still lost.


class Leaves(NamedTuple):
    """The leaves of a tree, and the merges above them."""

    labels: Labels
    mass: Floats
    relevance: float  # I(T;Y) in bits
    inv_beta: float
    merges: list[Merge]


def _topped_up(matrix: Matrix, fit: Fit, labels: Labels, needed: Ints) -> Labels:
    return topped_up(fit.joint(matrix), labels, needed)


def _with_enough(sharing: Sharing, fit: Fit, clusters: SharedClusters, needed: Ints) -> None:
    if (clusters.sizes < needed).any():
        clusters.relabel(sharing.pool.call(_topped_up, fit, clusters.labels, needed))


def _few_leaves(sharing: Sharing, fit: Fit, inv_beta: float, at: Checkpoint) -> Leaves:
    """If the prior on sizes makes the leaves collapse, they are fitted again without it."""
    clusters = shared_from_scratch(sharing, Criterion(inv_beta), fit.k, fit.seed, checkpoint=at)
    if inv_beta and has_collapsed(clusters.table):
        even = at.within("even")
        clusters = shared_from_scratch(sharing, INFORMATION, fit.k, fit.seed, checkpoint=even)
    _with_enough(sharing, fit, clusters, np.full(fit.k, fit.params.min_size))
    table = clusters.table
    merges = merges_of(csr_array(table), np.arange(fit.k))
    return Leaves(clusters.labels, table.sum(axis=1), information(table), inv_beta, merges)


def _groups(sharing: Sharing, count: int, seed: int, at: Checkpoint) -> SharedClusters:
    """A few groups get the full search, since a poor one would misplace many leaves."""
    if count <= MAX_PARTS:
        return shared_from_scratch(sharing, INFORMATION, count, seed, checkpoint=at)
    groups = SharedClusters(sharing, INFORMATION, at)
    groups.start_from_first_block(count, QUICK_SCHEDULE, seed)
    groups.gibbs_sweeps(GROUP_SWEEPS, seed)
    return groups


def _first_round(sharing: Sharing, fit: Fit, count: int, at: Checkpoint) -> tuple[Round, Floats]:
    """Divide the rows into some groups, and deal them out. Return each group's mass too."""
    matrix, pool = sharing.matrix, sharing.pool
    groups = _groups(sharing, count, fit.seed, at)
    mass = groups.table.sum(axis=1)
    quotas = quotas_of(groups.sizes, mass, fit.k, fit.params.min_size)
    _with_enough(sharing, fit, groups, quotas * fit.params.min_size)
    labels = narrowed(groups.labels, count)
    calls = [(part, labels[rows_in(matrix, part)]) for part in sharing.parts]
    senders = pool.total(Step(subtrees.deal_part, pool.shelf, joined), calls)
    firsts = np.append(0, np.cumsum(quotas))
    return Round(0, fit, sharing.prior, firsts, pool.shelf, senders), mass


def _assembled(sharing: Sharing, found: list[Subtree], inv_beta: float) -> Leaves:
    """By the chain rule, I(T;Y) is that of the groups plus the mean of that within them."""
    labels = np.full(sharing.matrix.shape[0], -1, np.int32)
    for subtree in found:
        labels[subtree.rows] = subtree.leaves
    mass = np.concatenate([subtree.mass for subtree in found])
    within = math.fsum(subtree.mass.sum() * subtree.relevance for subtree in found) / mass.sum()
    tops = vstack([subtree.tops for subtree in found], format="csr")
    between = merges_of(tops, np.concatenate([subtree.top_leaves for subtree in found]))
    merges = merges_above([subtree.merges for subtree in found], between)
    return Leaves(labels, mass, sparse_information(tops) + within, inv_beta, merges)


def _many_leaves(sharing: Sharing, fit: Fit, count: int, inv_beta: float, at: Checkpoint) -> Leaves:
    turn, mass = _first_round(sharing, fit, count, at)
    calls = [(group,) for group in range(count)]

    def take(function: Any, common: object, add: Any, term_bytes: int = 0) -> Any:
        return sharing.pool.total(Step(function, common, add, term_bytes, mass.tolist()), calls)

    index_bytes = 8 * POSTINGS * sharing.matrix.shape[1]
    for number in range(1, EXCHANGES + 1):
        shards = take(subtrees.refine_group, turn, subtrees.joined_shards, index_bytes)
        senders = take(subtrees.exchange_rows, (turn, shards), joined)
        turn = turn._replace(number=number, senders=senders)
    found = take(subtrees.finish_group, turn, joined)
    return _assembled(sharing, found, inv_beta)


def has_enough_rows(matrix: Matrix, leaves: int) -> bool:
    """Say whether so many leaves can be grown by parts, directly or in several groups."""
    most = most_clusters(matrix)
    has_groups = min(most, leaves // LEAVES_PER_GROUP) > 1
    return leaves <= min(WIDEST, most) or (has_groups and leaves * ROWS_PER_LEAF <= matrix.shape[0])


def grow_shared(matrix: Matrix, pool: WorkerPool, fit: Fit, at: Checkpoint) -> Leaves:
    """Return `fit.k` leaves, each of at least its `min_size`."""
    is_direct = fit.k <= min(WIDEST, most_clusters(matrix))
    groups = min(MOST_GROUPS, fit.k // LEAVES_PER_GROUP, most_clusters(matrix))
    sharing = share(matrix, pool, fit.k if is_direct else groups, fit.params.uniform_prior)
    inv_beta = fit.params.inv_beta
    if inv_beta is None:
        inv_beta = size_weight(sharing.census, fit.params.uniform_prior)
    fit = fit._replace(params=fit.params.model_copy(update={"inv_beta": inv_beta}))
    if is_direct:
        return _few_leaves(sharing, fit, inv_beta, at)
    return _many_leaves(sharing, fit, groups, inv_beta, at)

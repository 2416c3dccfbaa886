"""The tasks of a shared tree. Each has the rows and the leaves of one group.

The table of all the leaves can be nearly as large as the matrix, so no task ever holds it. Each
group keeps its own shard of it on the shelf, and the others read the shards one at a time.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats, Ints, Labels
from narrows.kernels.candidates import SLOTS, Choice, Index, choose, merge_index
from narrows.matrix.blocked import Matrix, as_csr
from narrows.matrix.coo import short_indices
from narrows.matrix.joint import Joint, Prior
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.staging import Output, Put
from narrows.methods.sequential.sharing.parts import weighted
from narrows.methods.sequential.sharing.regrouping import Group, gather, send, send_part
from narrows.methods.sequential.tree import refinement, scoring
from narrows.methods.sequential.tree.growth import grow
from narrows.methods.sequential.tree.linkage import Merge, merges_of
from narrows.methods.sequential.tree.objective import Fit
from narrows.methods.sequential.tree.refinement import Goal, Schedule, refined
from narrows.methods.shared.sparse_table import SparseTable, sparse_information
from narrows.model.checkpoint import NO_CHECKPOINT
from narrows.model.keys import derive_seed
from narrows.model.problem import Shelf

FEWEST_LINKED = 32  # groups. A tree in one task puts its leaves into as many.
GREEDY: Schedule = ((0,),)  # the pass within each group after an exchange
LABELS, SHARD = 0, 1  # the groups of arrays that a refined group keeps


class Round(NamedTuple):
    """What all the groups are told in one round."""

    number: int
    fit: Fit  # with the weight of H(T) that suits the whole matrix
    prior: Prior
    firsts: Ints  # group g has the leaves from firsts[g] to firsts[g + 1]
    shelf: Shelf
    senders: Sequence[Output] = ()  # the jobs that sent the rows to their groups

    def seed(self, *name: object) -> int:
        return derive_seed(self.fit.seed, "round", self.number, *name)

    def leaves_of(self, group: int) -> range:
        return range(int(self.firsts[group]), int(self.firsts[group + 1]))


class Shards(NamedTuple):
    """What some consecutive groups have kept of their leaves."""

    outputs: list[Output]
    mass: Floats  # of each leaf
    postings: Index


class Subtree(NamedTuple):
    """A finished group."""

    rows: Ints
    leaves: Labels
    mass: Floats  # of each leaf
    tops: csr_array  # the weights of the clusters that are still to be linked with others
    top_leaves: Ints  # a leaf of each of those
    relevance: float  # I(T;Y) within those, in bits
    merges: list[Merge]  # within those


def joined_shards(terms: list[Shards]) -> Shards:
    index = Index._make(array.copy() for array in terms[0].postings)
    for term in terms[1:]:
        merge_index(term.postings, index)
    outputs = [output for term in terms for output in term.outputs]
    return Shards(outputs, np.concatenate([term.mass for term in terms]), index)


def deal_part(matrix: Matrix, shelf: Shelf, part: range, groups: Labels) -> list[Output]:
    return [shelf.keep(("deal", part.start), partial(send_part, matrix, part, groups))]


def _gathered(matrix: Matrix, turn: Round, group: int) -> Group:
    """The group's own rows come first, since the first rows set the temperature of a pass."""
    first = group if turn.number else 0
    return gather(matrix, turn.shelf, [*turn.senders[first:], *turn.senders[:first]], group)


def _refined(matrix: Matrix, turn: Round, group: int) -> tuple[Group, SparseTable]:
    """Grow a group's leaves in the first round, and move its rows among them in the others."""
    own = _gathered(matrix, turn, group)
    leaves = turn.leaves_of(group)
    joint = weighted(own.matrix, turn.prior)
    fit = turn.fit._replace(k=len(leaves), seed=turn.seed(group))
    if len(leaves) == 1:
        labels = np.zeros(len(own.rows), np.int32)
    elif turn.number == 0:
        labels = grow(own.matrix, fit, NO_CHECKPOINT)
    else:
        goal = Goal(fit.inv_beta(own.matrix), fit.params.min_size, own.leaves >= 0)
        labels = refined(joint, own.leaves - leaves.start, goal, GREEDY, fit.seed)
    return own._replace(leaves=labels + leaves.start), SparseTable(joint, labels, len(leaves))


def _keep_leaves(matrix: Matrix, turn: Round, group: int, put: Put) -> None:
    own, table = _refined(matrix, turn, group)
    indptr, columns, weights = table.cells
    put([own.leaves])
    put([indptr, short_indices(columns), weights.astype(np.float32), table.mass])


def _cells(shard: Arrays) -> Block:
    indptr, columns, weights, _ = shard
    return Block(indptr, columns.astype(np.uint32), weights.astype(np.float64))


def refine_group(matrix: Matrix, turn: Round, group: int) -> Shards:
    job = partial(_keep_leaves, matrix, turn, group)
    output = turn.shelf.keep(("refine", turn.number, group), job)
    shard = output.groups[SHARD]()
    mass = shard[-1]
    index = scoring.index_of(_cells(shard), mass, matrix.shape[1])
    is_listed = index.clusters < len(mass)
    index.clusters[:] = np.where(is_listed, index.clusters + turn.firsts[group], turn.firsts[-1])
    return Shards([output], mass, index)


def _shards_for(slots: Labels, turn: Round, shards: Shards) -> Iterator[tuple[int, Block]]:
    """Yield the first leaf and the cells of each shard that has any of some rows' candidates."""
    groups = np.searchsorted(turn.firsts, np.unique(slots[slots >= 0]), side="right") - 1
    wanted = np.unique(groups).tolist()
    arrays = turn.shelf.read([shards.outputs[group].groups[SHARD] for group in wanted])
    return zip(turn.firsts[wanted].tolist(), map(_cells, arrays), strict=True)


def _chosen(joint: Joint, leaves: Labels, turn: Round, shards: Shards) -> Labels:
    """Return the best leaf of each row in any group, but leave each leaf enough of its rows."""
    slots = np.full((len(leaves), SLOTS), -1, np.int32)
    slots[:, 0] = leaves
    scoring.find(joint, shards.postings, shards.mass, slots)
    sizes = np.bincount(leaves, minlength=len(shards.mass))
    spare_rows = sizes - refinement.fewest_rows(sizes, turn.fit.params.min_size)
    inv_beta = turn.fit.inv_beta(joint.matrix)
    for rows, block in joint.matrix.blocks():
        own = slots[rows]
        is_member = np.ones(len(own), bool)
        table = scoring.Table(_shards_for(own, turn, shards), shards.mass, inv_beta)
        costs = scoring.costs(joint, rows, block, own, is_member, table)
        gaps = refinement.gaps_of(own, costs.ravel(), joint.mass[rows])
        choose(own, gaps, is_member, spare_rows, Choice(0.0, np.inf, 0, 0), np.empty(SLOTS))
    return slots[:, 0].copy()


def _send_on(matrix: Matrix, turn: Round, shards: Shards, group: int, put: Put) -> list[int]:
    own = _gathered(matrix, turn, group)
    [leaves] = shards.outputs[group].groups[LABELS]()
    leaves = _chosen(weighted(own.matrix, turn.prior), leaves, turn, shards)
    groups = (np.searchsorted(turn.firsts, leaves, side="right") - 1).astype(np.int32)
    sent_to = []
    for rows, block in own.matrix.blocks():
        values = as_csr(block, matrix.shape[1])
        sent_to += send(put, values, own.rows[rows], leaves[rows], groups[rows])
    return sent_to


def exchange_rows(matrix: Matrix, common: tuple[Round, Shards], group: int) -> list[Output]:
    """Score a group's rows against the leaves of all the groups, and send each to the best."""
    turn, shards = common
    job = partial(_send_on, matrix, turn, shards, group)
    return [turn.shelf.keep(("exchange", turn.number, group), job)]


def finish_group(matrix: Matrix, turn: Round, group: int) -> list[Subtree]:
    """Link a group's leaves, unless the groups are so few that they would make poor coarse cuts."""
    own, table = _refined(matrix, turn, group)
    cells = table.sorted()
    leaves = np.array(turn.leaves_of(group))
    if len(turn.firsts) <= FEWEST_LINKED:
        return [Subtree(own.rows, own.leaves, table.mass, cells, leaves, 0.0, [])]
    top = csr_array(cells.sum(axis=0)[None])
    within = sparse_information(cells), merges_of(cells, leaves)
    return [Subtree(own.rows, own.leaves, table.mass, top, leaves[:1], *within)]

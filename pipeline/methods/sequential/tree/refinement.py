"""Passes over all the leaves at once, in which rows can cross the boundaries of earlier splits.

A row is scored only against its own leaf and a few candidates. The rows go in batches: all those of
a batch choose, and then the table is updated. That lets the scores be computed cluster by cluster,
from a sparse table.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block, Floats, Ints, Labels
from narrows.kernels.candidates import SLOTS, Choice, choose, clusters_to_score, fill_gaps
from narrows.kernels.sib_gibbs import beta_for_miss_rate
from narrows.matrix.joint import Joint
from narrows.matrix.subset import pieces
from narrows.methods.sequential.tree.scoring import Scorer
from narrows.methods.shared.sparse_table import SparseTable
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint
from narrows.model.keys import derive_seed

# With fewer batches, rows that move at once get in each other's way.
BATCHES, BATCH_ROWS = 4, 2**16
# Each round finds new candidates, and makes a pass at each miss rate. A rate of 0 is greedy.
Schedule = Sequence[Sequence[float]]
ANNEALING: Schedule = (
    (0.4, 0.37, 0.34, 0.31),
    (0.28, 0.25, 0.22, 0.19),
    (0.16, 0.13, 0.1, 0.07),
    (0.04, 0, 0, 0),
)
SETTLING: Schedule = ((0.12, 0.06, 0),)
HOPELESS = 6.0  # A candidate is dropped once its odds against the best are below e^-HOPELESS.
SHRINK = 4  # No leaf falls below this fraction of its size, so a prior on sizes cannot empty it.
_SAMPLE = 256  # the number of rows from which a pass's temperature is set


class Goal(NamedTuple):
    """What refinement maximises: the sum of the objectives of the leaves and some coarser cuts."""

    inv_beta: float
    min_size: int
    is_member: NDArray[np.bool_]  # The other rows follow the leaves, but shape none.
    cuts: Sequence[Labels] = ()  # each leaf's cluster in each cut


def gaps_of(slots: Labels, costs: Floats, mass: Floats) -> Floats:
    """Return how far each slot is below its row's best, given the flattened costs."""
    gaps = np.empty(slots.shape)
    fill_gaps(slots, costs, mass, gaps)
    gaps[slots[:, 0] < 0, 0] = 0
    return gaps


def fewest_rows(sizes: Ints, min_size: int) -> Ints:
    """Return the size to which each leaf may shrink in one refinement."""
    return np.maximum(min_size, sizes // SHRINK)


class _Level:
    """The clusters of one cut of the tree. `above` gives each leaf's cluster."""

    def __init__(self, joint: Joint, members: Labels, above: Labels, goal: Goal) -> None:
        self._joint, self._goal, self._above = joint, goal, np.append(above, np.int32(-1))
        table = SparseTable(joint, self._above[members], int(above.max()) + 1)
        self.scorer = Scorer(table, goal.inv_beta)

    def costs(self, rows: slice, block: Block, slots: Labels) -> Floats:
        """Return the cost of merging each row with the cluster above each slot, flattened.

        It is 0 where it cannot matter: in an empty slot, and for a row that has no choice here.
        """
        clusters, first = np.empty_like(slots), np.empty(slots.size, np.int64)
        clusters_to_score(slots, self._above, clusters, first)
        costs = self.scorer.costs(self._joint, rows, block, clusters, self._goal.is_member[rows])
        costs[clusters < 0] = 0
        return costs.take(first)

    def move(self, rows: slice, block: Block, old: Labels, new: Labels) -> None:
        self.scorer.table.move(rows, block, self._above[old], self._above[new])


class _Leaves:
    """A partition into many leaves. Each row's first slot holds its leaf."""

    def __init__(self, joint: Joint, labels: Labels, goal: Goal) -> None:
        self._joint, self._is_member = joint, goal.is_member
        self.slots = np.full((len(labels), SLOTS), -1, np.int32)
        self.slots[:, 0] = labels
        self._reach = int(np.flatnonzero(labels >= 0)[-1]) + 1  # Empty rows may follow in bulk.
        members, own = self._of_members(slice(None)), np.arange(labels.max() + 1, dtype=np.int32)
        self._levels = [_Level(joint, members, above, goal) for above in (own, *goal.cuts)]

    def _of_members(self, rows: slice) -> Labels:
        return np.where(self._is_member[rows], self.slots[rows, 0], np.int32(-1))

    def find_candidates(self) -> None:
        self._levels[0].scorer.find(self._joint, self.slots)

    def _gaps(self, start: int, stop: int) -> Iterator[Floats]:
        for rows, block in pieces(self._joint.matrix, start, stop):
            slots = self.slots[rows]
            costs, *coarser = (level.costs(rows, block, slots) for level in self._levels)
            yield gaps_of(slots, sum(coarser, costs), self._joint.mass[rows])

    def sweep(self, miss_rate: float, spare_rows: Ints, seed: int, hopeless: float) -> float:
        """Let each row choose, and return the gap beyond which candidates were dropped."""
        beta, batches = None, max(BATCHES, -(-self._reach // BATCH_ROWS))
        bounds = np.arange(batches + 1) * self._reach // batches
        for start, stop in pairwise(np.unique(bounds).tolist()):
            gaps, old = np.vstack([*self._gaps(start, stop)]), self._of_members(slice(start, stop))
            if beta is None:
                beta = beta_for_miss_rate(gaps[:_SAMPLE], miss_rate) if miss_rate else 0.0
                hopeless = HOPELESS / beta if beta else hopeless
            state = self.slots[start:stop], gaps, self._is_member[start:stop], spare_rows
            choose(*state, Choice(beta, hopeless, seed, start), np.empty(SLOTS))
            for rows, block in pieces(self._joint.matrix, start, stop):
                before = old[rows.start - start : rows.stop - start]
                for level in self._levels:
                    level.move(rows, block, before, self._of_members(rows))
        return hopeless


def refined(
    joint: Joint,
    labels: Labels,
    goal: Goal,
    schedule: Schedule,
    seed: int,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> Labels:
    """Return the labels after the rounds of a schedule. No leaf falls below `goal.min_size`."""
    sizes = partial(np.bincount, minlength=labels.max() + 1)
    fewest = fewest_rows(sizes(labels[goal.is_member]), goal.min_size)
    state = checkpoint.load() or {"labels": labels, "round": 0}
    if state["round"] == len(schedule):
        return np.asarray(state["labels"])
    labels = state["labels"]
    leaves = _Leaves(joint, labels, goal)
    for number in range(state["round"], len(schedule)):
        spare_rows, hopeless = sizes(labels[goal.is_member]) - fewest, np.inf
        leaves.find_candidates()
        for step, rate in enumerate(schedule[number]):
            hopeless = leaves.sweep(rate, spare_rows, derive_seed(seed, number, step), hopeless)
        labels, is_end = leaves.slots[:, 0].copy(), number + 1 == len(schedule)
        checkpoint.save_if_due(partial(dict, labels=labels, round=number + 1), is_end)
    return labels

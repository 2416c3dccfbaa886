"""Hard clusters of a large matrix, whose passes go by parts. This module only leads."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.criterion import Criterion
from narrows.kernels.sib_pass import Shortlist
from narrows.methods.sequential.sharing import passes
from narrows.methods.sequential.sharing.parts import Sharing, rows_in
from narrows.methods.sequential.sharing.passes import Pass, Tally
from narrows.methods.shared.hard_clusters import result_of
from narrows.methods.shared.merging import merge_by_information
from narrows.methods.shared.phases import Phases
from narrows.model.checkpoint import Checkpoint, State
from narrows.model.keys import derive_seed
from narrows.model.problem import Step
from narrows.model.result import Result

LEAST_GAIN = 1e-5  # bits
# In the first pass the sample weighs about so many times as much as a part, which starts at random.
SAMPLE_WEIGHT = 16


class SharedClusters:
    """The counterpart of `HardClusters`. One of the three ways to start comes first.

    Between passes it holds the sums, and each row's label in a byte or two.
    """

    def __init__(self, sharing: Sharing, criterion: Criterion, checkpoint: Checkpoint) -> None:
        self._sharing = sharing
        self._criterion = criterion
        self._phases = Phases(checkpoint)
        self._tally = Tally(np.zeros((0, 0)), 0, [], [])
        self.passes = 0
        self.converged = False
        if saved := self._phases.saved:
            labels = self._by_part(saved["labels"])
            self._tally = Tally(saved["table"], 0, [*saved["sizes"]], labels)
            self.passes = saved["passes"]

    def _by_part(self, labels: Labels) -> list[Labels]:
        return [labels[rows_in(self._sharing.matrix, part)] for part in self._sharing.parts]

    def _state(self) -> State:
        table, _, sizes, labels = self._tally
        rows = np.concatenate(labels)
        return {"table": table, "sizes": np.array(sizes), "labels": rows, "passes": self.passes}

    @property
    def k(self) -> int:
        return len(self._tally.table)

    @property
    def table(self) -> Floats:
        return self._tally.table

    @property
    def sizes(self) -> Ints:
        return np.asarray(np.sum(self._tally.sizes, axis=0))

    @property
    def labels(self) -> Labels:
        return np.concatenate(self._tally.labels, dtype=np.int32)

    def _take(self, function: Callable[..., Tally], how: Pass, *by_part: Sequence[Any]) -> None:
        table_bytes = how.k * self._sharing.matrix.shape[1] * (8 if how.is_exact else 4)
        step = Step(function, how, passes.added, table_bytes)
        self._tally = self._sharing.pool.total(
            step, [*zip(self._sharing.parts, *by_part, strict=True)]
        )

    def _pass(self, **settings: Any) -> None:
        """The first part that has any row of a cluster sees to it that the cluster keeps one."""
        how = Pass(self.table, self.k, self._sharing.prior, self._criterion, **settings)
        guardians = np.argmax(np.array(self._tally.sizes) > 0, axis=0)
        guards = [guardians == number for number in range(len(self._sharing.parts))]
        self._take(passes.move_part, how, self._tally.labels, guards)
        self.passes += 1

    def start_from_table(self, table: Callable[[], Floats], miss_rate: float, seed: int) -> None:
        """Let every row draw one of the clusters of a sample, whose sums `table` finds."""
        if self._phases.saved:
            return
        sharing = self._sharing
        weights = table()
        part_mass = rows_in(sharing.matrix, sharing.parts[0]).stop / sharing.matrix.shape[0]
        weights = weights * (SAMPLE_WEIGHT * part_mass / (math.fsum(weights.sum(axis=1)) or 1))
        rounded = weights.astype(np.float32)
        how = Pass(rounded, len(weights), sharing.prior, self._criterion, seed, miss_rate)
        self._take(passes.start_part, how, np.cumsum([0, *sharing.filled_rows[:-1]]).tolist())

    def start_from_first_block(self, k: int, miss_rates: Sequence[float], seed: int) -> None:
        """Take as the sample the first block, after some Gibbs sweeps from a random start."""
        how = Pass(None, k, self._sharing.prior, self._criterion, seed)
        table = partial(self._sharing.pool.call, passes.sweep_first_block, how, tuple(miss_rates))
        self.start_from_table(table, miss_rates[-1], seed)

    def start_from(self, labels: Labels) -> Self:
        if not self._phases.saved:
            self.relabel(labels)
        return self

    def relabel(self, labels: Labels) -> None:
        k = int(labels.max()) + 1
        how = Pass(None, k, self._sharing.prior, self._criterion)
        self._take(passes.sum_part, how, self._by_part(passes.narrowed(labels, k)))

    def gibbs_sweeps(self, miss_rates: Sequence[float], seed: int) -> None:
        for number in self._phases.remaining(len(miss_rates), self._state):
            is_last = number == len(miss_rates) - 1
            stream = derive_seed(seed, self.passes)
            self._pass(seed=stream, miss_rate=miss_rates[number], is_exact=is_last)

    def merge(self, k: int) -> None:
        """Merge down to k clusters by agglomerative IB, which takes no pass."""
        for _ in self._phases.remaining(1, self._state):
            old = np.arange(self.k, dtype=np.int32)
            new = merge_by_information(old, self.table, k, self._criterion)
            table = np.zeros((k, self.table.shape[1]))
            for cluster, weights in zip(new, self.table, strict=True):
                table[cluster] += weights
            sizes = [np.bincount(new, part, k).astype(np.int64) for part in self._tally.sizes]
            numbers = passes.narrowed(np.append(new, -1), k)
            self._tally = Tally(table, 0, sizes, [numbers[part] for part in self._tally.labels])

    def descend(self, shortlist: Shortlist, max_iter: int, tol: float, focus: bool = False) -> None:
        """Make up to `max_iter` greedy passes, until one moves at most the share `tol` of rows.

        Rows that move at once can get in each other's way. A pass that loses by that is undone, and
        one that hardly gains is the last. `focus` has no effect: most of a pass would remain.
        """
        for _ in self._phases.remaining(max_iter, self._state):
            before = self._tally
            self._pass(shortlist=shortlist)
            self.converged = bool(self._tally.moved <= tol * self.sizes.sum())
            gain = self._objective(self._tally) - self._objective(before)
            if gain < 0:
                self._tally = before
            if self.converged or gain < LEAST_GAIN:
                break

    def _objective(self, tally: Tally) -> float:
        return result_of(tally.labels[0], tally.table, self._criterion, {}).objective

    def result(self) -> Result:
        metrics = {"passes": self.passes, "converged": self.converged}
        return result_of(self.labels, self.table, self._criterion, metrics)

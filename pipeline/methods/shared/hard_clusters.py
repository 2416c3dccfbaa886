"""Moving rows one at a time between hard clusters, to raise a `Criterion`."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.kernels.elementary import LN2
from narrows.kernels.merge_costs import row_merge_costs
from narrows.kernels.sib_gibbs import beta_for_miss_rate, gibbs_pass, sample_gaps
from narrows.kernels.sib_pass import NO_CANNOT_LINKS, Rows, Shortlist, greedy_pass
from narrows.kernels.sib_scores import Clusters, new_clusters, new_scratch
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, Prior, bits, information
from narrows.methods.shared.merging import merge_by_information
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint, State
from narrows.model.keys import derive_seed
from narrows.model.result import ROWS, Partition, Result

# The screen's errors mostly cancel over a row's entries, so a tenth of its worst case is ample.
QUICK = Shortlist(window=0.1, most=3)
# Every cluster that the screen cannot rule out: the moves of exact scoring, in far less time.
CERTAIN = Shortlist(window=1.0, most=2**31)
EVERY = Shortlist(window=np.inf, most=2**31)
_SAMPLE = 256  # rows


class HardClusters:
    """A partition and its sums. Unless `may_empty`, a row that is alone stays.

    Each call of `gibbs_sweeps`, `merge` or `descend` is a phase. If the checkpoint holds a state, the calls
    that led to it do nothing, and the next goes on from there.
    """

    def __init__(
        self,
        joint: Joint,
        labels: Labels,
        k: int,
        criterion: Criterion,
        may_empty: bool = False,
        checkpoint: Checkpoint = NO_CHECKPOINT,
        cannot_link: Block = NO_CANNOT_LINKS,
    ) -> None:
        """`cannot_link` are the rows of the last block that each of its rows may not be with."""
        self._cannot_link = cannot_link
        self.joint, self.criterion = joint, criterion
        self.passes, self.converged = 0, False
        self._fewest = 0 if may_empty else 1
        self._checkpoint, self._phase, self._resumed = checkpoint, 0, (0, 0)
        self._start(labels.copy(), k)
        if state := checkpoint.load():
            self._start(state["labels"], len(state["size"]))
            self._clusters = Clusters(*(state[name] for name in Clusters._fields))
            self._active, self.passes, self._resumed = (
                state["active"],
                state["passes"],
                state["place"],
            )

    def _start(self, labels: Labels, k: int) -> None:
        self.labels, self.k, self._active = labels, k, np.ones(len(labels), bool)
        self._scratch = new_scratch(k, self.joint.matrix.shape[1])
        self._forget_sums()

    def _forget_sums(self) -> None:
        vars(self).pop("_clusters", None)

    def _state(self, turn: int) -> State:
        rows = {"labels": self.labels, "active": self._active}
        return (
            rows | self._clusters._asdict() | {"passes": self.passes, "place": (self._phase, turn)}
        )

    def _turns(self, count: int) -> Iterator[int]:
        """Those of a new phase that are still to be taken."""
        self._phase += 1
        phase, first = self._resumed
        if self._phase >= phase:
            for turn in range(first if self._phase == phase else 0, count):
                self._checkpoint.save_if_due(partial(self._state, turn))
                yield turn

    @cached_property
    def _clusters(self) -> Clusters:
        sizes = np.bincount(self.labels[self.labels >= 0], minlength=self.k)
        return new_clusters(self.joint.table(self.labels, self.k), sizes, self.criterion)

    def _blocks(self) -> Iterator[tuple[Block, Rows]]:
        for span, block in self.joint.matrix.blocks():
            scale, mass = self.joint.scale[span], self.joint.mass[span]
            cannot_link = self._cannot_link if span.stop == len(self.labels) else NO_CANNOT_LINKS
            yield block, Rows(scale, mass, self.labels[span], self._active[span], cannot_link)

    def gibbs_sweeps(self, miss_rates: Sequence[float], seed: int) -> None:
        """A Gibbs pass for each of `miss_rates`: the share of rows that miss their best cluster.

        That share sets the temperature, from a sample of rows, whatever the scale of the data.
        """
        for turn in self._turns(len(miss_rates)):
            clusters, criterion, scratch = self._clusters, self.criterion, self._scratch
            gaps, filled = np.empty((_SAMPLE, len(clusters.mass))), 0
            self.passes += 1
            for block, rows in self._blocks():
                filled += sample_gaps(block, rows, clusters, criterion, scratch, gaps[filled:])
                if filled == _SAMPLE:
                    break
            beta = beta_for_miss_rate(gaps[:filled], miss_rates[turn] * (1 - 1 / self.k))
            stream, first = derive_seed(seed, self.passes), 0
            for block, rows in self._blocks():
                gibbs_pass(block, rows, clusters, criterion, beta, stream, first, scratch)
                first += len(rows.labels)
            if turn == len(miss_rates) - 1:
                self._forget_sums()  # Only their sketch was kept up to date.

    def merge(self, k: int) -> None:
        for _ in self._turns(1):
            self._start(
                merge_by_information(self.labels, self._clusters.table, k, self.criterion), k
            )

    def _pass(self, shortlist: Shortlist) -> int:
        state = self._clusters, self.criterion, shortlist, self._fewest, self._scratch
        return sum(greedy_pass(block, rows, *state) for block, rows in self._blocks())

    def descend(self, shortlist: Shortlist, max_iter: int, tol: float, focus: bool = False) -> None:
        """Make greedy passes until one moves at most the share `tol` of the rows.

        Late moves come in long chains among a few torn rows. With `focus`, those are followed to
        their end after each pass, which costs far less than passes over all the rows.
        """
        for _ in self._turns(max_iter):
            moved = self._pass(shortlist)
            self.passes += 1
            self.converged = bool(moved <= tol * self._clusters.size.sum())
            if self.converged:
                break
            while focus and self._pass(QUICK._replace(only_active=True)):
                pass

    @property
    def table(self) -> Floats:
        """The weights of each cluster: (k, features)."""
        return self._clusters.table

    def result(self) -> Result:
        table = self._clusters.table
        relevance = information(table)
        compression = bits(self._clusters.mass[: self.k])
        metrics = {"ity": relevance, "ht": compression}
        return Result(
            objective=relevance - self.criterion.inv_beta * compression,
            partitions={ROWS: Partition(self.labels)},
            metrics=metrics | {"passes": self.passes, "converged": self.converged},
        )


def merge_costs(new: Matrix, table: Floats, prior: Prior, criterion: Criterion) -> Floats:
    """The bits of objective lost by merging each new row into each cluster: (rows, k).

    A row is weighed as a fitted row would be, so its costs do not depend on the other new rows.
    """
    k = len(table)
    by_feature = np.zeros((table.shape[1], padded(k)))
    by_feature[:, :k] = table.T
    mass, scale = by_feature.sum(axis=0), prior.scale(new)
    costs = np.empty((new.shape[0], padded(k)))
    for rows, block in new.blocks():
        row_merge_costs(block, scale[rows], by_feature, mass, criterion, costs[rows])
    return costs[:, :k] / (LN2 * float(mass.sum()))


def cheapest(new: Matrix, costs: Floats) -> Labels:
    return np.where(np.diff(new.indptr) > 0, costs.argmin(axis=1), -1).astype(np.int32)


def assign_rows(joint: Joint, labels: Labels, criterion: Criterion, new: Matrix) -> Labels:
    table = joint.table(labels, int(labels.max()) + 1)
    return cheapest(new, merge_costs(new, table, joint.prior, criterion))

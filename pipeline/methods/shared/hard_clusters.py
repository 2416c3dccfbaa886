"""Hard clusters whose rows are moved one at a time to maximise a `Criterion`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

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
from narrows.methods.shared.phases import Phases
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint, State
from narrows.model.keys import derive_seed
from narrows.model.result import ROWS, Partition, Result

# The screen's errors mostly cancel over a row's entries, so a tenth of its worst case is ample.
QUICK = Shortlist(window=0.1, most=3)
# This lists all that the screen cannot rule out, so it makes the same moves as EVERY, but faster.
CERTAIN = Shortlist(window=1.0, most=2**31)
EVERY = Shortlist(window=np.inf, most=2**31)
_SAMPLE = 256  # the number of rows from which a Gibbs sweep's temperature is set


class HardClusters:
    """A hard partition and its sums.

    Each call of `gibbs_sweeps`, `merge` or `descend` is one phase of a search. If the checkpoint
    holds a state, the phases that led to it do nothing, and the search resumes from that state.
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
        sums: Clusters | None = None,
    ) -> None:
        """Start from a copy of `labels`, or from the checkpoint's state if it has one.

        Unless `may_empty` is set, a row that is alone in its cluster stays. `cannot_link` applies
        to the last block only: for each of its rows, it lists the others that must stay apart from
        it. `sums` are those of a larger matrix, which these rows are among. They change in place.
        """
        self._cannot_link = cannot_link
        self.joint, self.criterion = joint, criterion
        self.passes, self.converged = 0, False
        self._fewest = 0 if may_empty else 1
        self._phases = Phases(checkpoint)
        self._start(labels.copy(), k)
        if sums:
            self._clusters = sums
        if state := self._phases.saved:
            self._start(state["labels"], len(state["size"]))
            self._clusters = Clusters(*(state[name] for name in Clusters._fields))
            self._active, self.passes = state["active"], state["passes"]

    def _start(self, labels: Labels, k: int) -> None:
        self.labels, self.k, self._active = labels, k, np.ones(len(labels), bool)
        self._scratch = new_scratch(k, self.joint.matrix.shape[1])
        self._forget_sums()

    def _forget_sums(self) -> None:
        vars(self).pop("_clusters", None)

    def _state(self) -> State:
        rows = {"labels": self.labels, "active": self._active}
        return rows | self._clusters._asdict() | {"passes": self.passes}

    def _remaining_passes(self, count: int) -> Iterator[int]:
        return self._phases.remaining(count, self._state)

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
        """Make one sweep of Gibbs sampling for each of `miss_rates`.

        A miss rate is the share of rows that do not draw their best cluster, relative to the share
        1 - 1/k for uniform draws. It sets the temperature from a sample of rows, so that one
        schedule suits data of any scale.
        """
        for number in self._remaining_passes(len(miss_rates)):
            clusters, criterion, scratch = self._clusters, self.criterion, self._scratch
            gaps, filled = np.empty((_SAMPLE, len(clusters.mass))), 0
            self.passes += 1
            for block, rows in self._blocks():
                filled += sample_gaps(block, rows, clusters, criterion, scratch, gaps[filled:])
                if filled == _SAMPLE:
                    break
            beta = beta_for_miss_rate(gaps[:filled], miss_rates[number] * (1 - 1 / self.k))
            stream, first = derive_seed(seed, self.passes), 0
            for block, rows in self._blocks():
                gibbs_pass(block, rows, clusters, criterion, beta, stream, first, scratch)
                first += len(rows.labels)
            if number == len(miss_rates) - 1:
                self._forget_sums()  # Only their sketch was kept up to date.

    def merge(self, k: int) -> None:
        """Merge down to k clusters by agglomerative IB."""
        for _ in self._remaining_passes(1):
            self._start(merge_by_information(self.labels, self.table, k, self.criterion), k)

    def _greedy_pass(self, shortlist: Shortlist) -> int:
        state = self._clusters, self.criterion, shortlist, self._fewest, self._scratch
        return sum(greedy_pass(block, rows, *state) for block, rows in self._blocks())

    def descend(self, shortlist: Shortlist, max_iter: int, tol: float, focus: bool = False) -> None:
        """Make up to `max_iter` greedy passes, until one moves at most the share `tol` of rows.

        Late moves come in long chains among a few rows that have more than one good cluster. With
        `focus`, that active set is iterated to convergence after each pass, which costs far less
        than passes over all the rows.
        """
        for _ in self._remaining_passes(max_iter):
            moved = self._greedy_pass(shortlist)
            self.passes += 1
            self.converged = bool(moved <= tol * self._clusters.size.sum())
            if self.converged:
                break
            while focus and self._greedy_pass(QUICK._replace(only_active=True)):
                pass

    @property
    def table(self) -> Floats:
        """Return the weights of each cluster, of shape (k, features)."""
        return self._clusters.table

    def result(self) -> Result:
        metrics = {"passes": self.passes, "converged": self.converged}
        return result_of(self.labels, self.table, self.criterion, metrics)


def result_of(labels: Labels, table: Floats, criterion: Criterion, more: dict[str, Any]) -> Result:
    """Return a partition with its objective I(T;Y) - H(T)/beta in bits, and some more metrics."""
    relevance = information(table)
    compression = bits(table.sum(axis=1))
    return Result(
        objective=relevance - criterion.inv_beta * compression,
        partitions={ROWS: Partition(labels)},
        metrics={"ity": relevance, "ht": compression} | more,
    )


def merge_costs(new: Matrix, table: Floats, prior: Prior, criterion: Criterion) -> Floats:
    """Return the bits of objective lost by merging each new row into each cluster, (rows, k).

    A row is weighted as a fitted row would be, so its costs do not depend on the other new rows.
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
    """Label each new row with its cheapest cluster, or with -1 if the row is empty."""
    return np.where(np.diff(new.indptr) > 0, costs.argmin(axis=1), -1).astype(np.int32)


def assign_rows(joint: Joint, labels: Labels, criterion: Criterion, new: Matrix) -> Labels:
    """Label each new row with the fitted cluster that it costs least to merge with."""
    table = joint.table(labels, int(labels.max()) + 1)
    return cheapest(new, merge_costs(new, table, joint.prior, criterion))

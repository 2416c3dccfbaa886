"""Moving rows one at a time between hard clusters, to raise I(T;Y) - H(T)/beta."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.elementary import LN2
from narrows.kernels.merge_costs import row_merge_costs
from narrows.kernels.sib_heat import beta_for_doubt, gibbs_pass, sample_gaps
from narrows.kernels.sib_pass import Rows, Shortlist, greedy_pass
from narrows.kernels.sib_scores import Clusters, new_clusters, new_scratch
from narrows.kernels.simd import padded
from narrows.model.joint import Joint, Prior, bits, information
from narrows.model.keys import derive_seed
from narrows.model.matrix import Matrix
from narrows.model.result import ROWS, Partition, Result
from narrows.search.merging import merge_by_information

# The screen's errors mostly cancel over a row's entries, so a tenth of its worst case is ample.
QUICK = Shortlist(window=0.1, most=3)
# Every cluster that the screen cannot rule out: the moves of exact scoring, in far less time.
CERTAIN = Shortlist(window=1.0, most=2**31)
EVERY = Shortlist(window=np.inf, most=2**31)
_SAMPLE = 256  # rows


class HardClusters:
    """A partition and its sums. Unless `may_empty`, a row that is alone stays."""

    def __init__(
        self, joint: Joint, labels: Labels, k: int, inv_beta: float, may_empty: bool = False
    ) -> None:
        self.joint, self.k, self.inv_beta = joint, k, inv_beta
        self.labels = labels.copy()
        self.passes, self.converged = 0, False
        self._fewest = 0 if may_empty else 1
        self._torn = np.ones(len(labels), bool)
        self._scratch = new_scratch(k, joint.matrix.shape[1])

    @cached_property
    def _clusters(self) -> Clusters:
        sizes = np.bincount(self.labels[self.labels >= 0], minlength=self.k)
        return new_clusters(self.joint.table(self.labels, self.k), sizes)

    def _blocks(self) -> Iterator[tuple[Block, Rows]]:
        for span, block in self.joint.matrix.blocks():
            scale, mass = self.joint.scale[span], self.joint.mass[span]
            yield block, Rows(scale, mass, self.labels[span], self._torn[span])

    def heat(self, doubts: Iterable[float], seed: int) -> None:
        """A Gibbs pass for each of `doubts`: the share of rows that miss their best cluster.

        That share sets the temperature, from a sample of rows, whatever the scale of the data.
        """
        clusters, keep, scratch = self._clusters, 1 - self.inv_beta, self._scratch
        gaps = np.empty((_SAMPLE, len(clusters.mass)))
        for doubt in doubts:
            self.passes += 1
            filled = 0
            for block, rows in self._blocks():
                filled += sample_gaps(block, rows, clusters, keep, scratch, gaps[filled:])
                if filled == _SAMPLE:
                    break
            beta = beta_for_doubt(gaps[:filled], doubt * (1 - 1 / self.k))
            stream, first = derive_seed(seed, self.passes), 0
            for block, rows in self._blocks():
                gibbs_pass(block, rows, clusters, keep, beta, stream, first, scratch)
                first += len(rows.labels)
        del self._clusters  # Only its sketch was kept up to date.

    def merged(self, k: int) -> "HardClusters":
        table = self.joint.table(self.labels, self.k)
        fewer = HardClusters(
            self.joint, merge_by_information(self.labels, table, k, self.inv_beta), k, self.inv_beta
        )
        fewer.passes = self.passes
        return fewer

    def _pass(self, shortlist: Shortlist) -> int:
        state = self._clusters, 1 - self.inv_beta, shortlist, self._fewest, self._scratch
        return sum(greedy_pass(block, rows, *state) for block, rows in self._blocks())

    def descend(self, shortlist: Shortlist, max_iter: int, tol: float, focus: bool = False) -> None:
        """Make greedy passes until one moves at most the share `tol` of the rows.

        Late moves come in long chains among a few torn rows. With `focus`, those are followed to
        their end after each pass, which costs far less than passes over all the rows.
        """
        for _ in range(max_iter):
            moved = self._pass(shortlist)
            self.passes += 1
            self.converged = bool(moved <= tol * self._clusters.size.sum())
            if self.converged:
                break
            while focus and self._pass(QUICK._replace(only_torn=True)):
                pass

    def result(self) -> Result:
        table = self._clusters.table
        relevance, compression = information(table), bits(self._clusters.mass[: self.k])
        figures = {"ity": relevance, "ht": compression}
        return Result(
            objective=relevance - self.inv_beta * compression,
            partitions={ROWS: Partition(self.labels)},
            figures=figures | {"passes": self.passes, "converged": self.converged},
        )


def merge_costs(new: Matrix, table: Floats, prior: Prior, inv_beta: float) -> Floats:
    """The bits of objective lost by merging each new row into each cluster: (rows, k).

    A row is weighed as a fitted row would be, so its costs do not depend on the other new rows.
    """
    k = len(table)
    by_feature = np.zeros((table.shape[1], padded(k)))
    by_feature[:, :k] = table.T
    mass, scale = by_feature.sum(axis=0), prior.scale(new)
    costs = np.empty((new.shape[0], padded(k)))
    for rows, block in new.blocks():
        row_merge_costs(block, scale[rows], by_feature, mass, 1 - inv_beta, costs[rows])
    return costs[:, :k] / (LN2 * float(mass.sum()))


def cheapest(new: Matrix, costs: Floats) -> Labels:
    return np.where(np.diff(new.indptr) > 0, costs.argmin(axis=1), -1).astype(np.int32)


def assign_rows(joint: Joint, labels: Labels, inv_beta: float, new: Matrix) -> Labels:
    table = joint.table(labels, int(labels.max()) + 1)
    return cheapest(new, merge_costs(new, table, joint.prior, inv_beta))

"""Moving rows one at a time between hard clusters, to raise I(T;Y) - H(T)/beta."""

import numpy as np

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.elementary import LN2
from narrows.kernels.merge_costs import row_merge_costs
from narrows.kernels.sib_pass import Rows, Shortlist, greedy_pass
from narrows.kernels.sib_scores import new_clusters, new_scratch
from narrows.kernels.simd import padded
from narrows.model.joint import Joint, Prior, bits, information
from narrows.model.matrix import Matrix
from narrows.model.result import ROWS, Partition, Result

# The screen's errors mostly cancel over a row's entries, so a tenth of its worst case is ample.
QUICK = Shortlist(window=0.1, most=3)
# Every cluster that the screen cannot rule out: the moves of exact scoring, in far less time.
CERTAIN = Shortlist(window=1.0, most=2**31)
EVERY = Shortlist(window=np.inf, most=2**31)


class HardClusters:
    """A partition and its sums. Unless `may_empty`, a row that is alone stays."""

    def __init__(
        self, joint: Joint, labels: Labels, k: int, inv_beta: float, may_empty: bool = False
    ) -> None:
        self.joint, self.k, self.inv_beta = joint, k, inv_beta
        self.labels = labels.copy()
        self.passes, self.converged = 0, False
        self._fewest = 0 if may_empty else 1
        sizes = np.bincount(labels[labels >= 0], minlength=k)
        self._clusters = new_clusters(joint.table(labels, k), sizes)
        self._scratch = new_scratch(k, joint.matrix.shape[1])

    def descend(self, shortlist: Shortlist, max_iter: int, tol: float) -> None:
        """Make greedy passes until one moves at most the share `tol` of the rows."""
        joint, keep = self.joint, 1 - self.inv_beta
        for _ in range(max_iter):
            moved = 0
            for span, block in joint.matrix.blocks():
                rows = Rows(joint.scale[span], joint.mass[span], self.labels[span])
                moved += greedy_pass(
                    block, rows, self._clusters, keep, shortlist, self._fewest, self._scratch
                )
            self.passes += 1
            self.converged = bool(moved <= tol * self._clusters.size.sum())
            if self.converged:
                break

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

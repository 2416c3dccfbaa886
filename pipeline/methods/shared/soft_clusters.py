"""Soft clusters of a count matrix, and the step that improves them.

    q(c|x) ~ share_c exp(beta sharpness_x sum_y n_xy ln Q_c(y))
    Q_c(y) ~ smoothing + sum_x q(c|x) scale_x n_xy

For the bottleneck, sharpness is 1/n_x, which makes the exponent -beta KL(P_x || Q_c) plus a
constant. For a mixture of multinomials it is 1.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Float32Array, Floats, Labels, aligned_zeros
from narrows.kernels.elementary import LN2, logs
from narrows.kernels.simd import LANES, padded
from narrows.kernels.soft_step import log_profiles
from narrows.kernels.softmax import NEVER
from narrows.matrix.blocked import Matrix, as_csr, per_matrix
from narrows.matrix.joint import Joint, bits, information, joint_of
from narrows.matrix.statistics import row_totals
from narrows.methods.shared.memberships import EStepParams, LocalMembers, RowWeights
from narrows.methods.shared.split_memberships import SplitMembers
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint, State
from narrows.model.method import MemoryUse
from narrows.model.problem import WorkerPool
from narrows.model.result import Partition

MEMORY_USE = MemoryUse(row=60, row_cluster=19, column_cluster=120)
LOW_BETA = "a fixed beta too low"  # Messages give this as the usual cause of too few soft clusters.
_PSEUDO_ROWS = 0.1  # how much of the average row is added to a cluster before new rows are placed
_SAVED = ("k", "table", "shares", "conditional_entropy", "log_z", "steps")
MAX_BETA = 1e9  # A cluster that is stable even there holds copies of one row.

# The memberships of all the rows are held either in this process or by workers.
Members = LocalMembers | SplitMembers


class UpdateRule(NamedTuple):
    """The constants of the update equations in this module's docstring."""

    sharpness: Floats  # (rows,)
    scale: Floats  # (rows,)
    mass: Floats  # (rows,): each row's weight in the shares
    use_shares: bool = True  # If false, share_c is left out of q(c|x).
    smoothing: float = 0.0


def bottleneck_rule(joint: Joint, use_shares: bool) -> UpdateRule:
    """Return the rule of the information bottleneck for a joint distribution."""
    totals = row_totals(joint.matrix)
    return UpdateRule(1 / np.where(totals > 0, totals, 1), joint.scale, joint.mass, use_shares)


def mixture_rule(matrix: Matrix, smoothing: float) -> UpdateRule:
    """Return the rule of EM for a mixture of multinomials."""
    ones = np.ones(matrix.shape[0])
    filled = row_totals(matrix) > 0
    return UpdateRule(ones, ones, filled.astype(float), smoothing=smoothing)


@per_matrix
def _fits_float32(matrix: Matrix) -> bool:
    totals = row_totals(matrix)[matrix.filled_rows()]
    return bool(totals.min() > 1e-9 and totals.max() < 1e9)


def _members(
    matrix: Matrix, rule: UpdateRule, values: Float32Array, pool: WorkerPool | None = None
) -> Members:
    weights = RowWeights(rule.sharpness, rule.scale, rule.mass)
    if pool:
        return SplitMembers(pool, matrix, weights, values)
    return LocalMembers(matrix, range(len(matrix.bounds) - 1), weights, values)


@dataclass
class SoftClusters:
    """A soft clustering and its sums.

    Its arrays have `width` columns, of which the first k are clusters and the rest are padding.
    """

    matrix: Matrix
    rule: UpdateRule
    k: int
    table: Floats  # (features, width)
    shares: Floats  # (width,)
    members: Members
    pool: WorkerPool | None = None
    conditional_entropy: float = 0.0  # H(T|X) in nats, after a step
    log_z: float = 0.0  # the mean of ln Z_x in the last step
    steps: int = 0

    @classmethod
    def of(
        cls,
        matrix: Matrix,
        rule: UpdateRule,
        memberships: Float32Array,
        pool: WorkerPool | None = None,
    ) -> "SoftClusters":
        """Build the clusters from their memberships, of shape (rows, k)."""
        k = memberships.shape[1]
        width = padded(k)
        memberships = np.pad(memberships, ((0, 0), (0, width - k)))
        table = aligned_zeros(matrix.shape[1], width)
        for span, block in matrix.blocks():
            table += as_csr(block, len(table)).T @ (memberships[span] * rule.scale[span, None])
        shares = (memberships * rule.mass[:, None]).sum(0)
        return cls(matrix, rule, k, table, shares, _members(matrix, rule, memberships, pool), pool)

    @property
    def memberships(self) -> Float32Array:
        """Return q(c|x), of shape (rows, width)."""
        return self.members.array()

    def copy(self) -> "SoftClusters":
        arrays = {name: getattr(self, name).copy() for name in ("table", "shares", "members")}
        return replace(self, **arrays)

    def state(self) -> State:
        return {name: getattr(self, name) for name in (*_SAVED, "memberships")}

    def restore(self, state: State) -> None:
        vars(self).update({name: state[name] for name in _SAVED})
        self.members = _members(self.matrix, self.rule, state["memberships"], self.pool)

    def _blurred(self, blur: float) -> Floats:
        """Return the table with `blur` of an average nonzero in each cell, by the clusters' shares.

        A cluster gains at most `blur` of its own weight, or small ones would all look alike.
        """
        per_cell = min(self.k / self.matrix.indptr[-1], 1 / len(self.table))
        return np.asarray(self.table + blur * per_cell * self.shares)

    def step(self, beta: float, blur: float = 0.0) -> float:
        """Update the memberships and then the sums, and return the share of mass that moved.

        On sparse data, a row is held in its cluster by the rare features that it put there itself.
        With `blur`, the profiles are smoothed, which frees it, and the step is only rough.
        """
        table = self._blurred(blur) if blur else self.table
        features, width = self.table.shape
        log_profile, added = aligned_zeros(features, width), self.rule.smoothing
        log_profiles(table, added, table.sum(axis=0) + added * features, log_profile)
        if blur and _fits_float32(self.matrix):
            log_profile, exact = aligned_zeros(features, width, np.float32), log_profile
            log_profile[:] = exact
        bias = np.full(width, NEVER)
        log_shares = logs(self.shares[: self.k] / self.shares.sum())
        bias[: self.k] = log_shares if self.rule.use_shares else 0.0
        self.table, self.shares, totals = self.members.step(EStepParams(log_profile, bias, beta))
        negentropy, self.log_z, change = (totals / self.shares.sum()).tolist()
        self.conditional_entropy, self.steps = max(0.0, -negentropy), self.steps + 1
        return float(change / 2)

    def converge(
        self,
        beta: float,
        tol: float,
        max_iter: int,
        checkpoint: Checkpoint = NO_CHECKPOINT,
        blur: float = 0.0,
    ) -> bool:
        """Take up to `max_iter` steps, and return whether one moved at most `tol` of the mass."""
        last = self.steps + max_iter
        if state := checkpoint.load():
            self.restore(state)
        while self.steps < last:
            checkpoint.save_if_due(self.state)
            if self.step(beta, blur) <= tol:
                return True
        return False

    def split(self, c: int, half: Floats) -> None:
        """Split cluster c in two. `half`, (features,), is one part of its column of the table."""
        if self.k == len(self.shares):
            wider = (0, 0), (0, LANES)
            self.table = np.pad(self.table, wider)
            self.shares = np.pad(self.shares, wider[1])
            self.members.widen(len(self.shares))
        # The halves are softened, so that every row of the old cluster can still join either.
        whole, both = self.table[:, c].copy(), [c, self.k]
        self.table[:, c] = 0.9 * half + 0.05 * whole
        self.table[:, self.k] = whole - self.table[:, c]
        self.shares[both] = self.table[:, both].sum(axis=0)
        self.k += 1

    def relevance(self) -> float:
        """Return I(T;Y) in bits."""
        return information(np.ascontiguousarray(self.table[:, : self.k].T))

    def complexity(self) -> float:
        """Return I(T;X) in bits. It is valid only after a step."""
        return max(0.0, bits(self.shares[: self.k]) - self.conditional_entropy / LN2)

    def labels(self) -> Labels:
        return self.partition().labels

    def partition(self) -> Partition:
        """Return the memberships, with each row labelled by its largest, or -1 if it is empty."""
        memberships = self.memberships[:, : self.k].copy()
        labels = np.where(self.rule.mass > 0, memberships.argmax(axis=1), -1)
        return Partition(labels.astype(np.int32), memberships)


class Profiles(NamedTuple):
    """The part of a fitted soft clustering that is needed to place new rows."""

    k: int
    table: Floats
    shares: Floats

    @classmethod
    def of(cls, fitted: SoftClusters) -> "Profiles":
        table = fitted.table
        if not fitted.rule.smoothing:
            # Without smoothing, one feature that a cluster lacks would rule it out, so each gets a
            # little of the average row. A feature that no cluster has is made equally rare in all.
            average = table.sum(axis=1, keepdims=True) / table.sum()
            rows = np.maximum(fitted.memberships.sum(axis=0, dtype=float), 1)
            table = table + average * (_PSEUDO_ROWS * table.sum(axis=0) / rows)
            table = np.where(average > 0, table, table.sum(axis=0) * 2.0**-60)
        return cls(fitted.k, table, fitted.shares)

    def place(self, new: Matrix, rule: UpdateRule, beta: float) -> Partition:
        """Return the memberships of new rows, each placed independently. `rule` is for `new`."""
        blank = np.zeros((new.shape[0], len(self.shares)), np.float32)
        placed = SoftClusters(new, rule, *self, _members(new, rule, blank))
        if rule.mass.any():
            placed.step(beta)
        return placed.partition()


def place(profiles: Profiles, beta: float, new: Matrix, use_shares: bool) -> Partition:
    """Return the memberships of new rows under the information bottleneck's rule."""
    return profiles.place(new, bottleneck_rule(joint_of(new, True), use_shares), beta)

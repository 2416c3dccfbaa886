"""Deterministic annealing: raise beta from 1, and split a cluster when it becomes unstable."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Ints
from narrows.kernels.draws import uniforms
from narrows.kernels.simd import LANES
from narrows.matrix.joint import joint_of
from narrows.methods.annealed.modes import Splits, find_splits
from narrows.methods.shared.soft_clusters import (
    LOW_BETA,
    MAX_BETA,
    MEMORY_USE,
    SoftClusters,
    bottleneck_rule,
)
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint, State
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Objective, Outputs
from narrows.model.problem import Problem, RowWeightParams
from narrows.model.result import ROWS, Partition, Result

_GAIN = 1e-7  # bits; less may be an unfinished level
_LEAP = 0.05  # bits of I(T;X) in one level
SMALL_TABLE = 2500  # cells
TABLES = ("curve", "splits")
ANNEALING_COST: Costs[Any] = Costs(2, MEMORY_USE, splits=True)
ANNEALING_OUTPUTS: Outputs[Any] = Outputs(
    ("a larger k", "a higher beta or none"), LOW_BETA, tables=TABLES
)
_SAVED = ("beta", "curve", "_splits", "_nodes", "_modes", "_mode_passes")


class Schedule(NamedTuple):
    by_gain: bool  # Does the split that gains most go first, or the one that is first unstable?
    split_factor: float  # A cluster splits at this multiple of its critical beta.
    growth: float  # of beta, from one level to the next
    tol: float  # the share of mass moved in a step at which a level ends
    max_iter: int  # steps at a level
    mode_passes: int
    limit: float  # see `find_splits`
    hard_enough: float  # H(T|X) in nats


SCHEDULES = {
    "fine": Schedule(False, 1.03, 1.03, 1e-6, 300, 20, np.inf, 1e-3),
    "coarse": Schedule(True, 1.5, 1.2, 2e-3, 8, 6, 1.5, 0.05),
}


class AnnealingParams(RowWeightParams):
    schedule: Literal["auto", "coarse", "fine"] = Field(
        "auto",
        description="coarse makes the most informative split next; fine makes each as it becomes "
        "unstable, which traces the curve; auto is fine for a dense table of up to 2,500 cells",
    )


def bottleneck_objective(name: str) -> Objective:
    """Return an objective in bits that reduces to I(T;Y) when no beta is fixed."""
    return Objective(name, "bits", True, lambda params: None if params.beta else "I(T;Y)")


def _point(clusters: SoftClusters, beta: float) -> dict[str, Any]:
    itx, ity = clusters.complexity(), clusters.relevance()
    return {"beta": beta, "clusters": clusters.k, "itx": itx, "ity": ity}


def _beats(point: dict[str, Any], other: dict[str, Any]) -> bool:
    """In I(T;Y) - I(T;X)/beta, at the beta of the first."""
    gain = point["ity"] - other["ity"] - (point["itx"] - other["itx"]) / point["beta"]
    return bool(gain > _GAIN)


class Annealing:
    """One path of splits. Nothing on it depends on the k at which it will stop."""

    def __init__(self, problem: Problem[Any], top_beta: float | None, use_shares: bool) -> None:
        """The problem's parameters are `AnnealingParams`."""
        matrix, schedule, seed = problem.matrix, problem.params.schedule, problem.seed
        joint = joint_of(matrix, problem.params.uniform_prior)
        self.checkpoint = problem.checkpoint("path")
        if schedule == "auto":
            cells = matrix.shape[0] * matrix.shape[1]
            is_small = cells <= min(SMALL_TABLE, 2 * matrix.indptr[-1])
            schedule = "fine" if is_small else "coarse"
        self.joint, self._schedule, self._seed = joint, SCHEDULES[schedule], seed
        self.beta, self.top_beta = 1.0, top_beta
        everything = (joint.mass > 0)[:, None].astype(np.float32)
        self.clusters = SoftClusters.of(
            matrix, bottleneck_rule(joint, use_shares), everything, LANES, problem.pool
        )
        self.curve = [_point(self.clusters, self.beta)]
        self._splits: list[dict[str, Any]] = []
        self._nodes = [0]  # Split number i makes the nodes 2i - 1 and 2i.
        self._modes = np.zeros_like(self.clusters.table)
        self._mode_passes = 3 * self._schedule.mode_passes  # in the next search for splits
        self._stir(0)

    def branches(self, ks: Sequence[int]) -> Iterator[tuple[int, Self]]:
        """A copy of the state on reaching each k. It has fewer clusters if no more would split."""
        growing = self._grow()
        if (state := self.checkpoint.load()) and state["k"] < ks[0]:
            self._restore(state)
        for k in ks:
            while self.clusters.k < k and next(growing, False):
                pass
            branch = copy(self)
            branch.clusters = self.clusters.copy()
            branch.curve = self.curve.copy()
            branch._splits = self._splits.copy()
            branch._nodes = self._nodes.copy()
            branch.checkpoint = self.checkpoint.within(k)
            yield k, branch

    def _state(self) -> State:
        return self.clusters.state() | {name.lstrip("_"): getattr(self, name) for name in _SAVED}

    def _restore(self, state: State) -> None:
        self.clusters.restore(state)
        vars(self).update({name: state[name.lstrip("_")] for name in _SAVED})

    def _grow(self) -> Iterator[bool]:
        """Yields after each split."""
        schedule, top = self._schedule, self.top_beta or MAX_BETA
        while True:
            self.checkpoint.save_if_due(self._state)
            splits = find_splits(self.clusters, self._modes, self._mode_passes, schedule.limit)
            order = np.argsort(
                -splits.gain if schedule.by_gain else splits.critical_beta, stable=True
            )
            possible = order[splits.critical_beta[order] < MAX_BETA]
            due = self._due(splits, possible, top)
            if not len(due) and (self.beta >= top or not len(possible)):
                return
            for c in due:
                self._split(int(c), splits)
                yield True
            if not len(due):
                # Until a cluster is unstable nothing moves much, so go at least half-way there.
                wanted = splits.critical_beta[possible[0]] * schedule.split_factor
                leap = np.sqrt(wanted * self.beta) if schedule.by_gain else 0.0
                self.beta = float(min(top, max(leap, self.beta * schedule.growth)))
            self.relax(schedule.tol, schedule.max_iter)
            self._mode_passes = schedule.mode_passes // (1 if len(due) else 2)

    def _due(self, splits: Splits, order: Ints, top: float) -> Ints:
        """The clusters to split now. Among many, a split hardly affects the others."""
        at_once, critical = max(1, self.clusters.k // 8), splits.critical_beta
        if self.beta < top:
            first = order[:at_once]
            return first[critical[first] * self._schedule.split_factor <= self.beta]
        if not self.clusters.rule.use_shares:  # Then even a mere copy of a cluster lowers the cost.
            return order[:at_once]
        unstable = order[critical[order] < self.beta][:at_once]
        if len(unstable) or self._schedule.by_gain:
            return unstable
        return next((np.array([c]) for c in order if self._pays(c, splits)), unstable)

    def _stir(self, c: int) -> None:
        seed = derive_seed(self._seed, self._nodes[c])
        self._modes[:, c] = uniforms(len(self._modes), seed) - 0.5

    def _pays(self, c: int, splits: Splits) -> bool:
        """Is splitting a stable cluster better all the same? An optimum can appear in a jump."""
        trial = self.clusters.copy()
        trial.split(c, splits.half[:, c])
        trial.converge(self.beta, self._schedule.tol, self._schedule.max_iter)
        return _beats(_point(trial, self.beta), self.curve[-1])

    def _split(self, c: int, splits: Splits) -> None:
        new = self.clusters.k
        self.clusters.split(c, splits.half[:, c])
        if new == self._modes.shape[1]:
            self._modes = np.pad(self._modes, ((0, 0), (0, LANES)))
        critical = float(splits.critical_beta[c])
        self._splits.append({"node": self._nodes[c], "critical_beta": critical, "beta": self.beta})
        self._nodes[c] = 2 * new - 1
        self._nodes.append(2 * new)
        self._stir(c)
        self._stir(new)

    def relax(self, tol: float, max_iter: int, checkpoint: Checkpoint = NO_CHECKPOINT) -> bool:
        converged = self.clusters.converge(self.beta, tol, max_iter, checkpoint)
        point, last = _point(self.clusters, self.beta), self.curve[-1]
        leapt = point["clusters"] > last["clusters"] or point["itx"] > last["itx"] + _LEAP
        if leapt and not self._schedule.by_gain and self.clusters.rule.use_shares:
            self._trace_back()
        self.curve.append(point)
        return converged

    def _trace_back(self) -> None:
        """Redraw the curve at lower betas, as far as the present clusters are better there too."""
        trial, schedule = self.clusters.copy(), self._schedule
        for level in range(len(self.curve) - 1, 0, -1):
            beta = self.curve[level]["beta"]
            trial.converge(beta, schedule.tol, schedule.max_iter)
            point = _point(trial, beta)
            if not _beats(point, self.curve[level]):
                break
            self.curve[level] = point

    def harden(self) -> None:
        """Raise beta with no more splits, to the fixed one or until few rows are in doubt."""
        schedule = self._schedule
        top = self.top_beta or min(1000 * self.beta, MAX_BETA)
        if state := self.checkpoint.load():
            self._restore(state)
        else:
            self.relax(schedule.tol, schedule.max_iter)
        while self.beta < top and self.clusters.conditional_entropy > schedule.hard_enough:
            self.checkpoint.save_if_due(self._state)
            self.beta = min(top, self.beta * schedule.growth)
            self.relax(schedule.tol, schedule.max_iter)
        self.beta = self.top_beta or self.beta
        if self.top_beta and not schedule.by_gain and self.clusters.rule.use_shares:
            self._return_from_above()

    def _return_from_above(self) -> None:
        """Go on to nearly hard clusters and come back, and keep that solution if it is better."""
        trial, schedule = self.clusters.copy(), self._schedule
        for factor in 2, 4, 8, 4, 2, 1.4, 1:
            trial.converge(factor * self.beta, schedule.tol, schedule.max_iter)
        if _beats(_point(trial, self.beta), self.curve[-1]):
            self.clusters = trial

    def result(self, objective: float, partition: Partition, metrics: dict[str, Any]) -> Result:
        """Add the curve and the tree of splits, whose leaves name the partition's clusters."""
        number = np.argsort(partition.canonical_order(self.clusters.k))
        leaves = dict(zip(self._nodes, number.tolist(), strict=True))
        split = {row["node"]: row for row in self._splits}
        tree = [
            {
                "node": node,
                "parent": self._splits[(node - 1) // 2]["node"] if node else None,
                "k": (node + 3) // 2,
                "cluster": leaves.get(node),
                "critical_beta": split.get(node, {}).get("critical_beta"),
                "beta": split.get(node, {}).get("beta"),
            }
            for node in range(2 * len(self._splits) + 1)
        ]
        tables = {"curve": self.curve, "splits": tree}
        return Result(objective, {ROWS: partition.canonical()}, metrics, tables)

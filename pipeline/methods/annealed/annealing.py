"""Deterministic annealing: raise beta from 1, and split a cluster when it becomes unstable.

A level is one value of beta, at which the clusters are iterated towards a fixed point.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats, Ints
from narrows.kernels.draws import uniforms
from narrows.kernels.simd import LANES
from narrows.matrix.joint import joint_of
from narrows.matrix.statistics import is_dense
from narrows.methods.annealed.modes import ModeSearch, Splits
from narrows.methods.shared import soft_clusters
from narrows.methods.shared.pools import is_large
from narrows.methods.shared.soft_clusters import LOW_BETA, MAX_BETA, MEMORY_USE, SoftClusters
from narrows.model.checkpoint import NO_CHECKPOINT, Checkpoint, State
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Objective, Outputs
from narrows.model.problem import Problem, RowWeightParams
from narrows.model.result import ROWS, Partition, Result

_MIN_GAIN = 1e-7  # bits; a smaller gain may only mean that a level had not converged
_JUMP = 0.05  # A rise in I(T;X) of more bits than this in one level counts as a discontinuity.
SMALL_TABLE = 2500  # the most cells for which the auto schedule is the fine one
TABLES = ("curve", "splits")
COST: Costs[Any] = Costs(2, MEMORY_USE, shares=is_large, splits=True)
OUTPUTS: Outputs[Any] = Outputs(("a larger k", "a higher beta or none"), LOW_BETA, tables=TABLES)
_SAVED = ("beta", "curve", "_splits", "_nodes", "_modes", "_fresh")


class Schedule(NamedTuple):
    """The settings that decide how fast beta rises and in which order clusters split."""

    by_gain: bool  # Split the cluster that gains most, instead of the first to become unstable.
    split_factor: float  # A cluster splits at this multiple of its critical beta.
    growth: float  # the factor by which beta grows from one level to the next
    tol: float  # A level ends once a step moves at most this share of the mass.
    max_iter: int  # the maximum number of steps at a level
    mode_passes: int  # the passes of power iteration for every cluster, at each level
    fresh_passes: int  # the further ones for a cluster that is new
    settling_passes: int  # the steps within a cluster before it splits
    limit: float  # that of a `ModeSearch`
    floor: float  # likewise
    blur: float  # that of `SoftClusters.step`, while clusters split
    late_blur: float  # the same while they harden, but for the last level, which is exact
    hard_entropy: float  # the H(T|X), in nats, at which the clusters count as hard


SCHEDULES = {
    "fine": Schedule(
        by_gain=False, split_factor=1.03, growth=1.03, tol=1e-6, max_iter=300, mode_passes=20,
        fresh_passes=20, settling_passes=0, limit=np.inf, floor=0.0, blur=0.0,
        late_blur=0.0, hard_entropy=1e-3,
    ),
    "coarse": Schedule(
        by_gain=True, split_factor=1.5, growth=1.2, tol=2e-3, max_iter=4, mode_passes=1,
        fresh_passes=8, settling_passes=5, limit=1.5, floor=0.05, blur=0.2,
        late_blur=1.0, hard_entropy=0.05,
    ),
}  # fmt: skip
# The shortcuts of the coarse schedule are for rare features, which a dense table does not have.
_COARSE_IF_DENSE = SCHEDULES["coarse"]._replace(
    max_iter=8, mode_passes=6, settling_passes=0, floor=0.0, blur=0.0, late_blur=0.0
)


class AnnealingParams(RowWeightParams):
    """The parameters that every method fitted by `Annealing` has."""

    schedule: Literal["auto", "coarse", "fine"] = Field(
        "auto",
        description="coarse makes the most informative split next; fine splits each cluster as it "
        "becomes unstable, which traces the information curve; auto is fine for a dense table of "
        "up to 2,500 cells, and coarse otherwise",
    )


def bottleneck_objective(name: str) -> Objective:
    """Return an objective in bits that reduces to I(T;Y) when no beta is fixed."""
    return Objective(name, "bits", True, lambda params: None if params.beta else "I(T;Y)")


def _curve_point(clusters: SoftClusters, beta: float) -> dict[str, Any]:
    """Return the clusters' point on the information curve, with I(T;X) and I(T;Y) in bits."""
    itx, ity = clusters.complexity(), clusters.relevance()
    return {"beta": beta, "clusters": clusters.k, "itx": itx, "ity": ity}


def _beats(point: dict[str, Any], other: dict[str, Any]) -> bool:
    """Return whether `point` has the higher I(T;Y) - I(T;X)/beta, at its own beta."""
    gain = point["ity"] - other["ity"] - (point["itx"] - other["itx"]) / point["beta"]
    return bool(gain > _MIN_GAIN)


class Annealing:
    """One path of splits. The path does not depend on the k at which it will stop."""

    def __init__(self, problem: Problem[Any], top_beta: float | None, use_shares: bool) -> None:
        """Start with one cluster. The problem's parameters must be `AnnealingParams`.

        `top_beta` is the beta at which annealing ends, or None to go on until the clusters are
        nearly hard. `use_shares` puts the factor p(c) in the memberships.
        """
        matrix, schedule, seed = problem.matrix, problem.params.schedule, problem.seed
        joint = joint_of(matrix, problem.params.uniform_prior)
        self.checkpoint = problem.checkpoint("path")
        if schedule == "auto":
            cells = matrix.shape[0] * matrix.shape[1]
            is_small = cells <= min(SMALL_TABLE, 2 * matrix.indptr[-1])
            schedule = "fine" if is_small else "coarse"
        self.joint, self._schedule, self._seed = joint, SCHEDULES[schedule], seed
        if schedule == "coarse" and is_dense(matrix):
            self._schedule = _COARSE_IF_DENSE
        self.beta, self.top_beta = 1.0, top_beta
        one_cluster = (joint.mass > 0)[:, None].astype(np.float32)
        rule = soft_clusters.bottleneck_rule(joint, use_shares)
        self.clusters = SoftClusters.of(matrix, rule, one_cluster, problem.pool)
        self.curve = [_curve_point(self.clusters, self.beta)]
        self._splits: list[dict[str, Any]] = []
        self._nodes = [0]  # each cluster's node in the tree; split i makes nodes 2i - 1 and 2i
        self._modes = np.zeros((1, matrix.shape[1]))
        self._fresh: list[int] = []  # the clusters whose modes are still random
        self._randomise_mode(0)

    def branches(self, ks: Sequence[int]) -> Iterator[tuple[int, Self]]:
        """Yield each of the ascending `ks` with a copy of the state on reaching that k.

        The copy has fewer than k clusters if no more would split.
        """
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
        """Raise beta and split clusters while any can split. Yield True after each split."""
        schedule, max_beta = self._schedule, self.top_beta or MAX_BETA
        while True:
            self.checkpoint.save_if_due(self._state)
            if self._fresh:
                passes = schedule.fresh_passes * (2 if self.clusters.k == 1 else 1)
                self._search(self._fresh).improve(self._modes, passes)
                self._fresh = []
            splits = self._search(range(self.clusters.k)).splits(self._modes, schedule.mode_passes)
            priority = -splits.gain if schedule.by_gain else splits.critical_beta
            order = np.argsort(priority, stable=True)
            possible = order[splits.critical_beta[order] < MAX_BETA]
            due = self._due_splits(splits, possible, max_beta)
            if not len(due) and (self.beta >= max_beta or not len(possible)):
                return
            if len(due):
                settle = self._search(due).settled
                halves = settle(splits.half[due], self.beta, schedule.settling_passes)
                for c, half in zip(due.tolist(), halves, strict=True):
                    self._split(c, half, float(splits.critical_beta[c]))
                    yield True
            else:
                # Little moves until a cluster is unstable, so the coarse schedule skips half-way.
                wanted = splits.critical_beta[possible[0]] * schedule.split_factor
                halfway = np.sqrt(wanted * self.beta) if schedule.by_gain else 0.0
                self.beta = float(min(max_beta, max(halfway, self.beta * schedule.growth)))
            self.relax(schedule.tol, schedule.max_iter, blur=schedule.blur)

    def _search(self, chosen: Any) -> ModeSearch:
        schedule = self._schedule
        return ModeSearch(self.clusters, np.array(chosen, np.int64), schedule.limit, schedule.floor)

    def _due_splits(self, splits: Splits, order: Ints, max_beta: float) -> Ints:
        """Return the clusters to split at the present beta, taking them in `order`.

        Up to one cluster in eight splits at once, because among many clusters a split hardly
        affects the others.
        """
        at_once, critical = max(1, self.clusters.k // 8), splits.critical_beta
        if self.beta < max_beta:
            first = order[:at_once]
            return first[critical[first] * self._schedule.split_factor <= self.beta]
        if not self.clusters.rule.use_shares:  # Without p(c), even a copy lowers the cost.
            return order[:at_once]
        unstable = order[critical[order] < self.beta][:at_once]
        if len(unstable) or self._schedule.by_gain:
            return unstable
        return next((np.array([c]) for c in order if self._split_improves(c, splits)), unstable)

    def _randomise_mode(self, c: int) -> None:
        """Give cluster c a random starting vector for power iteration, seeded by its node."""
        seed = derive_seed(self._seed, self._nodes[c])
        self._modes[c] = uniforms(self._modes.shape[1], seed) - 0.5
        self._fresh.append(c)

    def _split_improves(self, c: int, splits: Splits) -> bool:
        """Return whether splitting the stable cluster c improves the objective.

        It can, because stability is a local test and a better optimum may appear in a jump.
        """
        trial = self.clusters.copy()
        trial.split(c, splits.half[c])
        trial.converge(self.beta, self._schedule.tol, self._schedule.max_iter)
        return _beats(_curve_point(trial, self.beta), self.curve[-1])

    def _split(self, c: int, half: Floats, critical: float) -> None:
        new = self.clusters.k
        self.clusters.split(c, half)
        if new == len(self._modes):
            self._modes = np.pad(self._modes, ((0, LANES), (0, 0)))
        self._splits.append({"node": self._nodes[c], "critical_beta": critical, "beta": self.beta})
        self._nodes[c] = 2 * new - 1
        self._nodes.append(2 * new)
        self._randomise_mode(c)
        self._randomise_mode(new)

    def relax(
        self, tol: float, max_iter: int, checkpoint: Checkpoint = NO_CHECKPOINT, blur: float = 0.0
    ) -> bool:
        """Iterate at the present beta, extend the curve, and return whether it converged."""
        converged = self.clusters.converge(self.beta, tol, max_iter, checkpoint, blur)
        point, last = _curve_point(self.clusters, self.beta), self.curve[-1]
        jumped = point["clusters"] > last["clusters"] or point["itx"] > last["itx"] + _JUMP
        if jumped and not self._schedule.by_gain and self.clusters.rule.use_shares:
            self._trace_back()
        self.curve.append(point)
        return converged

    def _trace_back(self) -> None:
        """Replace the curve's points at lower betas, as long as the present clusters beat them."""
        trial, schedule = self.clusters.copy(), self._schedule
        for level in range(len(self.curve) - 1, 0, -1):
            beta = self.curve[level]["beta"]
            trial.converge(beta, schedule.tol, schedule.max_iter)
            point = _curve_point(trial, beta)
            if not _beats(point, self.curve[level]):
                break
            self.curve[level] = point

    def harden(self) -> None:
        """Raise beta with no more splits, to the fixed beta or until H(T|X) is small."""
        schedule = self._schedule
        max_beta = self.top_beta or min(1000 * self.beta, MAX_BETA)
        if state := self.checkpoint.load():
            self._restore(state)
        else:
            self.relax(schedule.tol, schedule.max_iter, blur=schedule.late_blur)
        while self.beta < max_beta and self.clusters.conditional_entropy > schedule.hard_entropy:
            self.checkpoint.save_if_due(self._state)
            self.beta = min(max_beta, self.beta * schedule.growth)
            self.relax(schedule.tol, schedule.max_iter, blur=schedule.late_blur)
        if schedule.late_blur and not self.top_beta:
            self.relax(schedule.tol, schedule.max_iter)
        self.beta = self.top_beta or self.beta
        if self.top_beta and not schedule.by_gain and self.clusters.rule.use_shares:
            self._try_reverse_annealing()

    def _try_reverse_annealing(self) -> None:
        """Raise beta eightfold and lower it again, and keep that solution if it is better."""
        trial, schedule = self.clusters.copy(), self._schedule
        for factor in 2, 4, 8, 4, 2, 1.4, 1:
            trial.converge(factor * self.beta, schedule.tol, schedule.max_iter)
        if _beats(_curve_point(trial, self.beta), self.curve[-1]):
            self.clusters = trial

    def result(self, objective: float, partition: Partition, metrics: dict[str, Any]) -> Result:
        """Return a result that includes the information curve and the tree of splits.

        Each leaf of the tree gives the number of its cluster in the canonical partition.
        """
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

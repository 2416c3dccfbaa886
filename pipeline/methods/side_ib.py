"""IB with side information: clusters that tell of the features Y+, and not of the unwanted Y-.

The hard form maximises I(C;Y+) - gamma I(C;Y-). The soft form, which starts from it, takes off
I(C;X)/beta too. Its update does not always gain, so a step is halved until it does.
"""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import INFORMATION
from narrows.kernels.elementary import LN2, exps, logs
from narrows.kernels.sib_heat import beta_for_doubt
from narrows.kernels.side_pass import Side, side_pass
from narrows.kernels.simd import padded
from narrows.model.classes import one_hot
from narrows.model.errors import InputError
from narrows.model.joint import Joint, bits, information, joint_of, row_totals, weighed
from narrows.model.keys import derive_seed
from narrows.model.kinds import GROUP, SECOND
from narrows.model.matrix import Matrix, as_csr
from narrows.model.method import Footprint, Method, Objective, Problem, deal
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Settings
from narrows.search.annealing import MAX_BETA
from narrows.search.groups import check_several
from narrows.search.hard_search import FORMING, SETTLING
from narrows.search.sequential import assign_rows

SAMPLE = 256  # rows from which a pass's temperature is set
HALVINGS = 12
FLOOR = 1e-12  # of a profile, since an infinite divergence from the unwanted would attract


class Params(Settings):
    gamma: float = Field(1.0, ge=0, le=1e6, description="the weight of the unwanted information")
    beta: float | None = Field(
        None, gt=0, le=MAX_BETA, description="the beta of the soft form; by default it is hard"
    )
    uniform_prior: bool = Field(
        True, description="whether every row weighs the same; if false, by its total count"
    )
    max_iter: int = Field(50, ge=1, description="the most greedy passes, and the most soft steps")
    tol: float = Field(1e-3, ge=0, le=1, description="the share of rows moved at which those stop")


def check(problem: Problem[Params]) -> None:
    if GROUP in problem.matrices:
        check_several(problem.matrices[GROUP])
    if not pose(problem)[1].mass.any():
        raise InputError("No row has both features and side information. Check the two inputs.")


def pose(problem: Problem[Params]) -> tuple[Joint, Joint]:
    """Each row weighs the same in both, unless it has no side information."""
    wanted = joint_of(problem.matrix, problem.params.uniform_prior)
    side = problem.matrices[SECOND if SECOND in problem.matrices else GROUP].cut_like(
        problem.matrix
    )
    totals = row_totals(side)
    return wanted, weighed(side, wanted.prior, wanted.mass / np.where(totals > 0, totals, 1))


class HardSides:
    def __init__(self, joints: tuple[Joint, Joint], labels: Labels, k: int, gamma: float) -> None:
        self._joints, self.labels, self._k = joints, labels, k
        self._sizes = np.bincount(labels[labels >= 0], minlength=k).astype(float)
        tables = [np.ascontiguousarray(joint.table(labels, padded(k)).T) for joint in joints]
        self._sums = [(table, table * logs(table), table.sum(axis=0)) for table in tables]
        self._factors = 1.0, -gamma * float(joints[0].mass.sum() / (joints[1].mass.sum() or 1))
        self.gaps = np.zeros((min(SAMPLE, len(labels)), padded(k)))

    def offer_moves(self, beta: float, seed: int) -> int:
        moved, scratch = 0, np.zeros(2 * padded(self._k))
        for b in range(len(self._joints[0].matrix.bounds) - 1):
            rows = self._joints[0].matrix.span(b)
            wanted, unwanted = (
                Side(joint.matrix.block(b), joint.scale[rows], joint.mass[rows], *sums, factor)
                for joint, sums, factor in zip(self._joints, self._sums, self._factors, strict=True)
            )
            gaps = self.gaps[: 0 if b else SAMPLE]
            moved += side_pass(
                wanted,
                unwanted,
                self.labels[rows],
                self._sizes,
                beta,
                derive_seed(seed, b),
                scratch,
                gaps,
            )
        return moved


def _hard(problem: Problem[Params], joints: tuple[Joint, Joint]) -> tuple[Labels, int]:
    """The first pass is random, and each sets the temperature of the next."""
    params = problem.params
    k = problem.k
    seed = problem.seed
    checkpoint = problem.checkpoint(problem.k)
    state = checkpoint.load() or {"labels": deal(joints[0].mass > 0, k, seed), "passes": 0}
    clusters = HardSides(joints, state["labels"], k, params.gamma)
    doubts = (1.0, *np.repeat(FORMING[:-2] + SETTLING, 2))
    clusters.gaps = state.get("gaps", clusters.gaps)
    for number in range(state["passes"], len(doubts) + params.max_iter):
        checkpoint.offer(partial(dict, labels=clusters.labels, gaps=clusters.gaps, passes=number))
        gaps = clusters.gaps[clusters.gaps.any(axis=1)]
        beta = 0.0
        if number < len(doubts):
            beta = beta_for_doubt(gaps, doubts[number] * (1 - 1 / k)) if len(gaps) else 1e-9
        if (
            clusters.offer_moves(beta, derive_seed(seed, number))
            <= params.tol * len(clusters.labels)
            and not beta
        ):
            break
    return clusters.labels, number + 1


class SoftSides:
    """Memberships, (rows, k), and all that follows from them."""

    def __init__(self, joints: tuple[Joint, Joint], q: Floats, beta: float, gamma: float) -> None:
        self._joints, self.q, self._beta, self._gamma = joints, q, beta, gamma
        self._tables: list[Any] = [
            sum(
                as_csr(b, joint.matrix.shape[1]).T @ (q[rows] * joint.scale[rows, None])
                for rows, b in joint.matrix.blocks()
            )
            for joint in joints
        ]
        mass = joints[0].mass
        self._shares = (q * mass[:, None]).sum(axis=0)
        self.wanted, self.unwanted = (
            information(table.T.copy()) if table.any() else 0.0 for table in self._tables
        )
        doubt = -float(((q * logs(q)).sum(axis=1) * mass).sum() / (LN2 * mass.sum()))
        self.objective = self.wanted - gamma * self.unwanted - (bits(self._shares) - doubt) / beta

    def target(self) -> Floats:
        """t(c|x) ~ p(c) exp(-beta [KL(P+_x || Q+_c) - gamma KL(P-_x || Q-_c)])"""
        scores = np.tile(logs(self._shares), (len(self.q), 1))
        mass = self._joints[0].mass
        for joint, table, factor in zip(self._joints, self._tables, (1, -self._gamma), strict=True):
            profiles = logs(table / np.maximum(table.sum(axis=0), 1e-300) + FLOOR)
            sharpness = self._beta * factor * joint.scale / np.where(mass > 0, mass, 1)
            for rows, block in joint.matrix.blocks():
                scores[rows] += as_csr(block, len(table)) @ profiles * sharpness[rows, None]
        odds = exps(np.maximum(scores - scores.max(axis=1, keepdims=True), -300))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True) * (mass > 0)[:, None])

    def step(self) -> "SoftSides":
        """Itself, if no step gains."""
        change = self.target() - self.q
        for halving in range(HALVINGS):
            trial = SoftSides(self._joints, self.q + change / 2**halving, self._beta, self._gamma)
            if trial.objective >= self.objective:
                return trial
        return self


def fit(problem: Problem[Params]) -> Result:
    params, joints = problem.params, pose(problem)
    labels, passes = _hard(problem, joints)
    if params.beta is None:
        tables = (joint.table(labels, problem.k) for joint in joints)
        wanted, unwanted = (information(table) if table.any() else 0.0 for table in tables)
        figures = {"ity": wanted, "unwanted": unwanted, "passes": passes}
        return Result(wanted - params.gamma * unwanted, {ROWS: Partition(labels)}, figures)
    hard = one_hot(labels, problem.k).toarray()
    soft = SoftSides(
        joints, 0.9 * hard + 0.1 * hard.mean(axis=1, keepdims=True), params.beta, params.gamma
    )
    for _ in range(params.max_iter):
        before, soft, passes = soft.q, soft.step(), passes + 1
        if np.abs(soft.q - before).sum() / 2 <= params.tol * len(labels):
            break
    labels = np.where(labels >= 0, soft.q.argmax(axis=1), -1).astype(np.int32)
    figures = {"ity": soft.wanted, "unwanted": soft.unwanted, "passes": passes}
    return Result(soft.objective, {ROWS: Partition(labels, soft.q.astype(np.float32))}, figures)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """By the wanted features alone."""
    return assign_rows(pose(problem)[0], result.labels, INFORMATION, new)


METHOD = Method(
    name="side-ib",
    summary="IB with side information: clusters that do not follow a second view, or the groups.",
    version=1,
    params=Params,
    needs=("counts",),
    needs_also=(SECOND, GROUP),
    objective=Objective(
        "I(C;Y+) - gamma I(C;Y-) - I(C;X)/beta",
        "bits",
        maximise=True,
        without_beta="I(C;Y+) - gamma I(C;Y-)",
    ),
    portable=True,
    check=check,
    fit=fit,
    polish=None,
    assign=assign,
    effort=20,
    footprint=Footprint(row=110, row_cluster=8, column_cluster=80),
    if_swollen="a larger k, or a lower gamma",
)

"""Hard and soft clusters that maximise I(C;Y+) - gamma I(C;Y-).

Both take a pair of joint distributions: of the rows with the wanted features Y+, and with the
unwanted features Y-.
"""

from typing import Any

import numpy as np

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.elementary import LN2, exps, logs
from narrows.kernels.side_pass import Side, side_pass
from narrows.kernels.simd import padded
from narrows.matrix.blocked import as_csr
from narrows.matrix.joint import Joint, bits, information
from narrows.model.keys import derive_seed

SAMPLE = 256  # the number of rows from which a pass's temperature is set
HALVINGS = 12  # the most step lengths that the line search tries
FLOOR = 1e-12  # Profiles get this added, or an infinite divergence in Y- would attract a row.


class HardSides:
    """A hard partition and its sums over both matrices. It updates `labels` in place."""

    def __init__(self, joints: tuple[Joint, Joint], labels: Labels, k: int, gamma: float) -> None:
        self._joints, self.labels, self._k = joints, labels, k
        self._sizes = np.bincount(labels[labels >= 0], minlength=k).astype(float)
        tables = [np.ascontiguousarray(joint.table(labels, padded(k)).T) for joint in joints]
        self._sums = [(table, table * logs(table), table.sum(axis=0)) for table in tables]
        self._factors = 1.0, -gamma * float(joints[0].mass.sum() / (joints[1].mass.sum() or 1))
        self.gaps = np.zeros((min(SAMPLE, len(labels)), padded(k)))

    def move_rows(self, beta: float, seed: int) -> int:
        """Make one Gibbs sweep, or a greedy pass if beta is 0, and return the number of moves."""
        moved, scratch = 0, np.zeros(2 * padded(self._k))
        for b in range(len(self._joints[0].matrix.bounds) - 1):
            rows = self._joints[0].matrix.span(b)
            wanted, unwanted = (
                Side(joint.matrix.block(b), joint.scale[rows], joint.mass[rows], *sums, factor)
                for joint, sums, factor in zip(self._joints, self._sums, self._factors, strict=True)
            )
            gaps = self.gaps[: 0 if b else SAMPLE]
            labels, stream = self.labels[rows], derive_seed(seed, b)
            moved += side_pass(wanted, unwanted, labels, self._sizes, beta, stream, scratch, gaps)
        return moved


class SoftSides:
    """Memberships q, of shape (rows, k), with their sums and their objective in bits."""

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
        self.wanted, self.unwanted = (information(table.T) for table in self._tables)
        conditional_entropy = -float(((q * logs(q)).sum(axis=1) * mass).sum() / (LN2 * mass.sum()))
        complexity = bits(self._shares) - conditional_entropy
        self.objective = self.wanted - gamma * self.unwanted - complexity / beta

    def target(self) -> Floats:
        """Return the memberships that the fixed-point update gives.

        t(c|x) ~ p(c) exp(-beta [KL(P+_x || Q+_c) - gamma KL(P-_x || Q-_c)])
        """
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
        """Step towards `target` by backtracking line search. Return self if every step loses."""
        change = self.target() - self.q
        for halving in range(HALVINGS):
            trial = SoftSides(self._joints, self.q + change / 2**halving, self._beta, self._gamma)
            if trial.objective >= self.objective:
                return trial
        return self

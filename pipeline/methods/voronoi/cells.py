"""Voronoi cells of standardised vectors, their soft memberships, and gradients through those."""

from dataclasses import dataclass

import numpy as np

from narrows.kernels.arrays import Floats, Labels, aligned_zeros
from narrows.kernels.cells import backpropagate_softmax, soft_cells
from narrows.kernels.products import multiply
from narrows.kernels.simd import padded
from narrows.kernels.softmax import NEVER
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import MAIN
from narrows.model.result import Result


@dataclass(frozen=True)
class View:
    """A matrix whose rows x are read as z = (x - frame[0]) frame[1], without building z.

    `frame` has shape (2, features), and holds each column's mean and scale factor. Centres have
    shape (k, features), and are in the coordinates z.
    """

    matrix: Matrix
    frame: Floats

    def sample(self, rows: int) -> Floats:
        """Return z for the first `rows` rows, as a dense array."""
        return np.asarray((self.matrix.take(0, rows).toarray() - self.frame[0]) * self.frame[1])

    def _planes(self, centres: Floats, sigma: float) -> tuple[Floats, Floats]:
        """Return the slopes and bias that give -|z - m|^2 / sigma^2 as x @ slopes + bias.

        The term that is the same for every centre m is left out.
        """
        k, features = centres.shape
        slopes = aligned_zeros(features, padded(k))
        bias = np.full(padded(k), NEVER)
        slopes[:, :k] = (2 / sigma**2) * (centres * self.frame[1]).T
        at_mean = (slopes[:, :k].T * self.frame[0]).sum(axis=1)
        bias[:k] = -(centres**2).sum(axis=1) / sigma**2 - at_mean
        return slopes, bias

    def soft(self, centres: Floats, sigma: float) -> Floats:
        """Return u_iv = softmax_v(-|z_i - m_v|^2 / sigma^2), with shape (rows, padded k)."""
        u = aligned_zeros(self.matrix.shape[0], padded(len(centres)))
        planes = self._planes(centres, sigma)
        for rows, block in self.matrix.blocks():
            soft_cells(block, *planes, u[rows])
        return u

    def hard(self, centres: Floats) -> Labels:
        """Return the number of each row's nearest centre."""
        slopes, bias = self._planes(centres, 1.0)
        labels = np.empty(self.matrix.shape[0], np.int32)
        for rows, block in self.matrix.blocks():
            scores = np.empty((len(labels[rows]), len(bias)))
            multiply(block, slopes, scores)
            labels[rows] = (scores + bias).argmax(axis=1)
        return labels

    def gradient(self, centres: Floats, sigma: float, u: Floats, slope: Floats) -> Floats:
        """Return the gradient of a score F with respect to the centres, with shape (k, features).

            dF/dm_v = (2 / sigma^2) sum_i (z_i - m_v) u_iv (L_iv - sum_t u_it L_it)

        `u` holds the soft memberships. `slope` holds L = dF/du, and is overwritten.
        """
        k, features = centres.shape
        sums = aligned_zeros(features, u.shape[1])
        weights = np.zeros(u.shape[1])
        for rows, block in self.matrix.blocks():
            backpropagate_softmax(block, u[rows], slope[rows], sums, weights)
        standardised = (sums[:, :k].T - np.outer(weights[:k], self.frame[0])) * self.frame[1]
        return np.asarray((2 / sigma**2) * (standardised - weights[:k, None] * centres))


def cells_of(result: Result, new: Matrix, view: str = MAIN) -> Labels:
    """Return the cell of each new row of one view, which is MAIN or SECOND."""
    side = "" if view == MAIN else "second_"
    return View(new, result.arrays[f"{side}frame"]).hard(result.arrays[f"{side}centres"])


def spacing(centres: Floats) -> float:
    """Return the median distance from a centre to its nearest other one, or 1 if all coincide."""
    distances = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    return float(np.median(nearest)) if np.isfinite(nearest).all() else 1.0

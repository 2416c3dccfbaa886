"""Voronoi cells of standardised vectors, and the gradient of any score of their softened form."""

from dataclasses import dataclass

import numpy as np

from narrows.kernels.arrays import Floats, Labels, aligned_zeros
from narrows.kernels.cells import pull_of_rows, soft_cells
from narrows.kernels.products import multiply
from narrows.kernels.simd import padded
from narrows.kernels.softmax import NEVER
from narrows.matrix.blocked import Matrix


@dataclass(frozen=True)
class View:
    """Rows as z = (x - frame[0]) frame[1], without building z. Centres are (k, features), in z."""

    matrix: Matrix
    frame: Floats

    def sample(self, rows: int) -> Floats:
        return np.asarray((self.matrix.take(0, rows).toarray() - self.frame[0]) * self.frame[1])

    def _planes(self, centres: Floats, sigma: float) -> tuple[Floats, Floats]:
        """-|z - m|^2 / sigma^2 as x @ slopes + bias, less what is the same for every cell."""
        k, features = centres.shape
        slopes = aligned_zeros(features, padded(k))
        bias = np.full(padded(k), NEVER)
        slopes[:, :k] = (2 / sigma**2) * (centres * self.frame[1]).T
        at_mean = (slopes[:, :k].T * self.frame[0]).sum(axis=1)
        bias[:k] = -(centres**2).sum(axis=1) / sigma**2 - at_mean
        return slopes, bias

    def soft(self, centres: Floats, sigma: float) -> Floats:
        """u: (rows, width)"""
        u = aligned_zeros(self.matrix.shape[0], padded(len(centres)))
        planes = self._planes(centres, sigma)
        for rows, block in self.matrix.blocks():
            soft_cells(block, *planes, u[rows])
        return u

    def hard(self, centres: Floats) -> Labels:
        slopes, bias = self._planes(centres, 1.0)
        labels = np.empty(self.matrix.shape[0], np.int32)
        for rows, block in self.matrix.blocks():
            multiply(block, slopes, scores := np.empty((len(labels[rows]), len(bias))))
            labels[rows] = (scores + bias).argmax(axis=1)
        return labels

    def gradient(self, centres: Floats, sigma: float, u: Floats, slope: Floats) -> Floats:
        """dF/dm_v = (2 / sigma^2) sum_i (z_i - m_v) u_iv (L_iv - sum_t u_it L_it); L = dF/du."""
        k, features = centres.shape
        sums = aligned_zeros(features, u.shape[1])
        weights = np.zeros(u.shape[1])
        for rows, block in self.matrix.blocks():
            pull_of_rows(block, u[rows], slope[rows], sums, weights)
        of_z = (sums[:, :k].T - np.outer(weights[:k], self.frame[0])) * self.frame[1]
        return np.asarray((2 / sigma**2) * (of_z - weights[:k, None] * centres))


def spacing(centres: Floats) -> float:
    """The median distance from a centre to its nearest other one."""
    apart = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])
    nearest = np.where(apart > 0, apart, np.inf).min(axis=1)
    return float(np.median(nearest)) if np.isfinite(nearest).all() else 1.0

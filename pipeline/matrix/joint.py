"""A count matrix read as a joint distribution p(x, y), and the information in its clusters."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.elementary import LN2
from narrows.kernels.joint import add_entries, add_to_table, entropy, sum_weights
from narrows.matrix.blocked import Matrix, per_matrix
from narrows.matrix.statistics import row_totals


class Prior(NamedTuple):
    """The rule that turns counts into probabilities, fixed by the fitted rows for new ones too."""

    uniform: bool
    unit: float  # the mass of a row under the uniform prior, else of one count

    def scale(self, matrix: Matrix) -> Floats:
        """Return the factor by which each row's counts are multiplied."""
        totals = row_totals(matrix)
        if not self.uniform:
            return np.full(len(totals), self.unit)
        return self.unit / np.where(totals > 0, totals, np.inf)


def prior_for(whole: float, uniform: bool) -> Prior:
    """Return the prior of so many rows, if it is uniform, or else of so many counts."""
    # The unit is a power of two, so that whole counts stay exact and ties stay ties.
    return Prior(uniform, math.ldexp(1.0, -math.frexp(whole)[1]))


@dataclass(frozen=True)
class Joint:
    """A joint distribution p(x, y), proportional to the weights `count[x, y] * scale[x]`.

    As `joint_of` scales them, the weights have a total between 1/2 and 1.
    """

    matrix: Matrix
    prior: Prior
    scale: Floats
    mass: Floats  # each row's total weight

    def table(self, labels: Labels, k: int) -> Floats:
        """Return the sum of the weights in each cluster and column, with shape (k, columns)."""
        table = np.zeros((k, self.matrix.shape[1]))
        self.add_to(table, labels)
        return table

    def add_to(self, table: Floats, labels: Labels) -> None:
        for rows, block in self.matrix.blocks():
            add_to_table(block, self.scale[rows], labels[rows], table)


def scaled_joint(matrix: Matrix, prior: Prior, scale: Floats) -> Joint:
    """Return the joint distribution in which each row's counts are multiplied by its `scale`."""
    mass = np.empty(len(scale))
    for rows, block in matrix.blocks():
        sum_weights(block, scale[rows], mass[rows])
    return Joint(matrix, prior, scale, mass)


@per_matrix
def joint_of(matrix: Matrix, uniform_prior: bool) -> Joint:
    """Return a matrix's joint distribution. Under a uniform prior, all rows have equal mass."""
    totals = row_totals(matrix)
    whole = np.count_nonzero(totals) if uniform_prior else math.fsum(totals)
    prior = prior_for(float(whole), uniform_prior)
    return scaled_joint(matrix, prior, prior.scale(matrix))


def bits(weights: Floats) -> float:
    """Return the entropy in bits of unnormalised weights."""
    return entropy(weights) / LN2


def information(table: Floats) -> float:
    """Return the mutual information I(T;Y) in bits, from weights of shape (k, columns)."""
    return max(0.0, bits(table.sum(axis=1)) + bits(table.sum(axis=0)) - bits(table))


def cluster_sums(matrix: Matrix, labels: Labels, k: int) -> Floats:
    """Return the sum of each cluster's rows, (k, columns). Counts are first scaled to one total."""
    if matrix.kind == "counts":
        return joint_of(matrix, uniform_prior=True).table(labels, k)
    return plain_sums(matrix, labels, k)


def plain_sums(matrix: Matrix, labels: Labels, k: int) -> Floats:
    """Return the sum of each cluster's unscaled rows, with shape (k, columns)."""
    table = np.zeros((k, matrix.shape[1]))
    for rows, block in matrix.blocks():
        add_entries(block, labels[rows], table)
    return table

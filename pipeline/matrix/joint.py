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
    """How counts become probabilities. It is fixed by the fitted rows, and applies to new ones."""

    uniform: bool
    unit: float  # the mass of a row under the uniform prior, else of one count

    def scale(self, matrix: Matrix) -> Floats:
        totals = row_totals(matrix)
        if not self.uniform:
            return np.full(len(totals), self.unit)
        return self.unit / np.where(totals > 0, totals, np.inf)


@dataclass(frozen=True)
class Joint:
    """p(x, y) is proportional to `count * scale[x]`, whose total lies between 1/2 and 1."""

    matrix: Matrix
    prior: Prior
    scale: Floats
    mass: Floats  # each row's total

    def table(self, labels: Labels, k: int) -> Floats:
        """The sums of a hard partition, of shape (k, features)."""
        table = np.zeros((k, self.matrix.shape[1]))
        for rows, block in self.matrix.blocks():
            add_to_table(block, self.scale[rows], labels[rows], table)
        return table


def weighed(matrix: Matrix, prior: Prior, scale: Floats) -> Joint:
    mass = np.empty(len(scale))
    for rows, block in matrix.blocks():
        sum_weights(block, scale[rows], mass[rows])
    return Joint(matrix, prior, scale, mass)


@per_matrix
def joint_of(matrix: Matrix, uniform_prior: bool) -> Joint:
    totals = row_totals(matrix)
    whole = np.count_nonzero(totals) if uniform_prior else math.fsum(totals)
    # A power of two, so that whole counts stay exact and ties stay ties.
    prior = Prior(uniform_prior, math.ldexp(1.0, -math.frexp(whole)[1]))
    return weighed(matrix, prior, prior.scale(matrix))


def bits(weights: Floats) -> float:
    """The entropy in bits of unnormalised weights."""
    return entropy(weights) / LN2


def information(table: Floats) -> float:
    """I(T;Y) in bits, from a table of shape (k, features)."""
    return max(0.0, bits(table.sum(axis=1)) + bits(table.sum(axis=0)) - bits(table))


def cluster_sums(matrix: Matrix, labels: Labels, k: int) -> Floats:
    """(k, columns). Rows of counts are scaled to one total first."""
    if matrix.kind == "counts":
        return joint_of(matrix, uniform_prior=True).table(labels, k)
    return plain_sums(matrix, labels, k)


def plain_sums(matrix: Matrix, labels: Labels, k: int) -> Floats:
    table = np.zeros((k, matrix.shape[1]))
    for rows, block in matrix.blocks():
        add_entries(block, labels[rows], table)
    return table

"""Each measure, written as a sum over the features that two rows share and a constant for each row.

Rows are u and v, or p and q when they sum to 1. S is the set of features that both have,
f(t) = t ln t and g(a, b) = f(a + b) - f(a) - f(b). A distance's score is its negative.

    cosine     sum_S u v, for rows of length 1
    l1         |u| + |v| - 2 sum_S min(u, v)
    l2^2       |u|^2 + |v|^2 - 2 sum_S u v
    kl         sum f(p) + ln(sum v / e + V) - sum_S p ln(1 + v/e), for V features and smoothing e
    js         ln 2 - sum_S g(p/2, q/2)
    js-prior   (g(sum u, sum v) - sum_S g(u, v)) / (sum u + sum v)
    skew       -ln a - sum_S p ln(1 + (1 - a) q / (a p))
    lin        sum_S (u + v) / (sum u + sum v)
    dmm        m / (sum u + sum v - m), with m = sum_S min(u, v)
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Block, Floats
from narrows.kernels.elementary import LN2, logs
from narrows.kernels.neighbours import DICE, DIFFERENCE, JACCARD, MIXTURE
from narrows.kernels.shared_features import BOTH, MIXING, OVERLAP, PRODUCT, SKEW
from narrows.matrix.blocked import row_sums
from narrows.model.graph import MeasureSpec
from narrows.preprocess.weighting import scaled

# A side maps a block of weighted rows to the values that enter the sum, and each row's constant.
Side = Callable[[Block], tuple[Floats, Floats | float]]


class Measure(NamedTuple):
    """A measure in the form that the neighbour kernel evaluates."""

    term: int  # what is summed over the shared features
    form: int  # how that sum and the two rows' constants make a score
    query: Side  # for the row whose neighbours are sought
    candidate: Side  # for its possible neighbours
    squared: bool = False  # whether the score is minus the square of the distance


def _probabilities(block: Block) -> Floats:
    return scaled(block, block.data, row_sums(block))


def _with_total(block: Block) -> tuple[Floats, Floats]:
    return block.data, row_sums(block)


def _symmetric(term: int, form: int, side: Side) -> Measure:
    return Measure(term, form, side, side)


def _l2_side(factor: int) -> Side:
    return lambda block: (factor * block.data, row_sums(block, block.data**2))


def _kl(smoothing: float, features: int) -> Measure:
    def query(block: Block) -> tuple[Floats, Floats]:
        p = _probabilities(block)
        return p, row_sums(block, p * logs(p))

    def candidate(block: Block) -> tuple[Floats, Floats]:
        return logs(1 + block.data / smoothing), logs(row_sums(block) / smoothing + features)

    return Measure(PRODUCT, DIFFERENCE, query, candidate)


def _skew(alpha: float) -> Measure:
    return Measure(
        SKEW,
        DIFFERENCE,
        lambda block: (_probabilities(block), -float(logs(alpha))),
        lambda block: (_probabilities(block) * ((1 - alpha) / alpha), 0.0),
    )


_PARAMETER_FREE = {
    "cosine": _symmetric(PRODUCT, DIFFERENCE, lambda block: (block.data, 0.0)),
    "l1": _symmetric(OVERLAP, DIFFERENCE, lambda b: (2 * b.data, row_sums(b, np.abs(b.data)))),
    "l2": Measure(PRODUCT, DIFFERENCE, _l2_side(2), _l2_side(1), squared=True),
    "js": _symmetric(MIXING, DIFFERENCE, lambda block: (_probabilities(block) / 2, LN2 / 2)),
    "js-prior": _symmetric(MIXING, MIXTURE, _with_total),
    "lin": _symmetric(BOTH, DICE, _with_total),
    "dmm": _symmetric(OVERLAP, JACCARD, _with_total),
}


def measure_of(proximity: MeasureSpec, features: int) -> Measure:
    """Return the kernel's form of a measure, for a matrix with `features` columns."""
    if proximity.constant is None:
        return _PARAMETER_FREE[proximity.measure]
    if proximity.measure == "kl":
        return _kl(proximity.constant, features)
    return _skew(proximity.constant)

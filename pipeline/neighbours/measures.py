"""Each measure as a sum over shared features, and one number for each row.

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

# From weighted rows to the values that enter the terms, and each row's own number.
Side = Callable[[Block], tuple[Floats, Floats | float]]


class Measure(NamedTuple):
    term: int
    form: int
    asking: Side  # for the row whose neighbours are sought
    offered: Side
    squared: bool = False  # Is the score minus the square of the distance?


def _shares(block: Block) -> Floats:
    return scaled(block, block.data, row_sums(block))


def _with_total(block: Block) -> tuple[Floats, Floats]:
    return block.data, row_sums(block)


def _alike(term: int, form: int, side: Side) -> Measure:
    return Measure(term, form, side, side)


def _l2() -> Measure:
    def side(factor: int) -> Side:
        return lambda block: (factor * block.data, row_sums(block, block.data**2))

    return Measure(PRODUCT, DIFFERENCE, side(2), side(1), squared=True)


def _kl(smoothing: float, features: int) -> Measure:
    def asking(block: Block) -> tuple[Floats, Floats]:
        p = _shares(block)
        return p, row_sums(block, p * logs(p))

    def offered(block: Block) -> tuple[Floats, Floats]:
        return logs(1 + block.data / smoothing), logs(row_sums(block) / smoothing + features)

    return Measure(PRODUCT, DIFFERENCE, asking, offered)


def _skew(alpha: float) -> Measure:
    return Measure(
        SKEW,
        DIFFERENCE,
        lambda block: (_shares(block), -float(logs(alpha))),
        lambda block: (_shares(block) * ((1 - alpha) / alpha), 0.0),
    )


_PLAIN = {
    "cosine": _alike(PRODUCT, DIFFERENCE, lambda block: (block.data, 0.0)),
    "l1": _alike(OVERLAP, DIFFERENCE, lambda b: (2 * b.data, row_sums(b, np.abs(b.data)))),
    "l2": _l2(),
    "js": _alike(MIXING, DIFFERENCE, lambda block: (_shares(block) / 2, LN2 / 2)),
    "js-prior": _alike(MIXING, MIXTURE, _with_total),
    "lin": _alike(BOTH, DICE, _with_total),
    "dmm": _alike(OVERLAP, JACCARD, _with_total),
}


def measure_of(proximity: MeasureSpec, features: int) -> Measure:
    if proximity.constant is None:
        return _PLAIN[proximity.measure]
    if proximity.measure == "kl":
        return _kl(proximity.constant, features)
    return _skew(proximity.constant)

"""The softmax function, and sampling from the probabilities that it gives."""

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.kernels.elementary import exp, log
from narrows.kernels.jit import inline
from narrows.kernels.simd import LANES, larger, load, store, total, zeros

# No probability falls below about e^FLOOR, because products that are subnormal would be slow.
FLOOR = -300.0
NEVER = -1e300  # the score of a padding column or a forbidden cluster
IMPOSSIBLE = 1e-100  # A score of NEVER gets a probability below this. Only rounding can draw it.


@inline
def highest(scores: Floats) -> float:
    top = scores[0]
    for c in range(1, len(scores)):
        top = larger(scores[c], top)
    return float(top)


@inline
def softmax(scores: Floats) -> float:
    """Replace scores, of shape (width,), by exp(score) / Z, and return ln Z."""
    top = highest(scores)
    sums = zeros(scores, LANES)
    for c in range(0, len(scores), LANES):
        odds = exp(larger(load(scores, c, LANES) - top, FLOOR))
        store(scores, c, odds)
        sums = sums + odds
    normaliser = total(sums)
    for c in range(0, len(scores), LANES):
        store(scores, c, load(scores, c, LANES) * (1 / normaliser))
    return float(top + log(normaliser))


@inline
def draw(probabilities: Floats, k: int, chance: float) -> int:
    """Return the first of k outcomes whose cumulative probability exceeds `chance`, in [0, 1)."""
    chosen, cumulative = np.int64(0), 0.0
    for c in range(k - 1):
        cumulative += probabilities[c]
        chosen += cumulative <= chance
    return chosen  # type: ignore[return-value]

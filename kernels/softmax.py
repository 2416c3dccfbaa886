"""From scores to probabilities, and a draw from them."""

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.kernels.elementary import exp, log
from narrows.kernels.jit import inline
from narrows.kernels.simd import LANES, larger, load, store, total, zeros

# No probability falls below about e^FLOOR, so that no product with one is subnormal, and slow.
FLOOR = -300.0
NEVER = -1e300  # the score of padding, and of what is barred
IMPOSSIBLE = 1e-100  # Their probability is below this. Only rounding can draw one.


@inline
def highest(scores: Floats) -> float:
    top = scores[0]
    for c in range(1, len(scores)):
        top = larger(scores[c], top)
    return float(top)


@inline
def softmax(scores: Floats) -> float:
    """Replace scores, in whole vectors, by exp(score) / Z. Returns ln Z."""
    top = highest(scores)
    sums = zeros(scores, LANES)
    for c in range(0, len(scores), LANES):
        odds = exp(larger(load(scores, c, LANES) - top, FLOOR))
        store(scores, c, odds)
        sums = sums + odds
    whole = total(sums)
    for c in range(0, len(scores), LANES):
        store(scores, c, load(scores, c, LANES) * (1 / whole))
    return float(top + log(whole))


@inline
def draw(probabilities: Floats, k: int, chance: float) -> int:
    """The first of k outcomes at which the running sum passes `chance`, a number in [0, 1)."""
    chosen, passed = np.int64(0), 0.0
    for c in range(k - 1):
        passed += probabilities[c]
        chosen += passed <= chance
    return chosen  # type: ignore[return-value]

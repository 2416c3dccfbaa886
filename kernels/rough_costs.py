"""The cost of merging two clusters, as in `merge_costs.py`, with no exact logarithm for a feature.

With a <= b, g(a, b) is within 0.02 a of a (1 + ln(b / a + 0.48)). The two rough logarithms that
give this add at most 0.06 a, with either sign, so the errors mostly cancel over many features.
"""

from typing import Any

import numpy as np

from narrows.kernels.arrays import Float32Array, Floats, Ints
from narrows.kernels.elementary import LN2, xlogx
from narrows.kernels.jit import inline, kernel
from narrows.kernels.simd import LANES, bit_pattern, larger, load, smaller, store, total, zeros

NATS = LN2 / 2**23  # the unit of `rough_term`


@inline
def rough_term(theirs: Any, ours: Any) -> Any:
    """Return g / NATS for a float32 vector and a vector or scalar. It is 0 where either is 0."""
    low, high = smaller(theirs, ours), larger(theirs, ours)
    return low * (bit_pattern(high + low * 0.48) - bit_pattern(low) + 1 / NATS)


@inline
def margin_cost(theirs: Any, ours: float) -> Any:
    """Return g exactly, for the masses of some clusters and that of another."""
    return xlogx(theirs + ours) - xlogx(theirs) - xlogx(ours)


@kernel
def costs_with_all(
    cluster: Floats, a: int, sketch: Float32Array, mass: Floats,
    spare: tuple[Ints, Floats, Float32Array], out: Floats,
) -> float:  # fmt: skip
    """Store a cluster's weights as column `a` of `sketch`, and set `out` to its cost with each.

    Return its mass times its entropy, exactly. `sketch` is (features, width), and `mass` and `out`
    are (width,). The cluster must have all the features that the column had. The first two arrays
    of `spare` have LANES more than the features, and the last has the width.
    """
    (features, weights, sums), width, count = spare, len(mass), np.uint64(0)
    for y in range(len(cluster)):
        features[count], weights[count] = y, cluster[y]
        count += np.uint64(cluster[y] > 0)
    sums[:] = 0.0
    for j in range(count):
        at, x = features[j] * width, np.float32(weights[j])
        for c in range(0, width, LANES):
            store(sums, c, load(sums, c, LANES) + rough_term(load(sketch, at + c, LANES), x))
    for j in range(count):
        sketch[np.uint64(features[j]), np.uint64(a)] = weights[j]
    for c in range(0, width, LANES):
        store(out, c, margin_cost(load(mass, c, LANES), mass[a]))
    for c in range(width):
        out[c] -= sums[c] * NATS
    terms = zeros(weights, LANES)
    store(weights, count, terms)
    for first in range(0, np.int64(count), LANES):
        terms = terms + xlogx(load(weights, first, LANES))
    return float(xlogx(mass[a]) - total(terms))

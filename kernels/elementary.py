"""Elementary functions that give the same bits on every CPU.

The system's and NumPy's versions pick an implementation by CPU type, and are calls that cannot
be vectorised. These use only + - * /, which IEEE 754 defines exactly.
"""

from typing import Any

from narrows.kernels.arrays import Floats
from narrows.kernels.jit import inline, kernel
from narrows.kernels.simd import LANES, load, split_exponent, total, zeros

LN2 = 0.6931471805599453


@inline
def log(x: Any) -> Any:
    """ln x to about 1e-15, for a float64 scalar or vector. `log(0)` is finite, about -709.

    With x = m 2^e and s = (m - 1) / (m + 1), ln m = 2 (s + s^3/3 + s^5/5 + ...) and |s| < 0.172.
    The terms are grouped in pairs so that they do not wait for each other.
    """
    mantissa, exponent = split_exponent(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    s2 = s * s
    s4 = s2 * s2
    low = (2 / 3 + s2 * (2 / 5)) + s4 * (2 / 7 + s2 * (2 / 9))
    high = (2 / 11 + s2 * (2 / 13)) + s4 * (2 / 15 + s2 * (2 / 17))
    return exponent * LN2 + s * (2.0 + s2 * (low + (s4 * s4) * high))


@inline
def xlogx(x: Any) -> Any:
    """f(x) = x ln x, with f(0) = 0."""
    return x * log(x)


@kernel
def sum_xlogx(values: Floats) -> float:
    """The sum of x ln x over a contiguous one-dimensional array."""
    whole = len(values) - len(values) % LANES
    sums = zeros(values, LANES)
    for i in range(0, whole, LANES):
        sums = sums + xlogx(load(values, i, LANES))
    result: float = total(sums)
    for i in range(whole, len(values)):
        result += xlogx(values[i])
    return result

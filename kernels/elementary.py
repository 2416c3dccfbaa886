"""Elementary functions that give the same bits on every CPU.

The system's and NumPy's versions pick an implementation by CPU type, and are calls that cannot
be vectorised. These use only + - * /, which IEEE 754 defines exactly.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.kernels.jit import inline, kernel
from narrows.kernels.simd import LANES, larger, load, power_of_two, split_exponent, total, zeros

LN2 = 0.6931471805599453
_LN2_HEAD = 0.693145751953125  # It has so few bits that its multiples are exact.
_LN2_TAIL = 1.4286068203094173e-06
_HALF_LN_2PI = 0.9189385332046728
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding it leaves a biased whole number in the lowest bits.


@inline
def log(x: Any) -> Any:
    """Return ln x to about 1e-15, for a float64 scalar or vector. `log(0)` is about -709.

    With x = m 2^e and s = (m - 1) / (m + 1), ln m = 2 (s + s^3/3 + s^5/5 + ...) and |s| < 0.172.
    The terms are grouped in pairs (Estrin's scheme) so that the CPU can evaluate them in parallel.
    """
    mantissa, exponent = split_exponent(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    s2 = s * s
    s4 = s2 * s2
    low = (2 / 3 + s2 * (2 / 5)) + s4 * (2 / 7 + s2 * (2 / 9))
    high = (2 / 11 + s2 * (2 / 13)) + s4 * (2 / 15 + s2 * (2 / 17))
    return exponent * LN2 + s * (2.0 + s2 * (low + (s4 * s4) * high))


@inline
def exp(x: Any) -> Any:
    """Return e^x to about 1e-15, for a float64 scalar or vector below 709.

    With x = n ln 2 + r and |r| < 0.35, the result is 2^n times the Taylor series of e^r. It is
    never less than e^-708.
    """
    x = larger(x, -708.0)
    biased = x * (1 / LN2) + _ROUNDER
    n = biased - _ROUNDER
    r = (x - n * _LN2_HEAD) - n * _LN2_TAIL
    r2 = r * r
    r4 = r2 * r2
    low = (1.0 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
    return (low + r4 * (middle + r4 * (high + r4 * (1 / 479001600)))) * power_of_two(biased)


@inline
def xlogx(x: Any) -> Any:
    """Return x ln x, which is 0 at x = 0."""
    return x * log(x)


@inline
def log_gamma(x: Any) -> Any:
    """Return ln Gamma(x), for a float64 scalar or vector from 1e-30 to 1e30.

    This is Stirling's series at x + 8, less ln(x (x + 1) ... (x + 7)). It is accurate to about
    1e-13, or to 15 digits for large values.
    """
    z, pair = x + 8.0, x * (x + 7.0)
    r = 1.0 / z
    r2 = r * r
    tail = 1 / 1260 - r2 * (1 / 1680 - r2 * (1 / 1188 - r2 * (691 / 360360)))
    series = r * (1 / 12 - r2 * (1 / 360 - r2 * tail))
    rising = (pair * (pair + 6.0)) * ((pair + 10.0) * (pair + 12.0))
    return (z - 0.5) * log(z) - z + (_HALF_LN_2PI + series) - log(rising)


@kernel
def _fill_log_gamma(values: Floats, out: Floats) -> None:
    for i in range(len(values)):
        out[i] = log_gamma(values[i])


@kernel
def _fill_log(values: Floats, out: Floats) -> None:
    for i in range(len(values)):
        out[i] = log(values[i])


@kernel
def _fill_exp(values: Floats, out: Floats) -> None:
    for i in range(len(values)):
        out[i] = exp(values[i])


def _elementwise(fill: Callable[[Floats, Floats], None], values: Any) -> Floats:
    out = np.empty(np.shape(values))
    fill(np.ascontiguousarray(values, np.float64).ravel(), out.reshape(-1))
    return out


def logs(values: Any) -> Floats:
    """Return the `log` of each element, for callers in Python."""
    return _elementwise(_fill_log, values)


def log_gammas(values: Any) -> Floats:
    """Return the `log_gamma` of each element, for callers in Python."""
    return _elementwise(_fill_log_gamma, values)


def exps(values: Any) -> Floats:
    """Return the `exp` of each element, for callers in Python."""
    return _elementwise(_fill_exp, values)


@kernel
def sum_xlogx(values: Floats) -> float:
    """Return the sum of x ln x over a contiguous one-dimensional array."""
    whole = len(values) - len(values) % LANES
    sums = zeros(values, LANES)
    for i in range(0, whole, LANES):
        sums = sums + xlogx(load(values, i, LANES))
    result: float = total(sums)
    for i in range(whole, len(values)):
        result += xlogx(values[i])
    return result

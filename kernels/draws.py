"""Counter-based random numbers: draw `i` of stream `seed` is a hash of the two.

A draw does not depend on the draws before it, on the block size or on NumPy's version.
"""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Ints
from narrows.kernels.jit import inline, kernel


@inline
def _random_bits(seed: int, i: int) -> np.uint64:
    """Return output `i` of the SplitMix64 generator."""
    z = np.uint64(seed) + np.uint64(i + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def uniform(seed: int, i: int) -> float:
    """Return draw `i` of the stream `seed`, which is uniform on [0, 1)."""
    return float(_random_bits(seed, i) >> np.uint64(11)) * 2.0**-53


@kernel
def _shuffle(values: NDArray[np.int64], seed: int) -> None:
    for i in range(len(values) - 1, 0, -1):
        j = int(uniform(seed, i) * (i + 1))
        values[i], values[j] = values[j], values[i]


@kernel
def _fill_uniform(out: Floats, seed: int) -> None:
    for i in range(len(out)):
        out[i] = uniform(seed, i)


def uniforms(shape: int | tuple[int, ...], seed: int) -> Floats:
    """Return an array of the first draws of the stream `seed`, which are uniform on [0, 1)."""
    out = np.empty(shape)
    _fill_uniform(out.reshape(-1), seed)
    return out


def permutation(n: int, seed: int) -> Ints:
    """Return the numbers 0 to n - 1 in a random order, by a Fisher-Yates shuffle."""
    values = np.arange(n, dtype=np.int64)
    _shuffle(values, seed)
    return values

"""A pseudo-random permutation whose value at any number can be computed without the others.

It is a Feistel network on the smallest even number of bits that holds every number. A result that
is out of range goes through the network again (cycle walking), under four times on average.
"""

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.kernels.draws import uniform
from narrows.kernels.jit import inline, kernel

ROUNDS = 6


@inline
def _through_network(number: int, half_bits: int, is_inverse: bool) -> int:
    """The halves end up swapped, so that the same rounds in reverse order undo it."""
    size = 1 << half_bits
    left = number >> half_bits
    right = number & (size - 1)
    for step in range(ROUNDS):
        seed = ROUNDS - 1 - step if is_inverse else step
        mixed = left ^ int(uniform(seed, right) * size)
        left = right
        right = mixed
    return (right << half_bits) | left


@kernel
def _permute(numbers: Ints, count: int, half_bits: int, is_inverse: bool) -> None:
    for i in range(len(numbers)):
        number = _through_network(numbers[i], half_bits, is_inverse)
        while number >= count:
            number = _through_network(number, half_bits, is_inverse)
        numbers[i] = number


def permuted(numbers: Ints, count: int, *, is_inverse: bool = False) -> Ints:
    """Return where one fixed permutation of `range(count)`, or its inverse, takes some numbers."""
    moved = np.array(numbers, np.int64)
    half_bits = ((int(count) - 1).bit_length() + 1) // 2
    _permute(moved, count, half_bits, is_inverse)
    return moved

import numpy as np
import pytest
from reference import ordering

from narrows.kernels.feistel import permuted


@pytest.mark.parametrize("count", [1, 2, 5, 64, 65, 1000])
def test_it_is_the_reference_permutation_and_has_an_inverse(count):
    numbers = np.arange(count)
    moved = permuted(numbers, count)
    assert moved.tolist() == [ordering.feistel(number, count) for number in range(count)]
    assert (permuted(moved, count, is_inverse=True) == numbers).all()


def test_the_first_rows_of_a_large_input_come_evenly_from_all_of_it():
    count = 20_000_000
    drawn = permuted(np.arange(100_000), count)
    assert drawn[:3].tolist() == [ordering.feistel(number, count) for number in range(3)]
    for classes in drawn * 100 // count, drawn % 100:
        assert 0.75 < np.bincount(classes).std() / 1000**0.5 < 1.25  # as for Poisson counts
    assert abs(np.corrcoef(drawn[1:], drawn[:-1])[0, 1]) < 0.01

import numpy as np
import pytest
from scipy.special import xlogy

from narrows.kernels.draws import permutation
from narrows.kernels.elementary import exps, sum_xlogx
from narrows.kernels.joint import entropy


@pytest.mark.parametrize("copies", [1, 8], ids=["scalar", "vector"])
def test_logarithm_is_accurate_over_the_whole_range(copies):
    values = np.concatenate([np.logspace(-300, 300, 601), np.linspace(0.5, 2, 1001), [0.0]])
    ours = np.array([sum_xlogx(np.full(copies, value)) / copies for value in values])
    np.testing.assert_allclose(ours, xlogy(values, values), rtol=2e-15)


def test_exponential_is_accurate_and_never_zero():
    values = np.linspace(-708, 708, 10_001)
    np.testing.assert_allclose(exps(values), np.exp(values), rtol=2e-15)
    assert exps([0, -np.inf]).tolist() == [1, exps(-708)]


def test_sum_covers_the_tail_past_the_last_vector():
    values = np.random.default_rng(0).random(29)
    assert sum_xlogx(values) == pytest.approx(xlogy(values, values).sum(), rel=1e-14)


def test_permutation_is_fisher_yates_on_splitmix64():
    def draw(seed, i):
        z = (seed + (i + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return ((z ^ z >> 31) >> 11) / 2**53

    expected = list(range(50))
    for i in reversed(range(1, 50)):
        j = int(draw(7, i) * (i + 1))
        expected[i], expected[j] = expected[j], expected[i]
    assert permutation(50, 7).tolist() == expected


def test_entropy_does_not_depend_on_the_layout_in_memory():
    table = np.random.default_rng(0).random((5, 40))
    assert entropy(np.asfortranarray(table)) == entropy(table)

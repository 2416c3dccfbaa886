"""Intervals and changes."""

import numpy as np
import pytest
from scipy.stats import binomtest

from narrows.taxonomy.trends import changes, wilson_interval


@pytest.mark.parametrize(("count", "total"), [(0, 5), (3, 40), (7, 7)])
def test_the_interval_is_wilson_s(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert np.ravel(wilson_interval(np.array([count]), np.array([total]))) == pytest.approx(
        expected, abs=1e-6
    )


def test_chance_is_seldom_marked_and_one_rise_is_not_the_others_fall():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(20))
    marked = [changes(*rng.multinomial([500, 2000], shares), 20).any() for _ in range(400)]
    assert np.mean(marked) <= 0.02
    assert changes(
        np.array([9000, 1000, 1000, 500]), np.array([1000, 1000, 1000, 1000]), 4
    ).tolist() == [1, 0, 0, -1]


def test_a_share_that_fell_is_never_marked_as_rising():
    new, old = np.array([1000, 70, 30, 30, 30]), np.array([0, 500, 1500, 1500, 1500])
    assert changes(new, old, tests=5).tolist() == [1, 0, 0, 0, 0]

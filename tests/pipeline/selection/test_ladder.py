import math

import pytest

from narrows.selection.ladder import next_rungs


def climb(score, most=10_000):
    scores = {}
    while rungs := next_rungs(scores, most):
        assert not scores.keys() & rungs
        scores |= {k: score(k) for k in rungs}
    return scores


@pytest.mark.parametrize("peak", [*range(2, 21), 33, 77, 300, 1000])
def test_a_single_peak_is_found_with_few_refits(peak):
    scores = climb(lambda k: [20 - abs(math.log(k / peak))])
    assert max(scores, key=scores.get) == pytest.approx(peak, rel=0.05)
    assert len(scores) <= 8 + max(5, math.log2(peak) + 2)


def test_the_ladder_ends_at_the_largest_k_that_is_allowed_or_can_be_scored():
    assert max(climb(lambda k: [k], most=100)) == 100
    assert max(climb(lambda k: [k] if k < 100 else [])) == 128
    assert list(climb(lambda k: [], most=1)) == [2]


def test_nothing_is_refined_where_no_k_gains():
    assert list(climb(lambda k: [-1 / k])) == [2, 4, 8, 16, 32]

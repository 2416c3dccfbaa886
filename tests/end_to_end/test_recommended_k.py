"""The recommended k, over many generated cases and every method."""

import numpy as np
import pytest
from planted import NOISE, mixture, topics
from problems import PLAIN, scores

from narrows.selection.choice_of_k import recommend


def test_the_planted_k_is_recommended():
    cases = [mixture(seed) for seed in range(10)]
    found = [recommend(scores(X, range(2, 10))).k for X, _ in cases]
    assert sum(k == truth.max() + 1 for k, (_, truth) in zip(found, cases, strict=True)) >= 9


@pytest.mark.parametrize("draw", NOISE.values(), ids=NOISE)
@pytest.mark.parametrize("rows", [60, 900])
def test_nothing_is_recommended_on_noise(draw, rows):
    advice = recommend(scores(draw(np.random.default_rng(rows), (rows, 120)), range(2, 7)))
    assert (advice.k, advice.reason.startswith("no structure found")) == (None, True)


@pytest.mark.parametrize("method", PLAIN)
def test_every_method_is_scored(method):
    assert recommend(scores(topics()[0], range(2, 7), method)).k == 4

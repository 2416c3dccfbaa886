import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import landmarks as reference

from narrows.model.landmarks import Landmarks
from narrows.preprocess.landmarks import (
    MOST_LANDMARKS,
    NEAREST,
    USUAL_LANDMARKS,
    WEIGHT,
    draw_landmarks,
    landmark_weights,
    most_landmarks,
)
from narrows.preprocess.nearest import LENGTH, PROBED_CELLS, directions


def test_the_weights_are_those_of_the_formula():
    vectors = np.random.default_rng(0).normal(1, 1, (240, 12)).astype("f4")
    found = draw_landmarks(directions(vectors))
    assert len(found.points) == 120
    exact = reference.weights(found.centre / LENGTH, found.points, vectors[:30], NEAREST, WEIGHT)
    assert landmark_weights(found, vectors[:30]).toarray() == pytest.approx(exact, abs=0.01)


@given(st.integers(0, 99), st.integers(4, 60), st.integers(2, 400))
def test_a_row_s_weights_depend_on_no_other_row_nor_on_its_length(seed, rows, width):
    vectors = np.random.default_rng(seed).normal(size=(rows, width)).astype("f4")
    found = draw_landmarks(directions(vectors))
    together = landmark_weights(found, vectors).toarray()
    assert np.array_equal(together[-1:], landmark_weights(found, 8 * vectors[-1:]).toarray())
    assert set(together.sum(axis=1).round(6)) <= {0, WEIGHT}
    assert landmark_weights(found, 0 * vectors).nnz == 0


def test_only_a_large_corpus_gets_more_landmarks():
    assert most_landmarks(10) == most_landmarks(190_000) == USUAL_LANDMARKS
    assert USUAL_LANDMARKS < most_landmarks(400_000) < MOST_LANDMARKS == most_landmarks(10**9)


def test_many_landmarks_lie_in_cells_that_lose_little_of_a_row_s_weight():
    vectors = np.random.default_rng(0).normal(size=(12_000, 12)).astype("f4")
    vectors[1:50] = vectors[0]
    drawn = draw_landmarks(directions(vectors), most=6000)
    assert len(drawn.cells) > PROBED_CELLS
    assert sum(drawn.cells) == len(drawn.points) == 6000 - 49
    weights = landmark_weights(drawn, vectors[:500])
    exact = landmark_weights(drawn._replace(cells=()), vectors[:500])
    assert weights.minimum(exact).sum() > 0.98 * exact.sum()
    assert (weights[[499]] != landmark_weights(drawn, vectors[499:500])).nnz == 0
    assert Landmarks.restored(drawn.centre, drawn.points, drawn.record()).key == drawn.key

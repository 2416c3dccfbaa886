import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import landmarks as reference

from narrows.preprocess.landmarks import LENGTH, NEAREST, WEIGHT, draw_landmarks, landmark_weights


def test_the_weights_are_those_of_the_formula():
    vectors = np.random.default_rng(0).normal(1, 1, (240, 12)).astype("f4")
    found = draw_landmarks(vectors)
    assert len(found.points) == 120
    exact = reference.weights(found.centre / LENGTH, found.points, vectors[:30], NEAREST, WEIGHT)
    assert landmark_weights(found, vectors[:30]).toarray() == pytest.approx(exact, abs=0.01)


@given(st.integers(0, 99), st.integers(4, 60), st.integers(2, 400))
def test_a_row_s_weights_depend_on_no_other_row_nor_on_its_length(seed, rows, width):
    vectors = np.random.default_rng(seed).normal(size=(rows, width)).astype("f4")
    found = draw_landmarks(vectors)
    together = landmark_weights(found, vectors).toarray()
    assert np.array_equal(together[-1:], landmark_weights(found, 8 * vectors[-1:]).toarray())
    assert set(together.sum(axis=1).round(6)) <= {0, WEIGHT}
    assert landmark_weights(found, 0 * vectors).nnz == 0

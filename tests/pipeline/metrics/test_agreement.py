"""Agreement between partitions that are given."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from narrows.matrix.classes import contingency, encode_classes
from narrows.metrics.agreement import adjusted_rand
from narrows.metrics.label_scores import label_scores


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(2, 60))
def test_adjusted_rand_is_scikit_learns(seed, k, rows):
    drawn = np.random.default_rng(seed).integers(k, size=(2, rows))
    first, second = (np.unique(row, return_inverse=True)[1].astype(np.int32) for row in drawn)
    expected = adjusted_rand_score(first, second)
    assert adjusted_rand(contingency(first, second)) == pytest.approx(expected, abs=1e-12)


def test_accuracy_matches_clusters_to_classes_one_to_one():
    truth, labels = encode_classes([*"aaaabb", "", "b"])[0], np.array([0, 0, 1, 1, 2, 2, 2, -1])
    assert label_scores(truth, labels)["accuracy"] == pytest.approx(4 / 6)

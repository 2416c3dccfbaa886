import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise
from reference import mixture as reference
from scipy.sparse import csr_array

from narrows.taxonomy.mixture import Mixture, background_of, distributions, summed


@given(st.integers(0, 999), st.integers(9, 90))
def test_scores_and_fits_leave_the_row_out_as_the_formula_does(seed, rows):
    X, labels = noise(rows, 8, seed), np.arange(rows, dtype=np.int32) % 3
    sparse = csr_array(X)
    sums = summed(distributions(sparse), labels, 3)
    mixture = Mixture(sums, background_of(sums.sum(axis=0), X.sum() / rows, sparse.nnz))
    scores = [[reference.score(X, labels, row, theme) for theme in range(3)] for row in range(4)]
    assert mixture.scores(sparse, labels)[:4] == pytest.approx(np.array(scores))
    choice = mixture.choose(sparse, labels, ranks=4)
    assert [*choice.ranked[0]] == [*np.argsort(scores[0])[::-1], -1]
    fits = [reference.fit(X, labels, row, 1, 2, 5) for row in range(4)]
    assert mixture.fit(sparse, np.full(rows, 2.0), 0 * labels + 1, labels, 5)[:4] == pytest.approx(
        fits
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise, topics
from reference import neighbours as reference
from scipy.sparse import coo_array, csr_array

import narrows
from narrows.matrix import blocked as matrices
from narrows.neighbours import search as neighbours

MEASURES = reference.SIMILARITIES + reference.DISTANCES


def mixed(rows=45, seed=0):
    """Rare and common features, an empty row and an empty column."""
    X = np.hstack([noise(rows, 30, seed, density=0.08), noise(rows, 4, seed + 1, density=0.9)]) / 4
    X[7], X[:, 3] = 0, 0
    return X


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(neighbours, "PART_ROWS", 13)
    monkeypatch.setattr(neighbours, "TILE_ROWS", 32)
    monkeypatch.setattr(matrices, "BLOCK_NONZEROS", 50)


@pytest.mark.parametrize("weighting", ["counts", "tfidf", "log-tfidf", "ppmi"])
@pytest.mark.parametrize("measure", MEASURES)
def test_every_measure_equals_its_dense_definition(measure, weighting, small_pieces):
    X = mixed()
    found = narrows.similarity(csr_array(X), measure, None, weighting=weighting, scale=3.0)
    expected = reference.similarities(X, measure, weighting, scale=3.0)
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-7, atol=0)


@given(st.sampled_from(MEASURES), st.integers(1, 12), st.integers(0, 99))
def test_top_keeps_the_best_of_each_row(measure, top, seed):
    X = mixed(20, seed)
    everything = narrows.similarity(X, measure, None).toarray()
    found = narrows.similarity(X, measure, top).toarray()
    np.testing.assert_allclose(np.sort(found), np.sort(reference.keep_top(everything, top)))
    np.testing.assert_array_equal(found[found > 0], everything[found > 0])


@pytest.mark.parametrize("measure", ["cosine", "l1", "l2"])
def test_geometric_measures_take_negative_values(measure):
    X = mixed() * np.random.default_rng(0).choice([-1, 1], (45, 34))
    expected = np.maximum(reference.similarities(X, measure), 0)
    np.testing.assert_allclose(narrows.similarity(X, measure, None).toarray(), expected, atol=1e-9)


def test_an_offset_changes_no_distance():
    X = np.array([[0, 1], [0, 2], [3, 5], [0, 0]])
    near, far = (
        narrows.similarity(np.add(X, [offset, 0]), "l2").toarray() for offset in (0, 1.7e9)
    )
    np.testing.assert_allclose(far, near)
    assert near[3, 0] == pytest.approx(np.exp(-1))


def test_lin_and_dmm_are_of_positive_pmi_by_default():
    lin, dmm = (narrows.similarity(mixed(), name, None).toarray() for name in ("lin", "dmm"))
    np.testing.assert_allclose(lin, reference.similarities(mixed(), "lin", "ppmi"))
    assert ((dmm <= lin) & (lin <= 1 + 1e-12)).all()


@pytest.mark.parametrize("measure", MEASURES)
def test_ties_go_to_the_first_rows_however_the_work_is_cut(measure, request):
    X = np.tile(mixed()[:5], (14, 1))
    whole = narrows.similarity(X, measure, 3, n_jobs=1, weighting="counts")
    request.getfixturevalue("small_pieces")
    cut = narrows.similarity(coo_array(X), measure, 3, n_jobs=2, weighting="counts")
    assert (whole != cut).nnz == 0
    assert whole[[60]].indices.tolist() == [0, 5, 10]


@pytest.mark.parametrize(("measure", "scale"), [("cosine", 1.0), ("js", 0.5), ("l2", 2.0)])
def test_a_threshold_keeps_all_that_reach_it(measure, scale, small_pieces):
    expected = reference.similarities(mixed(), measure, scale=scale)
    expected[expected < 0.5] = 0
    found = narrows.similarity(mixed(), measure, None, threshold=0.5, scale=scale)
    np.testing.assert_allclose(found.toarray(), expected)
    with pytest.warns(UserWarning, match="top=None"):
        narrows.similarity(mixed(), measure, 2, threshold=0.5, scale=scale)


def test_union_and_intersection():
    lists, union, both = (
        narrows.similarity(mixed(), top=4, symmetrise=how).toarray()
        for how in ("none", "union", "intersection")
    )
    np.testing.assert_array_equal(union, np.maximum(lists, lists.T))
    np.testing.assert_array_equal(both, np.minimum(lists, lists.T))


def test_far_rows_stay_neighbours_and_the_automatic_scale_has_no_unit():
    X = topics(30)[0]
    with pytest.warns(UserWarning, match="scale to auto"):
        assert narrows.similarity(X * 1000, "l1", 5).nnz == 150
    small, large = (narrows.similarity(X * s, "l1", 5, scale="auto").toarray() for s in (1, 1000))
    np.testing.assert_allclose(small, large)


def test_a_single_row_has_no_neighbours():
    assert narrows.similarity([[1, 2]]).toarray().tolist() == [[0]]


@pytest.mark.parametrize(
    ("X", "options", "phrase"),
    [
        ([[1, -1], [1, 1]], {"measure": "js"}, "-1 at row 0"),
        ([[1, np.nan], [1, 1]], {}, "NaN at row 0"),
        (np.eye(2), {"measure": "cosin"}, "'cosine'"),
        (np.eye(2), {"top": -1}, "top = -1"),
        (np.eye(2), {"measure": "l1", "top": None, "threshold": 0.5, "scale": "auto"}, "scale"),
    ],
)
def test_mistakes_are_named(X, options, phrase):
    with pytest.raises(narrows.InputError, match=phrase):
        narrows.similarity(X, **options)


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_PART_PAIRS", 100)
    with pytest.raises(narrows.InputError, match="higher threshold"):
        narrows.similarity(mixed(), top=None, threshold=0.01)

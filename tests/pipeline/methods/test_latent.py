"""The default reduction of wide, sparse counts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import sparse_topics, topics
from problems import pose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from narrows.errors import InputError
from narrows.matrix.blocked import in_memory
from narrows.matrix.kinds import GRAPH
from narrows.methods.registry import find_method
from narrows.preprocess.latent import latent_points
from narrows.preprocess.reduction import as_points

ON_POINTS = "kmedians", "medoids", "soft-kmeans", "fuzzy-cmeans", "linkage", "som"
WIDE = sparse_topics(80, 400)[0]


@given(st.integers(0, 10**6))
def test_the_latent_points_are_their_definition_for_old_and_new_rows(seed):
    X = topics(30, 50, seed=seed)[0].toarray().astype(float)
    X[7] = 0
    matrix, filled = in_memory(csr_array(X), "counts"), X.any(axis=1)
    left, singular, _ = np.linalg.svd(as_points(matrix).whole().toarray()[filled])
    expected = normalize(left[:, :5] * (singular[:5] - singular[5]))
    expected = normalize(expected - expected.mean(axis=0))
    for new in None, in_memory(csr_array(X), "counts"):
        found = latent_points(matrix, 5, new).whole().toarray()
        np.testing.assert_allclose(
            found[filled] @ found[filled].T, expected @ expected.T, atol=1e-6
        )
        assert not found[7].any()


@pytest.mark.parametrize(
    ("X", "posed", "dimensions"),
    [
        (WIDE, {}, 40),
        (WIDE, {"params": {"dimensions": 7}, "reduce": 5}, 7),
        (WIDE, {"params": {"dimensions": 0}}, None),
        (WIDE, {"reduce": 5}, None),
        (WIDE, {"params": {"threshold": 0.9}}, None),
        (WIDE, {"params": {"weighting": "counts"}}, None),
        (WIDE, {"kind": "vectors"}, None),
        (WIDE[:3], {}, None),
        (topics()[0], {}, None),
    ],
)
def test_only_wide_counts_are_reduced_and_no_setting_changes_its_meaning(X, posed, dimensions):
    result = find_method("linkage").fit(pose("linkage", X, 2, **posed))
    assert result.metrics.get("dimensions") == dimensions


@pytest.mark.parametrize("name", ON_POINTS)
@pytest.mark.parametrize("fitted_with", [None, 0])
def test_new_rows_are_placed_in_the_space_of_the_run(name, fitted_with):
    posed = {"params": {"dimensions": fitted_with}}
    method, problem = find_method(name), pose(name, topics(80, 400, boost=60)[0], 4, **posed)
    result = method.fit(problem).canonical()
    assert method.assign(problem, result, problem.matrix).tolist() == result.labels.tolist()


@pytest.mark.parametrize("name", ON_POINTS)
def test_a_run_that_was_fitted_in_another_space_places_no_new_rows(name):
    method, problem = find_method(name), pose(name, WIDE, 4)
    result = method.fit(replace(problem, params=method.params(dimensions=0))).canonical()
    with pytest.raises(InputError, match="Run the sweep again"):
        method.assign(problem, result, problem.matrix)


@pytest.mark.parametrize("name", [*ON_POINTS, "leiden"])
def test_copies_of_one_row_are_no_error(name):
    problem = pose(name, WIDE[[0] * 12], 2)
    assert (find_method(name).fit(problem).labels >= 0).all()


def test_neighbours_are_sought_among_the_latent_points():
    problem = pose("leiden", WIDE, 0, params={"top": 3})
    points = latent_points(problem.matrix, 40).whole().toarray()
    near = np.argsort(np.argsort(cdist(points, points))) <= 3
    expected = (near | near.T) & ~np.eye(80, dtype=bool)
    assert np.array_equal(problem.matrices[GRAPH].whole().toarray() > 0, expected)


@pytest.mark.parametrize(
    ("name", "params", "cause"),
    [
        ("som", {"dimensions": 1}, "2 or more"),
        ("som", {"dimensions": 5, "standardise": True}, "Leave out standardise"),
        ("leiden", {"dimensions": 5, "measure": "js"}, "Leave out measure"),
    ],
)
def test_a_reduction_that_cannot_be_made_is_refused(name, params, cause):
    with pytest.raises(InputError, match=cause):
        find_method(name).params.parse(params)

import numpy as np
import pytest
from reference import landmarks as reference

from narrows.preprocess import nearest as search
from narrows.preprocess.nearest import LENGTH, PROBED_CELLS, directions, mean_directions, nearest


@pytest.mark.parametrize("width", [2, 3, 17, 384])
def test_directions_are_those_of_the_formula(width, monkeypatch):
    monkeypatch.setattr(search, "AT_ONCE", 7)
    rng = np.random.default_rng(width)
    vectors = rng.normal(size=(30, width)).astype("f4")
    vectors[3] = 0
    vectors[4] *= 1e30
    for centre in np.zeros(width), rng.normal(size=width):
        expected = reference.directions(vectors, centre, LENGTH)
        assert np.array_equal(directions(vectors, centre), expected)
    rows = directions(vectors)
    labels = rng.choice([1, 4, 5], 30)
    sums = np.array([rows[labels == label].sum(axis=0) for label in (1, 4, 5)])
    assert np.array_equal(mean_directions(rows, labels), reference.directions(sums, 0, LENGTH))


@pytest.mark.parametrize(
    ("rows", "count", "width", "ranks"),
    [(1, 1, 2, 1), (33, 25, 3, 25), (70, 203, 2, 25), (64, 130, 385, 7), (0, 5, 4, 2)],
)
def test_the_search_is_exact_and_the_earlier_point_wins_a_tie(rows, count, width, ranks):
    """So few values give many ties, products of both signs, and vectors of zeros."""
    vectors = directions(np.random.default_rng(0).integers(-1, 2, (rows + count, width)))
    queries, points = np.split(vectors, [rows])
    expected_points, expected_products = reference.nearest(queries, points, ranks)
    result = nearest(queries, points, ranks)
    assert np.array_equal(result.points, expected_points)
    assert np.array_equal(result.products, expected_products)


def test_a_row_is_compared_with_the_points_of_its_nearest_cells():
    rng = np.random.default_rng(0)
    cells = rng.integers(1, 6, 3 * PROBED_CELLS).tolist()
    points = directions(rng.normal(size=(sum(cells), 9)))
    rows = directions(rng.normal(size=(50, 9)))
    expected = [
        reference.nearest_in_cells(row, points, 25, cells, PROBED_CELLS, LENGTH) for row in rows
    ]
    assert np.array_equal(nearest(rows, points, 25, cells).points, expected)
    assert not np.array_equal(nearest(rows, points, 25).points, expected)

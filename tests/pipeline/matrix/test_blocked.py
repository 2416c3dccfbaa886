"""What a matrix remembers: its views, and the results of functions marked `per_matrix`."""

from planted import topics

from narrows.matrix.blocked import in_memory, per_matrix


def counts():
    return in_memory(topics()[0].astype(float), "counts")


def test_a_function_is_computed_once_for_each_matrix_and_setting():
    calls = []

    @per_matrix
    def total(matrix, power=1):
        calls.append(power)
        return (matrix.whole().data ** power).sum()

    first = counts()
    assert total(first) == total(first, 1) == total(first, power=1) == 8000 < total(first, 2)
    assert total(counts()) == 8000
    assert calls == [1, 2, 1]


def test_a_view_is_made_once_and_has_results_of_its_own():
    total = per_matrix(lambda matrix: matrix.whole().sum())
    matrix = counts()
    assert total(matrix) == 8000
    doubled = matrix.with_values("doubled", lambda rows, block: 2 * block.data)
    assert total(doubled) == 16000
    assert matrix.with_values("doubled", lambda rows, block: 2 * block.data) is doubled

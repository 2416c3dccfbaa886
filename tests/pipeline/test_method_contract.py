"""What every method in the registry promises."""

from dataclasses import replace

import numpy as np
import pytest
from planted import topics, views
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

from narrows.methods.registry import METHODS
from narrows.model import matrix as matrices
from narrows.model.dataset import Reading, build_dataset
from narrows.model.kinds import MAIN
from narrows.model.method import Problem, random_partition

pytestmark = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def planted(method, **shape):
    """A case that suits the method: its matrix, and the true labels."""
    if method.needs == ("vectors",):
        X, _, truth = views(200)
        return csr_array(X), truth
    return topics(**shape)


def pose(method, X, k, seed=0):
    kind = "vectors" if method.needs == ("vectors",) else "counts"
    _, second, truth = views(200)
    reading = Reading(X, kind, {"label": list(map(str, truth))}, second=Reading(second, "vectors"))
    dataset = build_dataset(reading, "X")
    matrices = {name: dataset.matrix(name) for name in (MAIN, *method.needs_also[:1])}
    return Problem(matrices, method.params(), k, seed), dataset.position


def test_recovers_planted_clusters_with_default_settings(method):
    X, truth = planted(method)
    problem, position = pose(method, X, 4)
    results = [method.fit(replace(problem, seed=seed)) for seed in range(4)]
    best = min(results, key=lambda result: method.objective.rank(result.objective))
    assert adjusted_rand_score(truth[position], best.labels) == 1


def test_same_problem_same_result_and_empty_rows_are_left_out(method):
    X = planted(method, boost=2)[0].toarray()
    X[[3, 50]] = 0
    problem, position = pose(method, csr_array(X), 5)
    first, second = method.fit(problem), method.fit(problem)
    assert (first.labels.tolist(), first.objective) == (second.labels.tolist(), second.objective)
    assert sorted(position[first.labels < 0]) == [3, 50] * (problem.matrix.kind == "counts")


def test_many_blocks_give_the_labels_of_one(method, monkeypatch):
    X = planted(method)[0]
    whole = method.fit(pose(method, X, 4)[0])
    monkeypatch.setattr(matrices, "BLOCK_ENTRIES", X.nnz // 20)
    problem, _ = pose(method, X, 4)
    assert len(problem.matrix.bounds) > 10
    assert method.fit(problem).labels.tolist() == whole.labels.tolist()


def test_the_result_at_one_k_does_not_depend_on_the_others_asked_for(method):
    problem, _ = pose(method, planted(method, boost=2)[0], 18)
    for k, result in method.fit_each(problem, [1, 2, 9, 17, 18]):
        alone = method.fit(replace(problem, k=k))
        assert (result.labels.tolist(), result.objective) == (
            alone.labels.tolist(),
            alone.objective,
        )
        found = len(set(result.labels.tolist()))
        assert found == k or (
            1 < found < k and not method.portable
        )  # A Voronoi cell may end empty.


def test_polish_improves_a_start_and_leaves_it_untouched(method):
    if method.polish is None:
        pytest.skip("it declares that it cannot")
    problem, _ = pose(method, planted(method, boost=2)[0], 4)
    start = random_partition(problem.matrix, 4, seed=1)
    kept = start.copy()
    once = method.polish(problem, start)
    twice = method.polish(problem, once.labels)
    assert np.array_equal(start, kept)
    assert not np.array_equal(once.labels, start)
    assert method.objective.rank(twice.objective) <= method.objective.rank(once.objective) + 1e-12


def test_condense_joins_the_pieces_of_planted_clusters(method):
    assert (method.condense is None) == (method.polish is None)
    if method.condense is None:
        pytest.skip("it declares that it cannot")
    X, truth = planted(method)
    problem, position = pose(method, X, 4)
    pieces = (truth + 4 * (np.arange(len(truth)) % 3))[position].astype(np.int32)
    assert adjusted_rand_score(truth[position], method.condense(problem, pieces).labels) == 1


def test_assigns_fitted_rows_to_their_clusters(method):
    if method.assign is None:
        pytest.skip("it declares that it cannot")
    problem, _ = pose(method, planted(method)[0], 4)
    result = method.fit(problem).canonical()
    placed = method.assign(problem, result, problem.matrices[MAIN])
    assert placed.reshape(len(placed), -1)[:, 0].tolist() == result.labels.tolist()


def test_every_parameter_has_a_default_and_a_description(method):
    for field in method.params.model_fields.values():
        assert field.description
        assert not field.is_required()

"""What every method in the registry promises."""

from dataclasses import replace

import numpy as np
import problems
import pytest
from planted import network, sparse_topics, topics, views
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

from narrows.matrix import blocked as matrices
from narrows.matrix.blocked import stored_order
from narrows.methods.registry import METHODS
from narrows.methods.shared.starts import random_balanced_labels

POSITION = stored_order(200)


def those(condition=lambda method: True):
    chosen = {name: method for name, method in METHODS.items() if condition(method)}
    return pytest.mark.parametrize("method", chosen.values(), ids=chosen)


def planted(method, **shape):
    """A case of 200 rows and 4 clusters that suits the method."""
    if method.inputs.kinds == ("vectors",):
        X, _, truth = views(200)
        return csr_array(X), truth
    if method.inputs.kinds == ("similarities",):
        return network(0.05 + 0.7 * np.eye(4), [50] * 4)
    return topics(**shape)


def pose(method, X, k, seed=0):
    _, second, truth = views(200)
    given = {"second": second} if method.inputs.kinds == ("vectors",) else {}
    return problems.pose(
        method.name,
        X,
        k,
        seed,
        method.inputs.kinds[0],
        label=truth,
        group=np.arange(200) % 2,
        **given,
    )


@those()
def test_recovers_planted_clusters_with_default_settings(method):
    X, truth = planted(method)
    problem = pose(method, X, 4)
    results = [method.fit(replace(problem, seed=seed)) for seed in range(4)]
    best = min(results, key=lambda result: method.objective.rank(result.objective))
    assert adjusted_rand_score(truth[POSITION], best.labels) == 1


@those(lambda method: "counts" in method.inputs.kinds)
def test_recovers_planted_clusters_in_sparse_wide_counts(method):
    """The case is fair to any method: scikit-learn's k-means of tf-idf rows recovers it."""
    X, truth = sparse_topics(features=3000)
    problem = problems.pose(method.name, X, 4, group=np.arange(len(truth)) % 2)
    results = [method.fit(replace(problem, seed=seed)) for seed in range(4 if method.seeded else 1)]
    best = min(results, key=lambda result: method.objective.rank(result.objective))
    assert adjusted_rand_score(truth[stored_order(len(truth))], best.labels) >= 0.8


@those()
def test_same_problem_same_result_and_empty_rows_are_left_out(method):
    X = planted(method, boost=2)[0].toarray()
    X[[3, 50]] = X[:, [3, 50] * (X.shape[1] == 200)] = 0
    problem = pose(method, csr_array(X), 5)
    first, second = method.fit(problem), method.fit(problem)
    assert (first.labels.tolist(), first.objective) == (second.labels.tolist(), second.objective)
    assert sorted(POSITION[first.labels < 0]) == [3, 50] * (problem.matrix.kind != "vectors")


@those()
def test_many_blocks_give_the_labels_of_one(method, monkeypatch):
    X = planted(method)[0]
    whole = method.fit(pose(method, X, 4)).canonical()
    monkeypatch.setattr(matrices, "BLOCK_NONZEROS", X.nnz // 20)
    problem = pose(method, X, 4)
    assert len(problem.matrix.bounds) > 10
    assert method.fit(problem).canonical().labels.tolist() == whole.labels.tolist()


@those(lambda method: not method.outputs.finds_k(method.params()))
def test_one_cluster_or_many_can_be_asked_for(method):
    X = planted(method, boost=2)[0]
    for k in 1, 18:
        result = method.fit(pose(method, X, k))
        # The cell of a centre may end empty.
        assert (k if not result.arrays else min(k, 2)) <= len(set(result.labels.tolist())) <= k


@those(lambda method: method.fits_a_path)
def test_the_result_at_one_k_does_not_depend_on_the_others_asked_for(method):
    problem = pose(method, planted(method, boost=2)[0], 18)
    for k, result in method.fit_each(problem, [1, 2, 9, 17, 18]):
        alone = method.fit(replace(problem, k=k))
        assert (result.labels.tolist(), result.objective) == (
            alone.labels.tolist(),
            alone.objective,
        )


@those(lambda method: method.refine)
def test_polish_improves_a_start_and_leaves_it_untouched(method):
    problem = pose(method, planted(method, boost=2)[0], 4)
    start = random_balanced_labels(np.diff(problem.matrix.indptr) > 0, 4, seed=1)
    kept = start.copy()
    once = method.refine.polish(problem, start)
    twice = method.refine.polish(problem, once.labels)
    assert np.array_equal(start, kept)
    assert not np.array_equal(once.labels, start)
    assert method.objective.rank(twice.objective) <= method.objective.rank(once.objective) + 1e-12


@those(lambda method: method.refine)
def test_merging_to_k_joins_the_pieces_of_planted_clusters(method):
    X, truth = planted(method)
    pieces = (truth + 4 * (np.arange(len(truth)) % 3))[POSITION].astype(np.int32)
    assert (
        adjusted_rand_score(
            truth[POSITION], method.refine.merge_to_k(pose(method, X, 4), pieces).labels
        )
        == 1
    )


@those(lambda method: method.assign)
def test_assigns_fitted_rows_to_their_clusters(method):
    problem = pose(method, planted(method)[0], 4)
    result = method.fit(problem).canonical()
    placed = method.assign(problem, result, problem.matrix)
    assert placed.reshape(len(placed), -1)[:, 0].tolist() == result.labels.tolist()


@those()
def test_every_parameter_has_a_default_and_a_description(method):
    for field in method.params.model_fields.values():
        assert field.description
        assert not field.is_required()

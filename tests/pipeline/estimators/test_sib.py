import inspect
import pickle

import numpy as np
import pytest
from planted import documents, noise, topics
from reference import sib as reference
from scipy.sparse import csr_array
from scipy.stats import entropy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from narrows import SIB, InputError

SEARCHES = ["greedy", "anneal"]


def test_keeps_the_parameters_of_sib_clustering_in_order():
    assert list(inspect.signature(SIB).parameters)[:11] == [
        "n_clusters", "random_state", "n_jobs", "n_init", "max_iter", "tol", "verbose",
        "inv_beta", "uniform_prior", "optimizer_type", "fast_log",
    ]  # fmt: skip


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("uniform", "inv_beta"), [(True, 0), (False, 0), (True, 0.2)])
def test_finds_the_optimum_of_enumeration(search, seed, uniform, inv_beta):
    X = noise(7, 5, seed)
    model = SIB(3, 0, n_init=40, tol=0, inv_beta=inv_beta, uniform_prior=uniform, search=search)
    best = reference.best_by_enumeration(reference.joint(X, uniform), 3, inv_beta)
    assert model.fit(X).score_ == pytest.approx(best, abs=1e-10)


@pytest.mark.parametrize("uniform", [True, False])
def test_attributes_describe_the_labels(uniform):
    X = noise(80, 15, seed=1)
    model = SIB(4, 0, n_init=1, max_iter=1, inv_beta=0.1, uniform_prior=uniform).fit(X)
    p = reference.joint(X, uniform)
    table = np.eye(4)[model.labels_].T @ p
    assert model.score_ == pytest.approx(reference.objective(p, model.labels_, 4, 0.1))
    assert model.inertia_ == -model.score_
    assert model.cluster_centers_ == pytest.approx(table / table.sum(axis=1, keepdims=True))
    assert model.ixy == pytest.approx(reference.objective(p, np.arange(80), 80))
    assert (model.hx, model.hy) == pytest.approx([entropy(p.sum(a), base=2) for a in (1, 0)])
    expected = [[reference.merge_cost(row, cluster, 0.1) for cluster in table] for row in p]
    np.testing.assert_allclose(model.costs_, expected, atol=1e-12)


def test_empty_rows_get_no_cluster_and_change_no_figure():
    X = topics(40, 20, 2)[0].toarray()
    padded = np.insert(X, [0, 7, 40], 0, axis=0)
    model = SIB(2, 0).fit(padded)
    assert np.flatnonzero(model.labels_ < 0).tolist() == [0, 8, 42]
    assert np.flatnonzero(model.predict(padded) < 0).tolist() == [0, 8, 42]
    assert not model.costs_[[0, 8, 42]].any()
    assert model.score_ == pytest.approx(SIB(2, 0).fit(X).score_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 0}, "n_clusters = 0"),
        ({"n_clusters": 2.5}, "n_clusters = 2.5"),
        ({"n_clusters": 4}, "more than the 3 rows that are not empty"),
        ({"n_init": 0}, "n_init = 0"),
        ({"tol": 2}, "tol = 2"),
        ({"inv_beta": np.nan}, "inv_beta = nan"),
        ({"search": "best"}, "greedy"),
    ],
)
def test_bad_parameters_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        SIB(**{"n_clusters": 2} | settings).fit(np.eye(5, 3))


def test_predict_refuses_another_width_and_takes_any_encoding():
    X = topics()[0].toarray()
    model = SIB(4, 0).fit(X)
    assert model.predict(csr_array(X)).tolist() == model.labels_.tolist()
    with pytest.raises(ValueError, match="59 features"):
        model.predict(X[:, 1:])


@pytest.mark.parametrize("uniform", [True, False])
def test_costs_do_not_depend_on_the_batch_and_higher_score_is_better(uniform):
    X = topics()[0]
    model = pickle.loads(pickle.dumps(SIB(4, 0, uniform_prior=uniform).fit(X)))
    assert np.array_equal(model.transform(X[[5]])[0], model.transform(X)[5])
    assert model.score(X) > SIB(2, 0, uniform_prior=uniform).fit(X).score(X)


def test_works_in_a_pipeline_that_passes_y():
    texts, truth = zip(*[(d["text"], d["label"]) for d in documents()], strict=True)
    labels = make_pipeline(CountVectorizer(), SIB(4, 0)).fit(texts, truth).predict(texts)
    assert adjusted_rand_score(truth, labels) == 1


def test_inv_beta_reaches_the_optimiser():
    X = topics(boost=1)[0]
    plain, compressed = (SIB(4, 0, n_init=1, inv_beta=b).fit(X).labels_ for b in (0, 0.5))
    assert np.bincount(compressed).max() > 2 * np.bincount(plain).max()


def test_seeds_that_reach_one_partition_give_one_array():
    X = topics()[0]
    models = [SIB(4, seed).fit(X) for seed in range(4)]
    assert len({(tuple(model.labels_), model.score_) for model in models}) == 1


def test_ties_give_the_same_labels_on_any_number_of_threads():
    grid = np.array([[x, y] for x in (1, 2, 3) for y in (1, 2)])
    assert len({tuple(SIB(3, 0, n_jobs=jobs).fit(grid).labels_) for jobs in (1, 2, -1)}) == 1


@pytest.mark.parametrize(
    "X", [np.ones((6, 3)), np.ones((4, 1)), np.eye(4) * 1e-140, np.eye(4) * 1e140]
)
@pytest.mark.parametrize("k", [1, 3, 4])
def test_degenerate_input_still_gives_k_clusters(X, k):
    model = SIB(k, 0, uniform_prior=False).fit(X)
    assert set(model.labels_) == set(range(k))
    assert np.isfinite(model.score_)

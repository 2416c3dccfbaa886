"""The classical methods, against another implementation or an oracle."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import network, rings, sparse_topics, topics
from problems import best, pose
from scipy.cluster.vq import vq
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import softmax
from scipy.stats import norm
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info, threadpool_limits

from narrows.errors import InputError
from narrows.matrix.blocked import stored_order
from narrows.matrix.kinds import REDUCED
from narrows.methods.baselines import superparamagnetic
from narrows.methods.baselines.blockmodel import equivalence
from narrows.methods.baselines.distances import Distances
from narrows.methods.baselines.duda_hart import duda_hart
from narrows.methods.baselines.space import Space
from narrows.methods.registry import find_method
from narrows.preprocess.reduction import projected

seeds = st.integers(0, 10**6)


def cloud(name, seed, k=3, rows=30, **params):
    """Points with no structure, in stored order, and a result on them."""
    problem = pose(
        name, np.random.default_rng(seed).normal(3, 1, (rows, 2)), k, seed, "vectors", params
    )
    return problem.matrix.whole().toarray(), find_method(name).fit(problem)


@given(seeds)
def test_k_means_and_k_medians_end_at_their_fixed_points(seed):
    for name, metric, centre in (
        ("kmeans", "sqeuclidean", np.mean),
        ("kmedians", "cityblock", np.median),
    ):
        X, result = cloud(name, seed)
        distances = cdist(X, [centre(X[result.labels == c], axis=0) for c in range(3)], metric)
        assert distances.argmin(axis=1).tolist() == result.labels.tolist()
        assert result.objective == pytest.approx(distances.min(axis=1).mean())


@given(seeds)
def test_no_swap_improves_the_medoids(seed):
    X, result = cloud("medoids", seed, rows=14)
    D, medoids = squareform(pdist(X)), set(result.arrays["medoids"].tolist())
    costs = [
        D[:, other].min(axis=1).mean()
        for other in combinations(range(14), 3)
        if len(medoids & {*other}) >= 2
    ]
    assert result.objective == pytest.approx(min(costs), rel=1e-6)


@given(seeds)
def test_soft_and_fuzzy_memberships_follow_from_centres_that_follow_from_them(seed):
    X, soft = cloud("soft-kmeans", seed, stiffness=2, tol=0, max_iter=3000)
    _, fuzzy = cloud("fuzzy-cmeans", seed, fuzziness=2, tol=0, max_iter=3000)
    for result, power, rule in (soft, 1, lambda d: -2 * d), (fuzzy, 2, lambda d: -np.log(d)):
        q = result.partitions["rows"].memberships.astype(float)
        centres = (q**power).T @ X / (q**power).sum(axis=0)[:, None]
        np.testing.assert_allclose(
            q, softmax(rule(cdist(X, centres, "sqeuclidean")), axis=1), atol=1e-3
        )


@given(seeds)
def test_the_objective_of_soft_k_means_is_the_log_likelihood_of_its_gaussians(seed):
    X, result = cloud("soft-kmeans", seed, stiffness=2)
    density = norm.pdf(X[:, None], result.arrays["centres"], 0.5).prod(axis=2).mean(axis=1)
    assert result.objective == pytest.approx(np.log(density).mean())


def test_fuzzy_memberships_of_sparse_rows_are_neither_hard_nor_all_alike():
    X, truth = sparse_topics(features=3000)
    result, labels = best("fuzzy-cmeans", X, 4, 2)
    assert 0.5 < result.partitions["rows"].memberships.max(axis=1).mean() < 0.99
    assert adjusted_rand_score(truth, labels) > 0.8


@given(seeds)
def test_the_effective_dimension_is_the_participation_ratio(seed):
    rng = np.random.default_rng(seed)
    for density in 1, 0.1:
        X = rng.normal(5, np.arange(1, 13), (40, 12)) * (rng.random((40, 12)) < density)
        variances = np.linalg.eigvalsh(np.cov(X.T))
        found = Space(pose("kmeans", X, 2, kind="vectors")).effective_dimensions()
        assert found == pytest.approx(variances.sum() ** 2 / (variances**2).sum())


@pytest.mark.parametrize("covariance", ["spherical", "diagonal"])
def test_gaussians_of_unequal_width(covariance):
    X, truth = make_blobs(300, centers=[[0, 0], [7, 0]], cluster_std=[0.2, 1.5], random_state=0)
    problem = pose("soft-kmeans", X, 2, 0, "vectors", {"covariance": covariance})
    method = find_method("soft-kmeans")
    result = method.fit(problem)
    model = result.arrays
    density = (
        norm.pdf(X[:, None], model["centres"], np.sqrt(model["variances"])).prod(axis=2)
        @ model["weights"]
    )
    assert result.objective == pytest.approx(np.log(density).mean())
    assert (
        adjusted_rand_score(
            truth[stored_order(300)], method.assign(problem, result, problem.matrix)
        )
        == 1
    )


@given(seeds, st.sampled_from(["single", "complete", "average"]))
def test_linkage_is_scikit_learns(seed, link):
    for ours, theirs in (
        ({}, {"n_clusters": 3}),
        ({"threshold": 0.9}, {"n_clusters": None, "distance_threshold": 0.9}),
    ):
        X, result = cloud("linkage", seed, link=link, **ours)
        assert (
            adjusted_rand_score(
                AgglomerativeClustering(linkage=link, **theirs).fit_predict(X), result.labels
            )
            == 1
        )


def test_a_map_keeps_the_order_of_a_line_and_ends_as_k_means():
    X = np.column_stack([np.linspace(0, 1, 120)] * 2)
    result, labels = best(
        "som", X, 6, kind="vectors", params={"width": 6, "radius": 0.01, "epochs": 200}
    )
    steps = np.diff(result.arrays["grid_column"][labels])
    assert (np.abs(steps).sum(), abs(steps.sum())) == (5, 5)
    assert (
        vq(X, np.array([X[labels == c].mean(axis=0) for c in range(6)]))[0].tolist()
        == labels.tolist()
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_map_stays_in_order_across_gaps_in_which_units_are_idle(seed):
    rng = np.random.default_rng(seed)
    X = np.sort(rng.choice([0, 10, 40], 90) + rng.normal(0, 0.3, 90))[:, None] * [1, 1]
    result, labels = best("som", X, 12, 1, kind="vectors", params={"width": 12})
    steps = np.diff(result.arrays["grid_column"][labels])
    assert len(set(labels)) < 12
    assert (steps >= 0).all() or (steps <= 0).all()


def test_superparamagnetic_takes_top_for_similarities():
    X, truth = make_blobs(120, centers=8 * np.eye(3), random_state=0)
    given = np.exp(-squareform(pdist(X)))
    found = [
        best("superparamagnetic", given, 0, 1, kind="similarities", params={"top": top})
        for top in (2, 20)
    ]
    assert found[0][0].tables != found[1][0].tables
    assert adjusted_rand_score(truth, found[1][1]) == 1
    with pytest.raises(InputError, match="measure says how"):
        pose("superparamagnetic", given, 0, kind="similarities", params={"measure": "l1"})


def test_superparamagnetic_does_not_settle_for_a_speck_beside_the_whole():
    X, truth = make_blobs(
        [200, 200, 200, 7], centers=[[0, 0], [5, 0], [2.5, 4.3], [40, 40]], random_state=0
    )
    assert adjusted_rand_score(truth, best("superparamagnetic", X, 0, 2, kind="vectors")[1]) > 0.8


@pytest.mark.parametrize("seed", range(5))
def test_superparamagnetic_separates_the_rings_that_k_means_cannot(seed):
    X, truth = rings(seed=seed)
    assert adjusted_rand_score(truth, best("superparamagnetic", X, 0, 1, kind="vectors")[1]) == 1
    assert adjusted_rand_score(truth, best("kmeans", X, 2, kind="vectors")[1]) < 0.05


def test_spin_correlations_are_those_of_enumerating_every_state(monkeypatch):
    monkeypatch.setattr(superparamagnetic, "SPINS", 3)
    ends, coupling = np.array([[0, 1], [1, 2], [0, 2], [2, 3]]), np.array([1.0, 0.4, 0.2, 2.0])
    states = np.array(list(product(range(3), repeat=4)))
    equal = states[:, ends[:, 0]] == states[:, ends[:, 1]]
    found, _ = superparamagnetic.correlations(
        ends, coupling, np.zeros(4, np.int64), 0.8, 100_000, 1
    )
    np.testing.assert_allclose(found, softmax(equal @ coupling / 0.8) @ equal, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_core_and_its_periphery(seed):
    ties, truth = network([[0.9, 0.3], [0.3, 0.02]], [20, 80], seed)
    assert adjusted_rand_score(truth, best("blockmodel", ties, 2, 1, kind="similarities")[1]) == 1


@given(seeds, st.booleans())
def test_structural_equivalence_is_its_definition(seed, symmetric):
    rng = np.random.default_rng(seed)
    R = rng.normal(size=(9, 9)) * (rng.random((9, 9)) < 0.5) * (1 - np.eye(9))
    R = R + symmetric * R.T
    expected = [
        (R[i, j] - R[j, i]) ** 2
        + sum(np.delete((R[i] - R[j]) ** 2 + (R[:, i] - R[:, j]) ** 2, [i, j]))
        for i, j in combinations(range(9), 2)
    ]
    found = np.vstack(list(equivalence(csr_array(R))))[np.triu_indices(9, 1)]
    np.testing.assert_allclose(found**2, expected, atol=1e-9)


def test_the_reduction_is_scikit_learns_pca_and_new_rows_land_where_old_ones_did():
    X = np.random.default_rng(0).normal(50, np.arange(1, 9), (80, 8))
    problem = pose("kmeans", X, 2, kind="vectors", reduce=3)
    np.testing.assert_allclose(
        problem.matrices[REDUCED].whole().toarray(),
        PCA(3).fit_transform(X)[stored_order(80)],
        atol=1e-8,
    )
    for matrices in problem.matrices, pose("kmeans", topics()[0], 2, reduce=5).matrices:
        scores = matrices[REDUCED]
        np.testing.assert_allclose(
            projected(matrices["X"], scores, matrices["X"]), scores.whole().toarray(), atol=1e-8
        )


@pytest.mark.parametrize("reduce", [None, 3])
def test_unweighted_counts_are_the_same_points_as_vectors(reduce):
    X = np.random.default_rng(0).poisson(3, (60, 6)) + 1
    counts = pose("linkage", X, 2, params={"weighting": "counts"}, reduce=reduce)
    vectors = pose("linkage", X, 2, kind="vectors", reduce=reduce)
    expected = next(Distances(vectors).chunks())
    for found in Distances(counts), Distances(counts, counts.matrix):
        np.testing.assert_allclose(next(found.chunks()), expected, atol=1e-6)


def test_counts_cannot_be_reduced_to_one_dimension():
    with pytest.raises(InputError, match="2 or more"):
        pose("kmeans", topics()[0], 2, reduce=1)


@pytest.mark.parametrize("largest", [2, 9])
def test_columns_are_standardised_before_they_are_reduced(largest):
    X = np.random.default_rng(0).normal(50, 10.0 ** np.array([-2, -1, 0, 1, largest]), (80, 5))
    problem = pose("kmeans", X, 2, kind="vectors", params={"standardise": True}, reduce=2)
    expected = PCA(2).fit_transform(X / X.std(axis=0))[stored_order(80)]
    for space in Space(problem), Space(problem, problem.matrix):
        np.testing.assert_allclose(space.points, expected, atol=1e-6)


def test_a_lone_sparse_seed_does_not_keep_its_cluster_to_itself():
    X, truth = topics(features=2000, tokens=30, boost=40)
    seeded = ["a"] + [""] * 198 + ["b"]
    assert adjusted_rand_score(truth, best("kmeans", X, 4, 10, seeds=seeded)[1]) > 0.9


def test_the_duda_hart_test_counts_the_clusters_that_hide_two():
    X, truth = make_blobs(400, centers=10 * np.eye(4), random_state=0)
    problem, truth = pose("kmeans", X, 4, kind="vectors"), truth[stored_order(400)]
    assert [
        duda_hart(problem, labels)["duda_hart"] for labels in (truth // 2, truth.clip(1), truth)
    ] == [2, 1, 0]


@pytest.mark.parametrize("name", ["kmeans", "kmedians"])
def test_the_duda_hart_test_splits_under_5_percent_of_the_clusters_of_noise(name):
    rng = np.random.default_rng(0)
    noises = [
        (sparse_topics(600, 3000, k=1)[0], "counts"),
        (topics(600, 60, boost=0)[0], "counts"),
        (rng.normal(size=(600, 300)), "vectors"),
        (rng.normal(0, [1, 9], (600, 2)), "vectors"),
        (rng.random((600, 2)), "vectors"),
    ]
    problems = [pose(name, X, 5, kind=kind) for X, kind in noises]
    splits = [duda_hart(p, find_method(name).fit(p).labels)["duda_hart"] for p in problems]
    assert sum(splits) < 0.05 * 5 * len(noises)


@pytest.mark.parametrize("name", ["kmeans", "kmedians"])
def test_the_duda_hart_test_splits_two_themes_but_not_one_common_word(name):
    X, truth = topics(400, 3000, boost=12)
    problem, truth = pose(name, X, 4), truth[stored_order(400)]
    assert [duda_hart(problem, labels)["duda_hart"] for labels in (truth // 2, truth)] == [2, 0]
    short = np.random.default_rng(0).multinomial(4, [0.15, *[0.85 / 39] * 39], 1500)
    assert duda_hart(pose(name, short, 1), np.zeros(1500, np.int32)) == {"duda_hart": 0}


def test_k_means_has_one_thread_whatever_the_process_allows(monkeypatch):
    seen, fit = [], KMeans.fit

    def spy(self, points):
        seen.extend(p["num_threads"] for p in threadpool_info() if p["user_api"] == "openmp")
        return fit(self, points)

    monkeypatch.setattr(KMeans, "fit", spy)
    with threadpool_limits(2, "openmp"):
        cloud("kmeans", 0)
    assert set(seen) == {1}

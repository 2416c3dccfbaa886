import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise, topics
from reference import soft as reference
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.kernels.soft_step import Probe
from narrows.matrix.blocked import in_memory
from narrows.matrix.joint import joint_of
from narrows.methods.registry import METHODS
from narrows.methods.shared.soft_clusters import SoftClusters, bottleneck_rule, mixture_rule
from narrows.model.problem import Problem

TWO_ROWS = np.array([[0.9, 0.1], [0.1, 0.9]])  # It splits at beta = 1/(1 - 0.2)^2.
KS = st.sampled_from([1, 2, 8, 9, 20, 32, 45])


def started(X, k, seed, rule):
    matrix = in_memory(csr_array(X), "counts")
    q = np.random.default_rng(seed).dirichlet(np.ones(k), len(X)).astype(np.float32)
    return SoftClusters.of(matrix, rule(matrix), q), q.astype(float)


def fit(name, X, k, **params):
    method = METHODS[name]
    matrices = {"X": in_memory(csr_array(X, dtype=float), "counts")}
    return method.fit(Problem(matrices, method.params(**params), k, 0))


@given(KS, st.integers(0, 99), st.floats(0.5, 30), st.booleans(), st.booleans())
def test_a_step_is_the_dense_update_and_never_raises_the_cost(k, seed, beta, shares, uniform):
    X = noise(25, 12, seed)
    joint = X / X.sum(axis=1, keepdims=True) / len(X) if uniform else X / X.sum()
    clusters, q = started(X, k, seed, lambda m: bottleneck_rule(joint_of(m, uniform), shares))
    costs = []
    for _ in range(3):
        clusters.step(beta)
        q = reference.bottleneck_step(joint, q, beta, shares)
        np.testing.assert_allclose(clusters.memberships[:, :k], q, atol=1e-5)
        assert clusters.relevance() == pytest.approx(reference.relevance(joint, q), abs=1e-6)
        assert clusters.complexity() == pytest.approx(reference.complexity(joint, q), abs=1e-6)
        price = clusters.complexity() if shares else -clusters.conditional_entropy / np.log(2)
        costs.append(price - beta * clusters.relevance())
    assert (np.diff(costs) <= 1e-9).all()


@given(KS, st.integers(0, 99), st.floats(0.5, 30))
def test_a_rough_step_is_the_exact_one_to_single_precision(k, seed, beta):
    X = noise(25, 12, seed)
    exact, _ = started(X, k, seed, lambda m: bottleneck_rule(joint_of(m, True), True))
    rough = exact.copy()
    exact.step(beta)
    rough.step(beta, blur=1e-12)
    np.testing.assert_allclose(rough.memberships, exact.memberships, atol=1e-4)
    np.testing.assert_allclose(rough.table, exact.table, atol=1e-5)


@given(KS, st.integers(0, 99), st.sampled_from([0.0, 0.05]))
def test_the_response_to_modes_is_the_dense_sum(k, seed, floor):
    X, rng = noise(25, 12, seed), np.random.default_rng(seed)
    clusters, q = started(X, k, seed, lambda m: bottleneck_rule(joint_of(m, True), True))
    chosen = rng.permutation(k)[:3]
    modes, joint = rng.normal(size=(len(chosen), 12)), X * clusters.rule.scale[:, None]
    e = np.clip(X / X.sum(axis=1, keepdims=True) @ modes.T, -0.5, 0.5)
    q = (q * (q > floor))[:, chosen]
    table, energy = clusters.members.spread(Probe(chosen, modes, 0.5, floor))
    np.testing.assert_allclose(table, (q * e).T @ joint, atol=1e-12)
    np.testing.assert_allclose(energy, joint.sum(axis=1) @ (q * e * e), atol=1e-12)


def test_many_clusters_of_short_rows_all_stay_filled():
    assert len(set(fit("ib", topics(600, 3000, 6, tokens=8)[0], 60).labels)) == 60


@given(KS, st.integers(0, 99))
def test_a_mixture_step_is_dense_em(k, seed):
    X = noise(25, 12, seed)
    clusters, q = started(X, k, seed, lambda matrix: mixture_rule(matrix, 0.1))
    clusters.step(1.0)
    expected = softmax(reference.mixture_scores(X, q, 0.1), axis=1)
    np.testing.assert_allclose(clusters.memberships[:, :k], expected, atol=1e-6)


@pytest.mark.parametrize("schedule", ["fine", "coarse"])
def test_it_splits_at_the_critical_beta(schedule):
    def model(**options):
        return narrows.InformationBottleneck(2, 0, n_init=1, schedule=schedule, **options)

    assert model().fit(TWO_ROWS).splits_["critical_beta"][0] == pytest.approx(1.5625)
    assert model(beta=1.03 * 1.5625).fit(TWO_ROWS).ity_ > 0.01
    with pytest.warns(ConvergenceWarning):
        assert model(beta=0.97 * 1.5625).fit(TWO_ROWS).ity_ == pytest.approx(0, abs=1e-12)


@given(st.integers(0, 20))
@pytest.mark.slow
def test_the_first_critical_beta_is_that_of_the_singular_value(seed):
    X = noise(7, 5, seed, density=1)
    found = fit("ib", X, 2, uniform_prior=False).tables["splits"][0]["critical_beta"]
    assert found == pytest.approx(reference.critical_beta(X / X.sum()), rel=1e-4)


@pytest.mark.parametrize("name", ["ib", "id"])
def test_a_fixed_beta_ends_at_a_fixed_point_with_its_own_objective(name):
    X = topics(40, 12, boost=3)[0].toarray()
    joint, result = X / X.sum(), fit(name, X, 4, beta=12, uniform_prior=False)
    q = result.partitions["rows"].memberships.astype(float)
    np.testing.assert_allclose(reference.bottleneck_step(joint, q, 12, name == "ib"), q, atol=1e-4)
    price = (
        reference.complexity(joint, q) if name == "ib" else -reference.conditional_entropy(joint, q)
    )
    assert result.objective == pytest.approx(reference.relevance(joint, q) - price / 12, abs=1e-6)


def test_em_reports_the_likelihood_of_its_memberships():
    X = topics(60, 20, tokens=6)[0].toarray()
    result = fit("em", X, 4, max_iter=1000)
    q = result.partitions["rows"].memberships.astype(float)
    assert result.objective == pytest.approx(reference.mixture_bits_per_count(X, q, 0.01), abs=1e-5)


def test_a_finite_beta_lets_dib_choose_the_number_of_clusters():
    X, truth = topics()
    assert adjusted_rand_score(truth, fit("dib", X, 9, beta=4).labels) == 1
    assert not fit("dib", X, 9, beta=1).labels.any()


def test_the_curve_rises_and_the_splits_are_a_tree_over_the_clusters():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(4), [70, 50, 40, 20])
    block = np.arange(40) // 10
    weights = 1.0 + 9 * (block // 2 == truth[:, None] // 2) + 9 * (block == truth[:, None])
    X = rng.multinomial(200, weights / weights.sum(axis=1, keepdims=True))
    model = narrows.InformationBottleneck(4, 0, n_init=1).fit(X)
    assert model.labels_.tolist() == truth.tolist()
    leaves = model.splits_.dropna(subset="cluster")
    assert sorted(map(sorted, leaves.groupby("parent")["cluster"].agg(list))) == [[0, 1], [2, 3]]
    curve = model.curve_
    assert (curve[["beta", "itx", "ity"]].diff().dropna() >= -1e-6).all(axis=None)
    assert (curve["ity"] <= curve["itx"] + 1e-9).all()
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("schedule", ["fine", "coarse"])
@pytest.mark.parametrize("name", ["ib", "id", "dib", "em"])
def test_copies_of_a_row_are_never_parted(name, schedule):
    X = np.tile([[5, 1, 0], [0, 2, 5]], (6, 1))
    assert fit(name, X, 4, schedule=schedule).labels.tolist() == [0, 1] * 6


def test_new_rows_are_placed_by_the_features_that_were_seen():
    X, truth = topics(400, 300, tokens=25)
    X = np.pad(X.toarray(), ((0, 0), (0, 1)))
    model = narrows.InformationBottleneck(4, 0).fit(X[::2])
    assert adjusted_rand_score(truth[1::2], model.predict(X[1::2])) > 0.95
    unseen = np.eye(301)[[300]]
    np.testing.assert_allclose(model.predict_proba(unseen), 0.25, atol=0.02)
    assert model.predict(0 * unseen).tolist() == [-1]


def test_one_heavy_row_does_not_drown_the_other_clusters():
    X = np.kron(np.eye(3), np.ones((4, 4))) * 9 + np.random.default_rng(0).integers(0, 3, (12, 12))
    X[0] *= 1e3
    model = narrows.InformationBottleneck(3, 0, schedule="coarse", uniform_prior=False).fit(X)
    assert adjusted_rand_score(np.arange(12) // 4, model.labels_) == 1
    assert model.predict(X).tolist() == model.labels_.tolist()

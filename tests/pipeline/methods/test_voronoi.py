import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import views
from scipy.sparse import csr_array
from scipy.special import gammaln, softmax
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from narrows import AssociativeClustering, DiscriminativeClustering, InputError
from narrows.kernels.cells import online_pass
from narrows.matrix.blocked import in_memory
from narrows.matrix.classes import one_hot
from narrows.methods.voronoi.dependence import CellParams, score, view_of


def view(X):
    return view_of(in_memory(csr_array(X), "vectors"), CellParams())


def soft(X, centres, sigma):
    z = (X - X.mean(axis=0)) / X.std(axis=0)
    return softmax(-((z[:, None] - centres) ** 2).sum(axis=2) / sigma**2, axis=1)


@given(st.integers(0, 10**6), st.integers(1, 2), st.integers(2, 9), st.floats(0.8, 2))
def test_the_gradient_is_that_of_finite_differences(seed, sides, k, balance):
    rng = np.random.default_rng(seed)
    params = CellParams(balance=balance, prior=0.7, margin_prior=2)
    data = [rng.normal(5, 3, (30, d)) * (rng.random((30, d)) < 0.8) for d in (3, 2)][:sides]
    centres = [rng.normal(size=(n, d)) for n, d in ((k, 3), (3, 2))][:sides]
    sigmas = [1.3, 0.9][:sides]
    used = rng.random(30) < 0.8
    classes = one_hot(np.where(used, rng.integers(3, size=30), -1), 3)

    def dense():
        softs = list(map(soft, data, centres, sigmas))
        table = softs[0].T @ (classes.toarray() if sides == 1 else softs[1] * used[:, None])
        return gammaln(table + 0.7).sum() - balance * sum(
            gammaln(table.sum(axis) + 2).sum() for axis in (0, 1)
        )

    def ours():
        return score(
            list(map(view, data)), centres, sigmas, classes if sides == 1 else used * 1.0, params
        )

    value, gradients = ours()
    constant = value - dense()
    for side, gradient in zip(centres, gradients, strict=True):
        for place in np.ndindex(side.shape):
            side[place] += 1e-5
            above = dense()
            side[place] -= 2e-5
            assert gradient[place] == pytest.approx((above - dense()) / 2e-5, abs=1e-5)
            side[place] += 1e-5
    centres[0] += 0.3
    assert ours()[0] - dense() == pytest.approx(constant, abs=1e-8)


def test_the_online_rule_follows_the_gradient_of_information_on_average():
    rng, sigma, rate, draws = np.random.default_rng(0), 1.5, 1e-7, 4000
    X = rng.normal(size=(12, 2))
    classes = (np.arange(12) % 2).astype(np.int32)
    centres = rng.normal(size=(3, 2))

    def table(centres):
        return soft(X, centres, sigma).T @ np.eye(2)[classes]

    def information(centres):
        n = table(centres)
        return (n * np.log(n / n.sum(axis=1, keepdims=True))).sum()

    steps = 1e-5 * np.eye(6).reshape(6, 3, 2)
    gradient = (
        np.reshape([information(centres + s) - information(centres - s) for s in steps], (3, 2))
        / 2e-5
    )
    moved = centres.copy()
    frame = view(X).frame
    odds = table(centres) / table(centres).sum(axis=1, keepdims=True)
    rows = [in_memory(csr_array(X[[i]]), "vectors").block(0) for i in range(12)]
    for draw in range(12 * draws):
        i = draw % 12
        online_pass(
            rows[i],
            frame,
            classes[i : i + 1],
            moved,
            odds.copy(),
            sigma,
            rate,
            977 * draw,
            np.zeros(2),
            np.zeros(8),
        )
    np.testing.assert_allclose((moved - centres) / (rate * draws), sigma**2 * gradient, atol=0.06)
    assert sigma**2 * np.abs(gradient).max() > 5 * 0.06


@pytest.mark.parametrize("objective", ["bayes", "information"])
def test_discriminative_cells_find_what_k_means_misses(objective):
    (X, _, truth), (new, _, new_truth) = views(), views(seed=1)
    cells = DiscriminativeClustering(4, 0, n_init=3, objective=objective).fit(X, truth)
    assert adjusted_rand_score(new_truth, cells.predict(new)) > 0.97
    assert min(cells.score(new, new_truth), cells.validation_information_) > 1.8
    assert adjusted_rand_score(truth, KMeans(4, random_state=0).fit_predict(X)) < 0.1


def test_associative_cells_and_their_threads():
    (X, Y, _), (new, other, truth) = views(), views(seed=1)
    one, two = (AssociativeClustering(4, 0, jobs, 3).fit(X, Y) for jobs in (1, 2))
    assert (one.labels_y_ == two.labels_y_).all()
    assert min(adjusted_rand_score(truth, cells) for cells in one.predict(new, other)) > 0.97
    assert AssociativeClustering(4, 0, n_init=1, n_clusters_y=2).fit(X, Y).labels_y_.max() == 1


def test_units_constant_columns_and_missing_labels_change_nothing():
    X, _, truth = views()
    names = np.array([None if i % 5 == 0 else f"class {c}" for i, c in enumerate(truth)])
    odd = np.column_stack([X * [1e-4, 1e3, 1, 1, 1] + 1e3, np.full(len(X), 0.1)])
    assert (
        adjusted_rand_score(truth, DiscriminativeClustering(4, 0, n_init=3).fit_predict(odd, names))
        > 0.97
    )


def test_no_information_is_claimed_for_noise():
    rng = np.random.default_rng(0)
    cells = AssociativeClustering(4, 0, n_init=2).fit(*rng.normal(size=(2, 400, 6)))
    assert cells.information_ > 0.1 > cells.validation_information_


def test_mistakes():
    X, Y, truth = views(40)
    holed = np.where(np.arange(40)[:, None] == 3, np.nan, Y)
    for estimator, data, phrase in [
        (DiscriminativeClustering(2), (X, truth * 0), "1 class"),
        (DiscriminativeClustering(2), (X * 0 + 1, truth), "is constant"),
        (AssociativeClustering(2), (X, Y[1:]), "40 rows and Y 39"),
        (AssociativeClustering(2), (X, holed), "Y holds NaN at row 3"),
    ]:
        with pytest.raises(InputError, match=phrase):
            estimator.fit(*data)


def test_a_measurement_is_no_label():
    X = views(100)[0]
    with pytest.raises(ValueError, match="100 classes for 100 rows"):
        DiscriminativeClustering(3).fit(X, X[:, 0])

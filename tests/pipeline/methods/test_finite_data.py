"""The Bayes factor, and the methods that came with it, against recomputation."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import blocks, noise, sparse_topics, topics
from problems import pose
from reference import bayes as reference
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from scipy.sparse import csr_array
from scipy.special import gammaln, softmax
from sklearn.metrics import adjusted_rand_score

from narrows import InputError
from narrows.kernels.elementary import log_gammas
from narrows.kernels.sib_scores import SCREEN_ERROR, THETA
from narrows.matrix.blocked import in_memory, stored_order
from narrows.matrix.joint import joint_of
from narrows.methods.registry import find_method
from narrows.methods.sequential import agglomeration, aspect
from narrows.methods.sequential.two_sided import soft_round
from narrows.methods.shared.bayes_factor import PriorParams, bayes_objective, log_bayes_factor
from narrows.methods.shared.hard_clusters import CERTAIN, EVERY, HardClusters, merge_costs
from narrows.model.dendrogram import Dendrogram
from narrows.model.problem import Problem
from narrows.model.result import to_input_order
from narrows.selection.choice_of_k import by_evidence

seeds, priors = st.integers(0, 10**6), st.sampled_from([0.01, 0.3, 1.0, 7.0])


def counts_of(seed, rows=20, features=12):
    return np.ceil(noise(rows, features, seed) * 3)


def fit(name, X, k, seed=0, **params):
    method, matrices = find_method(name), {"X": in_memory(csr_array(X, dtype=float), "counts")}
    problem = Problem(matrices, method.params(**params), k, seed)
    method.inputs.check(problem)
    return method.fit(problem)


def test_log_gamma():
    x = np.concatenate([np.geomspace(1e-3, 1e16, 4000), np.arange(1, 100)])
    np.testing.assert_allclose(log_gammas(x), gammaln(x), rtol=1e-14, atol=1e-13)


def test_known_bayes_factors():
    table = np.array([[3.0, 0], [1, 2]])
    factors = [np.exp(log_bayes_factor(table, 1, b, b)) for b in (2, 1)]
    assert factors == pytest.approx([7 / 4, 35 / 12])


@given(seeds, priors, priors, st.integers(2, 11))
def test_a_pass_makes_the_moves_of_recomputing_the_factor(seed, a, b, k):
    counts, start = counts_of(seed, 24), (np.arange(24) % k).astype(np.int32)
    counts += np.random.default_rng(seed).integers(0, 400, counts.shape) * (counts > 0) * (seed % 2)
    posed = bayes_objective(
        in_memory(csr_array(counts), "counts"), PriorParams(prior=a, margin_prior=b)
    )
    score = partial(reference.log_bayes_factor, a=a, b=b)
    expected = score(reference.table_of(counts, reference.one_pass(counts, start, score)))
    for shortlist in EVERY, CERTAIN:
        clusters = HardClusters(posed[0], start, k, posed[1])
        clusters.descend(shortlist, 1, 0)
        assert score(reference.table_of(counts, clusters.labels)) == pytest.approx(expected)


@pytest.mark.parametrize("a", [0.001, 0.1, 0.5, 1, 30])
def test_the_screens_error_bound_holds_for_the_factor(a):
    t = a + np.append(0, np.geomspace(1, 1e6, 300))[:, None]
    x = np.unique(np.geomspace(1, 1e6, 300).round())
    error = (gammaln(t + x) - gammaln(t)) / x - np.log(t + THETA * (x - 1))
    assert np.ptp(error, axis=0).max() + 0.0597 < SCREEN_ERROR - min(0, np.log(a) / 2)
    assert np.ptp(error) + 0.0597 < SCREEN_ERROR - min(0, np.log(a) / 2)


@given(seeds, priors, priors)
def test_the_cost_of_a_new_row_is_the_change_in_the_factor(seed, a, b):
    counts, labels = counts_of(seed), (np.arange(20) % 3).astype(np.int32)
    joint, criterion = bayes_objective(
        in_memory(csr_array(counts), "counts"), PriorParams(prior=a, margin_prior=b)
    )
    new, table = counts_of(seed + 1, 1), reference.table_of(counts, labels)
    (costs,) = merge_costs(
        in_memory(csr_array(new), "counts"), joint.table(labels, 3), joint.prior, criterion
    )
    after = [reference.log_bayes_factor(table + np.eye(3)[:, [c]] * new, a, b) for c in range(3)]
    assert np.ptp(costs * counts.sum() * np.log(2) + after) < 1e-8


@given(seeds, st.sampled_from(["information", "bayes"]), st.sampled_from([1, 3, 16]))
def test_every_merge_is_the_best_one(seed, objective, partners):
    counts = np.ceil(noise(12, 8, seed, density=0.6) * 1000)
    score = reference.information if objective == "information" else reference.log_bayes_factor
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agglomeration, "PARTNERS", partners)
        tree = Dendrogram(**fit("aib", counts, 1, objective=objective, uniform_prior=False).arrays)
    whole = reference.information(counts)
    for number, expected in enumerate(reference.agglomerate(counts, score), 1):
        assert adjusted_rand_score(expected, tree.cut(12 - number)) == 1
        left = reference.information(reference.table_of(counts, expected))
        assert tree.heights[number] == pytest.approx(whole - left, abs=1e-10)


@pytest.mark.parametrize("limits", [{}, {"max_rows": 50, "leaves": 12}])
def test_the_linkage_covers_every_row_and_its_costs_add_up(limits):
    X = topics(boost=2)[0].toarray()
    X[[0, 77]] = 0
    result = fit("aib", X, 5, **limits)
    linkage = Dendrogram(**result.arrays).linkage()
    assert (is_valid_linkage(linkage), is_monotonic(linkage), linkage[-1, 3]) == (True, True, 200)
    assert linkage[-1, 2] == pytest.approx(reference.information(X), abs=1e-10)
    assert (
        adjusted_rand_score(
            fcluster(linkage, 5, "maxclust")[X.any(axis=1)], result.labels[result.labels >= 0]
        )
        == 1
    )
    assert ("started from 12 sib clusters" in result.metrics.get("note", "")) == bool(limits)


@pytest.mark.parametrize("start", ["auto", "rows"])
def test_every_height_of_a_sparse_wide_tree_is_the_information_lost(start):
    X = sparse_topics(60, 3000)[0].toarray()
    problem = pose("aib", X, 1, params={"start": start, "uniform_prior": False})
    result, X = find_method("aib").fit(problem), problem.matrix.whole().toarray()
    tree, whole = Dendrogram(**result.arrays), reference.information(X)
    for k in 1, 4, 16, 17, 40, 60:
        left = reference.information(reference.table_of(X, tree.cut(k)))
        assert tree.heights[60 - k] == pytest.approx(whole - left, abs=1e-9)
    assert ("within 16 sib clusters" in result.metrics.get("note", "")) == (start == "auto")


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_finds_the_planted_counts_and_nothing_in_noise(seed):
    def chosen(X):
        return by_evidence({k: fit("bayes-sib", X, k).metrics["evidence"] for k in range(2, 8)}).k

    assert chosen(topics(seed=seed)[0]) == 4
    assert chosen(np.random.default_rng(seed).poisson(0.7, (200, 60))) is None
    X = blocks(k=3, seed=seed)[0]
    pairs = [(k, others) for k in (2, 3, 4) for others in (4, 6, 8)]
    assert max(
        pairs, key=lambda p: fit("two-way", X, p[0], k_columns=p[1]).metrics["evidence"]
    ) == (3, 6)


@pytest.mark.parametrize("name", ["bayes-sib", "aib", "two-way"])
def test_fractions_are_refused(name):
    with pytest.raises(InputError, match="holds fractions"):
        fit(name, topics()[0] / 3, 2, **({} if name == "bayes-sib" else {"objective": "bayes"}))


@pytest.mark.parametrize("params", [{}, {"objective": "bayes"}, {"beta": 300}])
def test_two_way_recovers_both_sides(params):
    X, rows, columns = blocks()
    result = fit("two-way", X, 4, k_columns=6, **params)
    assert adjusted_rand_score(rows, result.labels) == 1
    assert adjusted_rand_score(columns, result.partitions["columns"].labels) == 1


@given(seeds, st.sampled_from(["information", "bayes"]))
def test_no_move_on_either_side_improves_a_two_way_result(seed, objective):
    counts = counts_of(seed, 16, 10) + 1
    result = fit("two-way", counts, 3, seed, k_columns=4, objective=objective, uniform_prior=False)
    rows, columns = result.labels, result.partitions["columns"].labels
    score = reference.information if objective == "information" else reference.log_bayes_factor
    assert (reference.one_pass(reference.table_of(counts.T, columns).T, rows, score) == rows).all()
    by_rows = reference.table_of(counts, rows).T
    assert (reference.one_pass(by_rows, columns, score) == columns).all()
    scale = 1 if objective == "information" else counts.sum() * np.log(2)
    assert result.objective == pytest.approx(score(reference.table_of(by_rows, columns)) / scale)


@given(seeds)
def test_a_soft_round_is_the_dense_update_of_each_side(seed):
    counts, rng, beta = counts_of(seed) + 1, np.random.default_rng(seed), 9.0
    rows, columns = (rng.dirichlet(np.ones(k), n).astype(np.float32) for k, n in ((3, 20), (4, 12)))

    def update(table, q):
        profiles = q.T @ table
        logs = np.log(profiles / profiles.sum(axis=1, keepdims=True))
        return softmax(
            np.log(profiles.sum(axis=1))
            + beta * (table / table.sum(axis=1, keepdims=True)) @ logs.T,
            axis=1,
        )

    first, second, _ = soft_round(
        joint_of(in_memory(csr_array(counts), "counts"), False), rows, columns, beta
    )
    expected = update(counts @ columns, rows)
    np.testing.assert_allclose(first.memberships[:, :3], expected, atol=1e-5)
    found = to_input_order(second.memberships[:, :4], stored_order(12))
    np.testing.assert_allclose(found, update(counts.T @ expected, columns), atol=1e-5)


@pytest.mark.parametrize("count", [2, 3])
def test_parallel_ib_recovers_independent_factors_from_the_strongest_down(count):
    rng = np.random.default_rng(0)
    factors = rng.integers(3, size=(count, 900))
    X = np.hstack(
        [
            rng.poisson(0.2 + (4 - j) * (np.arange(30) % 3 == f[:, None]))
            for j, f in enumerate(factors)
        ]
    )
    result = fit("parallel-ib", X, 3, partitions=count, uniform_prior=False)
    found = [partition.labels for partition in result.partitions.values()]
    assert list(map(adjusted_rand_score, factors, found)) == [1] * count
    cells = np.ravel_multi_index(found, (3,) * count)
    assert result.objective == pytest.approx(reference.information(reference.table_of(X, cells)))


@given(seeds)
def test_no_move_in_one_partition_improves_parallel_ib(seed):
    counts = counts_of(seed, 18)
    result = fit("parallel-ib", counts, 2, seed, uniform_prior=False)
    cells = 2 * result.labels + result.partitions["cluster2"].labels
    for i in np.flatnonzero(np.bincount(cells)[cells] > 1):
        for flip in 1, 2:
            trial = reference.moved(cells, i, cells[i] ^ flip)
            assert (
                reference.information(reference.table_of(counts, trial)) <= result.objective + 1e-9
            )


@given(seeds, st.integers(1, 10))
def test_the_aspect_step_is_the_dense_one_and_never_loses(seed, k):
    counts, rng = counts_of(seed) + (np.arange(20) == 0)[:, None], np.random.default_rng(seed)
    A, B = rng.dirichlet(np.ones(k), 20).astype(np.float32), rng.dirichlet(np.ones(12), k)
    wider, matrix = ((0, 0), (0, -k % 8)), in_memory(csr_array(counts), "counts")
    mixes = np.pad(A, wider)
    profiles, before = aspect.em_step(matrix, mixes, np.pad(B.T.copy(), wider))
    assert before == pytest.approx((counts * np.log(A @ B)).sum())
    for found, expected in zip(
        (mixes[:, :k], profiles[:, :k].T), reference.aspect_step(counts, A, B), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    assert aspect.em_step(matrix, mixes, profiles)[1] >= before - 1e-3

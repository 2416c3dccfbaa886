from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise, topics
from reference import pairwise as reference
from scipy.sparse import csr_array, triu
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import narrows
from narrows.kernels.pair_pass import GIBBS, GREEDY, METROPOLIS, MoveRule
from narrows.matrix.blocked import in_memory
from narrows.matrix.square import as_similarities
from narrows.matrix.validation import check_matrix
from narrows.methods.pairwise.annealing import PairClusters, critical_temperature
from narrows.methods.pairwise.pairs import graph_pairs, vector_pairs
from narrows.methods.pairwise.pairwise import FORMS
from narrows.methods.pairwise.spectral import embed

SEARCHES = ["gibbs", "metropolis", "mean-field"]


def posed(rows, source, seed):
    """Pairs, with the dense similarities and the mask of those observed."""
    X = noise(rows, 6, seed, density=0.9)
    S, seen = X @ X.T * (1 - np.eye(rows)), np.ones((rows, rows), bool)
    if source == "vectors":
        return vector_pairs(in_memory(csr_array(X), "vectors")), S, seen
    kept = np.triu(np.random.default_rng(seed).random(S.shape) < 0.6) | np.eye(
        rows, k=1, dtype=bool
    )
    S *= kept | kept.T
    graph = in_memory(csr_array(S), "similarities")
    return graph_pairs(graph, source == "missing", False), S, S > 0 if source == "missing" else seen


def cluster(X, k=4, **options):
    return narrows.PairwiseClustering(k, random_state=0, **options).fit(X)


@given(
    st.sampled_from(["vectors", "zero", "missing"]),
    st.sampled_from(list(FORMS)),
    st.sampled_from([2, 3, 9]),
    st.integers(0, 99),
)
def test_a_greedy_pass_makes_the_moves_of_recomputing_the_cost(source, cost, k, seed):
    pairs, S, seen = posed(20, source, seed)
    start = np.arange(20, dtype=np.int32) % k
    clusters = PairClusters(pairs, FORMS[cost], k, start)
    assert clusters.objective() == pytest.approx(reference.objective(S, seen, start, cost))
    clusters.move_rows(MoveRule(GREEDY, 1e-9, 0))
    expected = reference.greedy_pass(S, seen, start, k, cost)
    assert clusters.labels.tolist() == expected.tolist()
    assert clusters.objective() == pytest.approx(
        reference.objective(S, seen, clusters.labels, cost)
    )


@pytest.mark.parametrize("rule", [GIBBS, METROPOLIS])
def test_sampling_follows_the_boltzmann_distribution(rule):
    pairs, S, seen = posed(5, "zero", 1)
    states = [s for s in product(range(3), repeat=5) if len(set(s)) == 3]
    objective = np.array(
        [reference.objective(S, seen, np.array(state), "sqrt") for state in states]
    )
    temperature, draws, visits = objective.std(), 20_000, Counter()
    clusters = PairClusters(pairs, FORMS["sqrt"], 3, np.array(states[0], np.int32))
    for number in range(draws):
        clusters.move_rows(MoveRule(rule, temperature, number * 7919))
        visits[tuple(clusters.labels.tolist())] += 1
    odds = np.exp(objective / temperature)
    found = np.array([visits[state] for state in states]) / draws
    assert np.abs(found - odds / odds.sum()).sum() / 2 < 0.06


def test_the_critical_temperature_of_the_compact_cost():
    X = topics(60)[0].toarray().astype(float)
    S, centre = X @ X.T * (1 - np.eye(60)), np.eye(60) - 1 / 60
    expected = 2 * np.linalg.eigvalsh(centre @ S @ centre)[-1] / 60
    pairs = vector_pairs(in_memory(csr_array(X), "vectors"))
    assert critical_temperature(pairs, FORMS["compact"]) == pytest.approx(expected, rel=0.1)


def test_the_embedding_spans_the_leading_eigenvectors():
    S = narrows.similarity(topics(120, boost=4)[0], top=20, symmetrise="union")
    scale = S.sum(axis=1) ** -0.5
    leading = np.linalg.eigh(S.toarray() * np.outer(scale, scale))[1][:, -4:]
    found = embed(in_memory(S, "similarities"), 4, 4, seed=0)
    np.testing.assert_allclose(found @ found.T, leading @ leading.T, atol=1e-4)


@pytest.mark.parametrize("cost", FORMS)
@pytest.mark.parametrize("top", [None, 20])
@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_and_cost_finds_planted_clusters(search, top, cost):
    X, truth = topics()
    assert adjusted_rand_score(truth, cluster(X, search=search, top=top, cost=cost).labels_) == 1


@pytest.mark.parametrize("measure", ["l1", "l2", "kl", "js", "js-prior", "skew", "lin", "dmm"])
def test_every_measure_finds_planted_clusters(measure):
    X, truth = topics()
    assert adjusted_rand_score(truth, cluster(X, measure=measure).labels_) == 1


def test_the_graph_search_escapes_local_patches():
    X, ring = make_circles(600, noise=0.03, factor=0.5, random_state=0)
    model = cluster(X, 2, measure="l2", weighting=None, top=10)
    assert adjusted_rand_score(ring, model.labels_) == 1


@pytest.mark.parametrize("search", SEARCHES)
def test_missing_pairs_do_not_count_as_dissimilar(search):
    rng = np.random.default_rng(0)
    truth, batch = np.arange(120) % 3, np.arange(120) // 40
    measured = np.triu(rng.random((120, 120)) < np.where(batch == batch[:, None], 0.9, 0.2), 1)
    S = measured * (5 + (truth == truth[:, None]) + rng.normal(0, 0.2, measured.shape))
    as_missing = cluster(S, 3, measure="precomputed", absent="missing", search=search)
    assert adjusted_rand_score(truth, as_missing.labels_) == 1
    assert adjusted_rand_score(batch, cluster(S, 3, measure="precomputed").labels_) == 1


def test_similarities_distances_correlations_and_confusions_as_input():
    X, truth = topics(80)
    X = X.toarray()
    confusion = np.random.default_rng(0).poisson(0.2 + 5 * (truth == truth[:, None]))
    given = {
        "precomputed": [X @ X.T, triu(X @ X.T), np.corrcoef(X), narrows.similarity(X, top=10)],
        "precomputed_distance": [
            cdist(X, X),
            np.triu(cdist(X, X)),
            kneighbors_graph(X, 10, mode="distance"),
        ],
        "precomputed_confusion": [confusion],
    }
    for measure, matrices in given.items():
        for S in matrices:
            assert adjusted_rand_score(truth, cluster(S, measure=measure).labels_) == 1


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("similarities", [[9, 2, 0], [4, 9, 0], [1, 0, 9]], [3, 1, 0]),
        ("distances", [[0, 0, 2], [0, 0, 4], [2, 4, 0]], [1, np.exp(-1), np.exp(-2)]),
        ("confusion", [[6, 1, 0], [2, 3, 0], [0, 0, 0]], [(1 / 4 + 2 / 8) / 2, 0, 0]),
    ],
)
def test_a_given_matrix_becomes_symmetric_as_documented(kind, given, expected):
    S = as_similarities(check_matrix(given, "S", kind=kind), kind, 2.0).toarray()
    np.testing.assert_allclose([S[0, 1], S[0, 2], S[1, 2]], expected)
    assert (S == S.T).all()
    assert not S.diagonal().any()


@pytest.mark.parametrize("options", [{}, {"top": 10}, {"measure": "js"}, {"measure": "l2"}])
def test_isolated_rows_are_left_out(options):
    X = np.pad(topics(60)[0].toarray(), ((0, 2), (0, 1)))
    X[60, -1] = 3
    assert np.flatnonzero(cluster(X, **options).labels_ < 0).tolist() == [60, 61]


def test_a_dominant_cluster_comes_with_advice():
    S = np.full((100, 100), 0.01)
    for first in range(0, 8, 2):
        S[first, first + 1] = S[first + 1, first] = 1
    with pytest.warns(ConvergenceWarning, match="one cluster at k=5. Try cost=sqrt"):
        cluster(S, 5, measure="precomputed", cost="compact")


@pytest.mark.parametrize(
    ("S", "options", "phrase"),
    [
        (np.ones((3, 4)), {}, "3 rows and 4 columns"),
        ([[1, np.inf], [1, 1]], {}, "inf at row 0"),
        (-np.ones((3, 3)), {"cost": "sqrt"}, "compact"),
        (-np.ones((3, 3)), {"measure": "precomputed_distance"}, "not distances"),
        (np.eye(3), {"measure": "cosine"}, "Only 0 rows"),
        (np.ones((3, 3)), {"top": 2}, "holds them already"),
        (np.ones((3, 3)), {"measure": "js", "absent": "missing"}, "some pairs were not measured"),
        (np.ones((3, 3)), {"measure": "cosine", "search": "spectral"}, "needs a graph"),
    ],
)
def test_mistakes_are_named(S, options, phrase):
    with pytest.raises(narrows.InputError, match=phrase):
        cluster(S, 2, **{"measure": "precomputed"} | options)

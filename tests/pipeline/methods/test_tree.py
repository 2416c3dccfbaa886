from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import NOISE, mixture, nested, noise, topics
from problems import best, pose
from reference import sib as reference
from scipy.sparse import csr_array, vstack
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.matrix import blocked, subset
from narrows.matrix.blocked import in_memory, stored_order
from narrows.methods.sequential.tree import growth
from narrows.methods.sequential.tree.method import METHOD
from narrows.methods.sequential.tree.pruning import corpus_of
from narrows.model.dendrogram import Dendrogram
from narrows.model.problem import Problem
from narrows.model.result import Partition, to_input_order
from narrows.selection.consensus import consensus
from narrows.taxonomy.sweep.tree_nodes import best_matches, nodes_of


def grown(X, k, **params):
    return best("tree", X, k, restarts=1, params=params)


@pytest.mark.parametrize("k", [7, 70, 150])
def test_every_cut_nests_in_the_next_and_has_its_true_objective(k):
    X = noise(300, 40, k)
    result, p = grown(csr_array(X), k)[0], reference.joint(X[stored_order(300)])
    cuts = [METHOD.outputs.cut(result, at) for at in range(1, k + 1)]
    assert cuts[-1].labels.tolist() == result.labels.tolist()
    for at, (coarse, fine) in enumerate(pairwise(cuts), 2):
        assert len({*zip(coarse.labels, fine.labels, strict=True)}) == fine.labels.max() + 1 == at
        assert fine.labels.tolist() == Partition(fine.labels).canonical().labels.tolist()
    for at in 1, 2, k // 2, k:
        expected = reference.objective(p, cuts[at - 1].labels, at, result.metrics["inv_beta"])
        assert cuts[at - 1].objective == pytest.approx(expected, abs=1e-9)


def test_many_planted_themes_are_found_with_the_themes_above_them():
    X, truth, _ = nested(coarse=10, fine=10, each=60)
    for k in 100, 0:
        result, labels = grown(X, k)
        assert result.metrics["leaves"] == pytest.approx(100, abs=10)
        assert adjusted_rand_score(truth, labels) > 0.8
        top = to_input_order(METHOD.outputs.cut(result, 10).labels, stored_order(len(truth)))
        assert adjusted_rand_score(truth // 10, top) > 0.99


@pytest.mark.slow
def test_it_finds_about_the_number_of_planted_clusters():
    """One restart may split a small cluster by chance, which a consensus mostly mends."""
    scores = []
    for X, truth in map(mixture, range(6)):
        problem = pose("tree", X, 0, params={"align": False})
        restarts = [METHOD.fit(replace(problem, seed=seed)).labels for seed in range(7)]
        scores.append(adjusted_rand_score(truth[stored_order(len(truth))], consensus(restarts, 0)))
    assert np.median(scores) > 0.99
    assert min(scores) > 0.8


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_one_leaf(kind):
    for seed in range(3):
        X = csr_array(NOISE[kind](np.random.default_rng(seed), (600, 120)))
        assert grown(X, 0)[0].metrics["leaves"] == 1


def test_short_rows_of_random_words_are_one_leaf():
    rates = 1 / np.arange(10, 5010)
    X = csr_array(np.random.default_rng(0).multinomial(8, rates / rates.sum(), 2000))
    assert grown(X, 0)[0].metrics["leaves"] == 1


def test_short_rows_keep_their_unequal_themes():
    rng, truth = np.random.default_rng(0), np.repeat(range(6), [1500, 600, 200, 100, 60, 40])
    profiles = 1 + 40 * (np.arange(300) % 6 == np.arange(6)[:, None])
    X = csr_array(rng.multinomial(5, (profiles / profiles.sum(axis=1, keepdims=True))[truth]))
    assert adjusted_rand_score(truth, best("sib", X, 6)[1]) < 0.6
    assert adjusted_rand_score(truth, grown(X, 0)[1]) > 0.95


@pytest.mark.parametrize("k", [6, 80])
def test_a_heavy_weight_on_sizes_does_not_collapse_the_leaves(k):
    sizes = np.bincount(grown(topics(800, tokens=3, boost=1)[0], k, inv_beta=0.9)[1])
    assert len(sizes) == k
    assert sizes.max() < 0.85 * 800


@pytest.mark.parametrize(("k", "min_size"), [(0, 45), (4, 50), (66, 3), (100, 2), (200, 1)])
def test_no_leaf_is_below_the_least_size(k, min_size):
    sizes = np.bincount(grown(topics(k=8)[0], k, min_size=min_size)[1])
    assert sizes.min() >= min_size
    assert len(sizes) == k or (k == 0 and len(sizes) > 1)


def test_leaves_that_cannot_be_filled_are_refused():
    with pytest.raises(narrows.InputError, match="at most 4 leaves of 50 rows"):
        pose("tree", topics()[0], 5, params={"min_size": 50})


@pytest.mark.parametrize("k", [0, 3, 90])
@pytest.mark.parametrize("X", [np.ones((90, 5)), np.ones((90, 1)), np.eye(90)], ids=np.sum)
def test_rows_that_are_all_alike_or_share_nothing(X, k):
    assert len(set(grown(csr_array(X), k)[1])) == max(k, 1)


@pytest.mark.parametrize("k", [0, 120])
@pytest.mark.slow
def test_streamed_nodes_and_small_tasks_give_the_same_tree(monkeypatch, k):
    X = nested(coarse=6, fine=7, each=20)[0]
    whole = grown(X, k)[0]
    monkeypatch.setattr(blocked, "BLOCK_NONZEROS", X.nnz // 7)
    for module in subset, growth:
        monkeypatch.setattr(module, "HELD_NONZEROS", X.nnz // 25)
    streamed = grown(X, k)[0]
    assert streamed.objective == whole.objective
    assert all((streamed.arrays[name] == array).all() for name, array in whole.arrays.items())


@given(st.integers(0, 10**6), st.booleans())
def test_a_subset_is_those_rows_without_their_empty_columns(seed, is_held):
    X = noise(40, 30, seed, density=0.05)
    rows = np.union1d(np.flatnonzero(np.random.default_rng(seed).random(40) < 0.3), [seed % 40])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocked, "BLOCK_ROWS", 6)
        patch.setattr(subset, "HELD_NONZEROS", 10**6 * is_held)
        matrix, columns = subset.subset(in_memory(csr_array(X), "counts"), rows)
    assert columns.tolist() == np.flatnonzero(X[rows].any(axis=0)).tolist()
    assert (matrix.whole().toarray() == X[rows][:, columns]).all()


def test_the_nodes_are_the_clusters_of_the_cuts_and_are_matched_at_any_k():
    problem = pose("tree", topics(boost=1)[0], 12)
    tree, other = (Dendrogram.among(METHOD.fit(replace(problem, seed=s)).arrays) for s in (0, 1))

    def members(tree):
        nodes = nodes_of(tree)
        return [np.isin(tree.leaf, nodes.leaves(n)) for n in range(len(nodes.size))]

    nodes, ours = nodes_of(tree), members(tree)
    assert len(ours) == 22
    for n, rows in enumerate(ours):
        cuts = {k: Partition(tree.cut(k)).canonical().labels for k in range(2, 13)}
        ks = [k for k, labels in cuts.items() if ((labels == labels[rows][0]) == rows).all()]
        assert (nodes.k[n], nodes.last_k[n], nodes.size[n]) == (ks[0], ks[-1], rows.sum())
        assert nodes.cluster[n] == cuts[ks[0]][rows][0]
        assert n < 2 or (nodes.parent[n] < n and ours[nodes.parent[n]][rows].all())
    expected = [max((a & b).sum() / (a | b).sum() for b in members(other)) for a in ours]
    np.testing.assert_allclose(best_matches(tree.leaf, nodes.indicator(), other), expected)


def test_the_estimator_cuts_its_tree():
    X, truth, _ = nested()
    model = narrows.SIB(9, 0, n_init=2, search="tree").fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert adjusted_rand_score(truth // 3, model.cut(3)) == 1
    assert model.cut(9).tolist() == model.labels_.tolist() == model.predict(X).tolist()
    expected = reference.objective(reference.joint(X.toarray()), model.labels_, 9)
    assert model.score_ == pytest.approx(expected)
    with pytest.raises(narrows.InputError, match="from 1 to 9"):
        model.cut(10)
    with pytest.raises(narrows.InputError, match="search='tree'"):
        narrows.SIB(3, n_init=1).fit(X).cut(2)


def test_empty_rows_at_the_end_change_no_split():
    X = csr_array(noise(150, 40, 0) + np.kron(np.eye(5), np.ones((30, 8))))
    padded = vstack([X, csr_array((900, 40))], format="csr")
    matrices = in_memory(X, "counts"), in_memory(padded, "counts")
    assert np.array_equal(*(corpus_of(matrix).overall for matrix in matrices))
    first, second = (
        METHOD.fit(Problem({"X": matrix}, METHOD.params.parse({}), 0, 0)).labels
        for matrix in matrices
    )
    assert [*first, *[-1] * 900] == [*second]


def test_a_draft_has_pure_leaves_of_the_least_size():
    X, truth = topics(400)
    labels = grown(X, 0, scout=True, spare_leaves=True, min_size=4)[1]
    assert labels.max() + 1 == 40
    assert np.bincount(labels).min() >= 4
    assert len({*zip(labels, truth, strict=True)}) == 40

"""Held-out scores, and the k that they recommend."""

import numpy as np
import pytest
from planted import noise, topics
from problems import pose, scores
from reference.prediction import count_gain, vector_gain
from scipy.sparse import csr_array

from narrows.matrix import blocked as matrices
from narrows.matrix.blocked import in_memory
from narrows.methods.registry import METHODS
from narrows.metrics.prediction import predictor
from narrows.selection.choice_of_k import recommend
from narrows.selection.cross_validation import held_out_scores
from narrows.selection.folds import folds, held_out, without_fold


@pytest.mark.parametrize(("kind", "reference"), [("counts", count_gain), ("vectors", vector_gain)])
@pytest.mark.parametrize("k", [2, 11])
def test_evidence_and_gain_equal_their_definitions(kind, reference, k):
    rng = np.random.default_rng(k)
    X = noise(60, 14, seed=k) * (rng.choice([-1, 1], (60, 14)) if kind == "vectors" else 1)
    labels = (np.arange(60) % (k + 1) - 1).astype(np.int32)
    shown, out = rng.random(14) < 0.5, np.flatnonzero(labels < 0)
    beliefs = rng.dirichlet(np.ones(k), len(out))
    clusters, rows = predictor(in_memory(csr_array(X), kind), labels), csr_array(X[out])
    evidence = clusters.evidence(rows, shown)
    [[_, gains]] = clusters.gains(rows, ~shown, [np.array([beliefs[::-1], beliefs])])
    for i, row in enumerate(out):
        expected, gain = reference(X, labels, row, shown, beliefs[i])
        assert evidence[i] - evidence[i, 0] == pytest.approx(expected - expected[0], abs=1e-9)
        assert gains[i] == pytest.approx(gain, abs=1e-9)


@pytest.mark.parametrize("kind", ["counts", "similarities"])
@pytest.mark.parametrize("entries", [1, 90, 10**6])
def test_a_matrix_without_a_fold_is_its_other_rows(kind, entries, monkeypatch):
    monkeypatch.setattr(matrices, "BLOCK_NONZEROS", entries)
    X = noise(31, 31, seed=1)
    for fold in folds(31):
        kept = ~held_out(31, fold)
        expected = csr_array(X[kept][:, kept] if kind == "similarities" else X[kept])
        rest = without_fold(in_memory(csr_array(X), kind), fold)
        assert np.array_equal(rest.whole().toarray(), expected.toarray())
        assert np.array_equal(rest.indptr, expected.indptr)


def test_the_scale_of_the_counts_is_immaterial():
    assert recommend(scores(topics()[0] / 1000, range(2, 7))).k == 4


def test_vectors_and_similarities():
    rng = np.random.default_rng(0)
    plain = rng.normal(size=(300, 20))
    points = plain + 2 * rng.normal(size=(3, 20))[np.arange(300) % 3]
    assert recommend(scores(points, range(2, 7), "pairwise", "vectors")).k == 3
    assert recommend(scores(plain, range(2, 7), "pairwise", "vectors")).k is None
    same = np.arange(300) % 3 == np.arange(300)[:, None] % 3
    for chance, expected in (0.05 + 0.3 * same, 3), (0.15, None):
        graph = np.triu(rng.random((300, 300)) < chance, 1)
        assert (
            recommend(scores(graph + graph.T, range(2, 7), "pairwise", "similarities")).k
            == expected
        )


def test_a_reduction_never_sees_the_held_out_rows():
    X = np.random.default_rng(0).poisson(0.03, (300, 400))
    problem = pose("kmeans", X, 8, reduce=5)
    assert recommend(held_out_scores(METHODS["kmeans"], problem, [2, 4, 8])).k is None


def test_a_column_in_large_units_does_not_hide_the_others():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 12)) + 2 * rng.normal(size=(3, 12))[np.arange(300) % 3]
    points[:, 0] = rng.normal(0, 1000, 300)
    problem = pose("kmeans", points, 5, kind="vectors", params={"standardise": True})
    found = held_out_scores(METHODS["kmeans"], problem, [2, 3, 4, 5])
    assert (recommend(found).k, np.mean(found[3]) > 0.3) == (3, True)


def test_the_score_does_not_depend_on_the_blocks(monkeypatch):
    whole = scores(topics()[0], [4])[4]
    monkeypatch.setattr(matrices, "BLOCK_NONZEROS", 300)
    assert scores(topics()[0], [4])[4] == pytest.approx(whole, abs=1e-12)


def test_what_is_too_small_has_no_score():
    assert [bool(batches) for batches in scores(noise(10, 8, 0), [2, 8, 9]).values()] == [1, 1, 0]
    assert "too few" in recommend(scores(noise(50, 3, 0), [2, 3])).reason


def test_the_reason_says_when_the_sweep_was_too_narrow():
    X = topics(k=6)[0]
    assert "try k above 4" in recommend(scores(X, [2, 3, 4])).reason
    assert "try k below 7" in recommend(scores(X, [7, 12])).reason

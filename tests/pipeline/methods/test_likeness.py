"""Linking the leaves of a tree by the cosine between their rows."""

import numpy as np
import pytest
from planted import sparse_topics, topics
from reference.likeness import cosine

from narrows.matrix.blocked import in_memory
from narrows.matrix.kinds import MAIN
from narrows.methods.sequential.tree import likeness
from narrows.methods.sequential.tree.likeness import cosine_links
from narrows.methods.sequential.tree.method import METHOD
from narrows.methods.sequential.tree.objective import Params
from narrows.methods.sequential.tree.pruning import corpus_of
from narrows.model.dendrogram import Dendrogram
from narrows.model.problem import Problem


def matrix_of(X):
    return in_memory(X.astype(float), "counts")


@pytest.mark.parametrize("seed", range(3))
def test_the_first_merge_has_the_highest_cosine_of_the_reference(seed):
    X, truth = topics(rows=90, k=3, seed=seed)
    labels = (2 * truth + np.arange(90) % 2).astype(np.int32)
    matrix = matrix_of(X)
    background = corpus_of(matrix).overall + likeness.PRIOR_COUNT / X.sum()
    expected = {
        (a, b): cosine(X.toarray(), background, labels == a, labels == b)
        for b in range(6)
        for a in range(b)
    }
    links = cosine_links(matrix, labels, favours_small=False)
    assert tuple(links.pairs[0]) == max(expected, key=expected.get)
    assert links.cosines[0] == pytest.approx(min(1, max(expected.values())), abs=1e-4)
    assert (links.cosines[:3] > 0.9).all()
    assert (links.cosines[3:] < 0).all()


@pytest.mark.parametrize("favours_small", [False, True])
def test_the_halves_of_a_large_theme_merge_before_two_small_strangers(favours_small):
    X, truth = sparse_topics(rows=1200, k=4)
    rows = np.concatenate([np.arange(600), np.arange(600, 608), np.arange(900, 908)])
    labels = np.where(truth == 0, np.arange(1200) % 2, truth + 1)[rows].astype(np.int32)
    links = cosine_links(matrix_of(X[rows]), labels, favours_small)
    assert links.pairs[0].tolist() == [0, 1]


def test_a_cut_of_a_cosine_tree_reports_the_information_that_it_has():
    X, _ = sparse_topics(rows=300, k=6)
    problem = Problem({MAIN: matrix_of(X)}, Params.parse({"linkage": "cosine"}), 9, 0)
    result = METHOD.fit(problem)
    assert len(result.arrays["cosines"]) == Dendrogram.among(result.arrays).leaves - 1 == 8
    for k in 2, 6:
        cut = METHOD.outputs.cut(result, k)
        alone = METHOD.outputs.of_labels(
            Problem(problem.matrices, problem.params, k, 0), cut.labels
        )
        assert cut.metrics["ity"] == pytest.approx(alone.metrics["ity"])

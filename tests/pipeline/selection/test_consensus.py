from dataclasses import replace

import numpy as np
import pytest
from planted import topics
from problems import PLAIN, pose
from sklearn.metrics import adjusted_rand_score

from narrows.methods.registry import find_method
from narrows.selection.consensus import consensus, consensus_result


def blurred(truth, count, share=0.25):
    """Partitions that each misplace a share of the rows, and number the clusters differently."""
    rng, k = np.random.default_rng(0), truth.max() + 1
    wrong = rng.random((count, len(truth))) < share
    votes = np.where(wrong, rng.integers(k, size=wrong.shape), truth)
    return [rng.permutation(k).astype(np.int32)[labels] for labels in votes]


@pytest.mark.parametrize("sizes", [[50] * 6, [2000, 300, 50, 20, 10], [12] * 220], ids=len)
def test_the_errors_of_single_restarts_cancel(sizes):
    truth = np.repeat(range(len(sizes)), sizes)
    partitions = blurred(truth, 10)
    assert max(adjusted_rand_score(truth, labels) for labels in partitions) < 0.65
    assert adjusted_rand_score(truth, consensus(partitions, 0)) > 0.9


def test_restarts_that_agree_are_kept_as_they_are():
    labels = np.repeat(np.arange(-1, 4, dtype=np.int32), [3, 900, 40, 2, 1])
    assert consensus([labels] * 3, 0).tolist() == labels.tolist()


def test_it_has_the_median_number_of_clusters():
    rows = np.arange(240, dtype=np.int32)
    assert consensus([rows // 120, rows // 60, rows // 30], 0).max() + 1 == 4
    assert not consensus([rows * 0, rows * 0, rows // 30], 0).any()


@pytest.mark.parametrize("name", sorted({*PLAIN} & {"sib", "bayes-sib", "tree", "kmeans", "em"}))
def test_a_method_can_assign_rows_by_its_consensus(name):
    method, problem = find_method(name), pose(name, topics(boost=1.5)[0], 4)
    results = [method.fit(replace(problem, seed=seed)).canonical() for seed in range(4)]
    partitions = [result.labels for result in results]
    kept = consensus_result(method, problem, partitions, results.__getitem__)
    assert adjusted_rand_score(kept.labels, consensus(partitions, 0)) == 1
    assert np.mean(method.assign(problem, kept, problem.matrix) == kept.labels) > 0.9

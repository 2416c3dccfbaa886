from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from planted import network, topics
from problems import best, pose
from scipy.stats import sem
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from narrows.errors import InputError
from narrows.methods.baselines import leiden, superparamagnetic
from narrows.selection.cross_validation import held_out_scores

NOISE = np.random.default_rng(0).random((300, 2))


@pytest.mark.parametrize("resolution", [0.5, 1, 3])
def test_the_objective_is_the_modularity_of_the_labels(resolution):
    ties = network(0.1 + 0.5 * np.eye(3), [20] * 3)[0].toarray()
    ties = ties * np.add.outer(*[np.arange(60) % 3 + 1] * 2)
    result, labels = best(
        "leiden", ties, 0, 1, kind="similarities", params={"resolution": resolution}
    )
    gains = ties - resolution * np.outer(ties.sum(0), ties.sum(0)) / ties.sum()
    assert result.objective == pytest.approx(gains[labels[:, None] == labels].sum() / ties.sum())


def test_superparamagnetic_measures_the_same_modularity():
    ties = network(0.1 + 0.5 * np.eye(3), [20] * 3)[0].toarray()
    result, labels = best("leiden", ties, 0, 1, kind="similarities")
    ends = np.argwhere(np.triu(ties))
    assert superparamagnetic.modularity(ends, labels) == pytest.approx(result.objective)


def test_a_seed_gives_the_same_labels_on_any_thread():
    problem = pose("leiden", NOISE, 0, kind="vectors")

    def labels(seed):
        return tuple(leiden.fit(replace(problem, seed=seed)).labels)

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(labels, range(8)))
    assert found == [labels(seed) for seed in range(8)]
    assert len(set(found)) > 1


@pytest.mark.parametrize("k", [1, 2, 5, 20])
def test_the_resolution_for_k_clusters_is_found(k):
    labels = best("leiden", NOISE, k, 2, kind="vectors", params={"resolution": "auto"})[1]
    assert len(set(labels)) == k


def test_the_smallest_components_are_pooled_if_there_are_more_than_k():
    X, truth = make_blobs([30, 80, 40], centers=50 * np.eye(3), random_state=0)
    labels = best("leiden", X, 2, 1, kind="vectors", params={"resolution": "auto"})[1]
    assert adjusted_rand_score(truth == 1, labels) == 1


def test_held_out_rows_do_not_shape_the_graph_that_predicts_them():
    problem = pose("leiden", topics(400, 300, boost=0)[0], 12, params={"resolution": "auto"})
    gains = held_out_scores(leiden.METHOD, problem, [12])[12]
    assert np.mean(gains) < 2 * sem(gains)


def test_negative_ties_and_a_missing_igraph_are_explained(monkeypatch):
    with pytest.raises(InputError, match="0 or more"):
        pose("leiden", np.corrcoef(NOISE[:9]), 0, kind="similarities")
    monkeypatch.setattr(leiden, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install igraph"):
        pose("leiden", NOISE, 0, kind="vectors")

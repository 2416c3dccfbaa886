import numpy as np
import pytest
from planted import topics

from narrows.matrix import blocked
from narrows.matrix.blocked import in_memory
from narrows.methods.shared import pools
from narrows.taxonomy.sweep.portraits import portraits

ROWS = 3000


@pytest.fixture
def shuffled(monkeypatch):
    monkeypatch.setattr(blocked, "BLOCK_NONZEROS", 2000)
    X, truth = topics(ROWS)
    order = np.random.default_rng(0).permutation(ROWS)
    return X[order].astype(float), truth[order].astype(np.int32)


def of_a_sample(monkeypatch, X, labels):
    monkeypatch.setattr(pools, "SHARED_NONZEROS", 0)
    monkeypatch.setattr(pools, "SAMPLE_ROWS", 600)
    return portraits(in_memory(X, "counts"), labels, slice(0))


def test_a_sample_stands_for_all_the_rows(shuffled, monkeypatch):
    X, labels = shuffled
    whole = portraits(in_memory(X, "counts"), labels, slice(0))
    sums, typical = of_a_sample(monkeypatch, X, labels)
    assert sums.sizes.tolist() == whole.sums.sizes.tolist()
    assert sums.weights.sum(axis=1) == pytest.approx(sums.sizes)
    assert np.abs(sums.present - whole.sums.present).max() < 0.15 * sums.sizes.min()
    assert typical.max() < 600 < whole.typical.max()
    assert (labels[typical] == np.arange(4)[:, None]).all()


def test_a_cluster_that_the_sample_lacks_is_read_whole(shuffled, monkeypatch):
    X, labels = shuffled
    labels[[1000, 2000]] = 4
    labels[::7] = -1
    sums, typical = of_a_sample(monkeypatch, X, labels)
    assert sorted(typical[4]) == [-1, 1000, 2000]
    assert sums.present[[4]].sum() == X[[1000, 2000]].nnz

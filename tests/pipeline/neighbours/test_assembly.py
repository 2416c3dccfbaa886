import numpy as np
import pytest
from scipy.sparse import csr_array

from narrows.model.graph import GraphSpec
from narrows.neighbours import assembly


@pytest.mark.parametrize("symmetrise", ["none", "union", "intersection"])
def test_bands_give_the_graph_that_dense_arithmetic_gives(monkeypatch, symmetrise):
    rng = np.random.default_rng(0)
    distances = rng.random((40, 40)) * (rng.random((40, 40)) < 0.2)
    listed = distances > 0
    nearest = np.concatenate([np.sort(row[row > 0])[:10] for row in distances])
    expected = np.exp(-distances / nearest.mean()) * listed
    if symmetrise != "none":
        expected = (expected + expected.T) / np.maximum(1, 1 * listed + listed.T)
    if symmetrise == "intersection":
        expected *= listed & listed.T
    monkeypatch.setattr(assembly, "BAND_PAIRS", 70)
    spec = GraphSpec(neighbours=None, scale="auto", threshold=None, symmetrise=symmetrise)
    lists = [csr_array(distances[start : start + 6]) for start in range(0, 40, 6)]
    assert len([*assembly.bands(lists.copy, spec)]) > 2
    assert assembly.assemble(lists, spec).toarray() == pytest.approx(expected)

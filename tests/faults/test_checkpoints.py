"""A fit that is stopped at any checkpoint goes on from there, to the same last bit."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from planted import topics
from problems import pose

from narrows.matrix import blocked as matrix
from narrows.methods.registry import find_method
from narrows.methods.shared.memberships import tree_sum
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.dataset import InputData, build_dataset
from narrows.model.problem import Problem
from narrows.selection.cross_validation import held_out_scores
from narrows.store.checkpoints import StoredCheckpoints
from narrows.store.root import Store


class PreemptedError(Exception):
    pass


class Counting(StoredCheckpoints):
    """Stops the fit at offer number `last`, and saves the few before."""

    def __init__(self, store, last=None):
        super().__init__(store, "task", seconds=0)
        self.offers, self.last = 0, last

    def save_if_due(self, name, state, is_end):
        self.offers += 1
        if self.last and self.offers > self.last - 3:
            super().save_if_due(name, state, is_end)
        if self.offers == self.last:
            raise PreemptedError


def fit(method, problem):
    result = method.fit(problem)
    soft = result.partitions["rows"].memberships
    return (
        result.objective,
        result.labels.tolist(),
        np.asarray(soft).tolist(),
        result.metrics,
        result.tables,
    )


def fit_finding_k(method, problem):
    return fit(method, replace(problem, k=0))


def merge_to_k(method, problem):
    start = random_balanced_labels(np.diff(problem.matrix.indptr) > 0, 9, seed=0)
    result = method.refine.merge_to_k(problem, start)
    return result.labels.tolist(), result.metrics


@pytest.mark.parametrize(
    ("name", "params", "work"),
    [
        ("sib", {"tol": 0}, fit),
        ("sib", {}, merge_to_k),
        ("tree", {}, fit),
        ("tree", {}, fit_finding_k),
        ("ib", {}, fit),
        ("ib", {"beta": 30, "max_iter": 12}, fit),
        ("dib", {}, fit),
        ("em", {}, fit),
        ("bayes-sib", {}, fit),
        ("aspect", {}, fit),
        ("cross-partition", {}, fit),
        ("coupled", {}, fit),
        ("coupled", {"dimensions": 8}, fit),
        ("side-ib", {}, fit),
        ("pairwise", {}, fit),
        ("pairwise", {"search": "mean-field"}, fit),
    ],
)
def test_any_checkpoint_leads_to_the_same_result(tmp_path, monkeypatch, name, params, work):
    monkeypatch.setattr(matrix, "BLOCK_NONZEROS", 2000)
    method = find_method(name)
    problem = pose(name, topics(boost=1)[0], 5, 3, params=params, group=np.arange(200) % 2)
    plain = Counting(Store(tmp_path / "none"))
    expected = work(method, replace(problem, checkpoints=plain))
    assert plain.offers > 3
    for last in np.unique(np.linspace(2, plain.offers, 6).astype(int)):
        store = Store(tmp_path / str(last))
        store.create()
        with pytest.raises(PreemptedError):
            work(method, replace(problem, checkpoints=Counting(store, last)))
        resumed = Counting(store)
        assert work(method, replace(problem, checkpoints=resumed)) == expected
        assert resumed.offers < plain.offers or last < plain.offers
        resumed.discard()
        assert not store.collection("checkpoints").keys()


class Remembering(dict):
    """Keeps every state, and the whole of what it held after each offer."""

    def __init__(self, *states):
        super().__init__(*states)
        self.history = []

    def load(self, name):
        return deepcopy(self.get(name))

    def save_if_due(self, name, state, is_end):
        self[name] = deepcopy(state())
        self.history.append(dict(self))


@pytest.mark.parametrize("name", ["sib", "ib"])
def test_held_out_refits_repeat_little(name):
    method, matrices = find_method(name), build_dataset(InputData(topics(boost=1)[0]), "X").matrices
    problem, whole = Problem(matrices, method.params(), 5, 3), Remembering()
    expected = held_out_scores(method, replace(problem, checkpoints=whole), [2, 5])
    for done in np.linspace(0, len(whole.history) - 1, 7).astype(int):
        resumed = Remembering(whole.history[done])
        assert held_out_scores(method, replace(problem, checkpoints=resumed), [2, 5]) == expected
        assert len(resumed.history) <= len(whole.history) - done + 8


def test_a_damaged_checkpoint_is_passed_over(tmp_path):
    store = Store(tmp_path)
    store.create()
    for turn in 1, 2:
        StoredCheckpoints(store, "t", 0).save_if_due(
            ("a",), partial(dict, x=np.arange(9), turn=turn), False
        )
    assert StoredCheckpoints(store, "t", 0).load(("a",))["turn"] == 2
    (chunk,) = tmp_path.glob("checkpoints/*/x/c/0")
    chunk.write_bytes(b"torn")
    assert StoredCheckpoints(store, "t", 0).load(("a",)) is None


@pytest.mark.parametrize("count", range(1, 24))
def test_parts_of_a_power_of_two_add_up_to_the_same_bits(count):
    terms = [(row,) for row in np.random.default_rng(count).lognormal(0, 5, (count, 200))]
    (whole,) = tree_sum(terms)
    np.testing.assert_allclose(whole, np.sum(terms, axis=(0, 1)))
    for length in 2, 4, 8:
        parts = (tree_sum(terms[start : start + length]) for start in range(0, count, length))
        assert (tree_sum(parts)[0] == whole).all()

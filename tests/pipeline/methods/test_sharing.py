"""Fits that go by parts, against single tasks and against sums that are made the plain way."""

from dataclasses import replace

import numpy as np
import pytest
from planted import nested, topics
from scipy.sparse import csr_array, vstack
from sharing import share_small_fits
from sklearn.metrics import adjusted_rand_score

from narrows.matrix.blocked import in_memory
from narrows.matrix.joint import information, joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.methods.sequential.sharing import parts, regrouping, subtrees
from narrows.methods.shared import pools
from narrows.methods.shared.pools import OneTask
from narrows.model.dendrogram import Dendrogram
from narrows.model.problem import Problem
from narrows.selection import cross_validation, votes


def shuffled(X, truth):
    order = np.random.default_rng(0).permutation(len(truth))
    return csr_array(X, dtype=float)[order], truth[order]


FLAT, TOPIC = shuffled(*topics(1500, 120, 5, boost=3))
NESTED, LEAF = shuffled(*nested(coarse=4, fine=4, each=80)[:2])


class Counting(OneTask):
    """Records the steps, and with `stop` fails at that one."""

    def __init__(self, matrix, stop=None):
        super().__init__(matrix)
        self.steps, self.stop = [], stop

    def total(self, step, calls):
        if len(self.steps) == self.stop:
            raise InterruptedError
        self.steps.append((step.function.__name__, len(calls)))
        return super().total(step, calls)


class Saved(dict):
    def load(self, name):
        return self.get(name)

    def save_if_due(self, name, state, is_end):
        self[name] = state()


@pytest.fixture(autouse=True)
def small(monkeypatch):
    share_small_fits(monkeypatch)


def problem_of(name, X, k, **params):
    matrix = in_memory(X, "counts")
    params = find_method(name).params(**params)
    return Problem({MAIN: matrix}, params, k, seed=1, pool=Counting(matrix))


def fit(name, X, k, **params):
    problem = problem_of(name, X, k, **params)
    result = find_method(name).fit(problem)
    assert problem.pool.steps
    assert min(count for _, count in problem.pool.steps) > 1
    table = joint_of(problem.matrix, problem.params.uniform_prior).table(result.labels, k or 999)
    assert result.metrics["ity"] == pytest.approx(information(table), abs=1e-9)
    return result


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("sib", {}),
        ("sib", {"search": "greedy"}),
        ("sib", {"uniform_prior": False}),
        ("sib", {"inv_beta": 0.02}),
        ("tree", {}),
    ],
)
def test_a_shared_fit_is_as_good_as_one_task(name, params, monkeypatch):
    shared = fit(name, FLAT, 5, **params)
    monkeypatch.setattr(pools, "SHARED_NONZEROS", 10**9)
    single = find_method(name).fit(problem_of(name, FLAT, 5, **params))
    assert shared.objective >= 0.995 * single.objective
    assert adjusted_rand_score(single.labels, shared.labels) > 0.9


@pytest.mark.parametrize("is_large", [False, True])
def test_all_the_rows_take_only_the_last_passes_if_a_sample_is_enough(is_large, monkeypatch):
    whole = fit("sib", FLAT, 5)
    monkeypatch.setattr(parts, "SAMPLE_PER_CELL", 8)
    monkeypatch.setattr(pools, "SHARED_NONZEROS", 0 if is_large else FLAT.nnz - 1)
    problem = problem_of("sib", FLAT, 5)
    assert find_method("sib").fit(problem).objective >= 0.995 * whole.objective
    counts = [count for _, count in problem.pool.steps]
    assert counts.count(max(counts)) < 9
    assert (len(set(counts)) > 1) == is_large


@pytest.mark.parametrize(("k", "fewest_linked"), [(0, 32), (32, 32), (32, 8)])
def test_groups_grow_the_planted_leaves_and_link_them(k, fewest_linked, monkeypatch):
    monkeypatch.setattr(subtrees, "FEWEST_LINKED", fewest_linked)
    monkeypatch.setattr("narrows.methods.sequential.sharing.tree.MAX_PARTS", fewest_linked - 1)
    result = fit("tree", NESTED, k)
    tree = Dendrogram.among(result.arrays)
    assert adjusted_rand_score(LEAF, tree.cut(16)) > (0.85 if k else 0.99)
    assert adjusted_rand_score(LEAF // 4, tree.cut(4)) > 0.95
    assert (result.canonical().labels == result.labels).all()
    joint = joint_of(in_memory(NESTED, "counts"), True)
    for coarse in 2, 4, 9:
        kept = information(joint.table(tree.cut(coarse), coarse))
        assert find_method("tree").outputs.cut(result, coarse).metrics["ity"] == pytest.approx(kept)


def test_a_group_that_waits_on_the_disk_gives_the_same_tree(monkeypatch):
    held = fit("tree", NESTED, 16).labels
    monkeypatch.setattr(regrouping, "BLOCK_NONZEROS", 2000)
    monkeypatch.setattr(regrouping, "HELD_NONZEROS", 0)
    assert (fit("tree", NESTED, 16).labels == held).all()


@pytest.mark.parametrize("k", [7, 24])
def test_every_leaf_has_its_least_size(k):
    fewest = len(LEAF) // k - 6
    sizes = np.bincount(fit("tree", NESTED, k, min_size=fewest).labels)
    assert (len(sizes), sizes.min() >= fewest) == (k, True)


def test_a_prior_on_sizes_empties_no_cluster():
    assert len(set(fit("sib", FLAT, 6, inv_beta=0.9).labels)) == 6


@pytest.mark.parametrize(("name", "k"), [("sib", 4), ("tree", 16)])
def test_empty_rows_and_blocks_get_no_cluster(name, k, monkeypatch):
    monkeypatch.setattr("narrows.matrix.blocked.BLOCK_ROWS", 100)
    nothing = csr_array((250, NESTED.shape[1]))
    X = vstack([nothing, NESTED, nothing], format="csr")
    labels = fit(name, X, k).labels
    assert ((labels < 0) == (np.diff(X.indptr) == 0)).all()
    assert labels.max() == k - 1


def test_clusters_of_few_rows_are_fitted_in_one_task():
    for name, k in ("sib", 16), ("tree", 100):
        problem = problem_of(name, NESTED, k)
        assert find_method(name).fit(problem).labels.max() == k - 1
        assert not problem.pool.steps


@pytest.mark.parametrize("stop", [4, 16, 19])
def test_an_interrupted_fit_goes_on_from_its_last_pass(stop):
    sib, problem = find_method("sib"), problem_of("sib", FLAT, 5)
    whole = sib.fit(problem)
    broken = replace(problem, checkpoints=Saved(), pool=Counting(problem.matrix, stop))
    with pytest.raises(InterruptedError):
        sib.fit(broken)
    resumed = replace(broken, pool=Counting(problem.matrix))
    assert (sib.fit(resumed).labels == whole.labels).all()
    assert len(resumed.pool.steps) == 1 + len(problem.pool.steps) - stop  # The census is repeated.


def test_polishing_by_parts_repairs_labels_and_never_loses():
    sib, problem = find_method("sib"), problem_of("sib", FLAT, 5)
    good = sib.fit(problem)
    spoiled = np.where(np.arange(len(TOPIC)) % 5, good.labels, 0).astype(np.int32)
    assert sib.refine.polish(problem, spoiled).objective >= 0.999 * good.objective
    assert sib.refine.polish(problem, good.labels).objective >= good.objective
    halves = (2 * good.labels + np.arange(len(TOPIC)) % 2).astype(np.int32)
    assert adjusted_rand_score(sib.refine.merge_to_k(problem, halves).labels, good.labels) > 0.9


def test_rows_after_the_sample_follow_their_votes(monkeypatch):
    monkeypatch.setattr(votes, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(votes, "SCORES_AT_ONCE", 300)
    truth = np.append(TOPIC, -1).astype(np.int32)
    restarts = [np.where(truth < 0, -1, (truth + turn) % 5).astype(np.int32) for turn in range(3)]
    restarts[0][300::2] = 5  # This cluster is in no row of the sample.
    assert (votes.extended(truth[:200], restarts) == truth).all()


def test_k_is_chosen_on_a_sample(monkeypatch):
    monkeypatch.setattr(cross_validation, "SAMPLE_ROWS", 500)
    sib = find_method("sib")
    scores = cross_validation.held_out_scores(
        sib, replace(problem_of("sib", FLAT, 5), pool=None), [5]
    )
    alone = replace(problem_of("sib", FLAT[:500], 5), pool=None)
    assert scores[5] == pytest.approx(cross_validation.held_out_scores(sib, alone, [5])[5])

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise, topics
from reference import pairwise as pairwise_reference
from reference import sib as reference
from scipy.sparse import csr_array
from scipy.special import softmax

from narrows import SIB
from narrows.kernels.criterion import INFORMATION, Criterion
from narrows.kernels.sib_gibbs import beta_for_miss_rate
from narrows.matrix.blocked import in_memory
from narrows.matrix.joint import joint_of
from narrows.methods.pairwise.annealing import PairClusters
from narrows.methods.pairwise.pairs import graph_pairs, vector_pairs
from narrows.methods.pairwise.pairwise import FORMS
from narrows.methods.shared.hard_clusters import HardClusters
from narrows.model.method import Objective
from narrows.selection.recombination import Candidate, Tournament, common_cells, recombine

SEEDS = st.integers(0, 10**6)


def merge_by_trial(labels, k, objective):
    while len(present := np.unique(labels)) > k:
        trials = [np.where(labels == b, a, labels) for a, b in combinations(present, 2)]
        labels = max(trials, key=objective)
    return np.unique(labels, return_inverse=True)[1].tolist()


@given(SEEDS, st.booleans(), st.sampled_from([0, 0.3]))
def test_merging_by_information_takes_the_best_pair_each_time(seed, uniform, inv_beta):
    X, start = noise(30, 8, seed), np.arange(30, dtype=np.int32) % 9
    p, joint = reference.joint(X, uniform), joint_of(in_memory(csr_array(X), "counts"), uniform)
    expected = merge_by_trial(start, 3, lambda t: reference.objective(p, t, 9, inv_beta))
    clusters = HardClusters(joint, start, 9, Criterion(float(inv_beta)))
    clusters.merge(3)
    assert clusters.labels.tolist() == expected


@given(SEEDS, st.sampled_from(["vectors", "zero", "missing"]), st.sampled_from(list(FORMS)))
def test_merging_by_objective_takes_the_best_pair_each_time(seed, source, cost):
    X, start = noise(30, 8, seed, density=0.6), np.arange(30, dtype=np.int32) % 6
    S = X @ X.T * (1 - np.eye(30))
    pairs = graph_pairs(in_memory(csr_array(S), "similarities"), source == "missing", False)
    if source == "vectors":
        pairs = vector_pairs(in_memory(csr_array(X), "vectors"))
    seen = (S > 0) | (source != "missing")
    expected = merge_by_trial(start, 2, lambda t: pairwise_reference.objective(S, seen, t, cost))
    assert PairClusters(pairs, FORMS[cost], 6, start).merged(2).tolist() == expected


@given(SEEDS, st.floats(0.05, 0.5), st.sampled_from([1e-4, 1, 10]))
def test_the_temperature_gives_the_asked_miss_rate_at_any_scale(seed, conditional_entropy, scale):
    scores = np.random.default_rng(seed).normal(0, scale, (200, 8))
    gaps = scores - scores.max(axis=1, keepdims=True)
    sure = softmax(beta_for_miss_rate(gaps, conditional_entropy) * gaps, axis=1).max(axis=1)
    assert 1 - sure.mean() == pytest.approx(conditional_entropy, abs=0.02)


@pytest.mark.parametrize("uniform", [True, False])
def test_a_gibbs_pass_moves_about_the_asked_share(uniform):
    X, truth = topics(2000, boost=1.5)
    joint = joint_of(in_memory(csr_array(X, dtype=float), "counts"), uniform)
    clusters = HardClusters(joint, truth.astype(np.int32), 4, INFORMATION)
    clusters.gibbs_sweeps([0.01], seed=0)
    settled = clusters.labels.copy()
    clusters.gibbs_sweeps([0.2], seed=0)
    assert np.mean(clusters.labels != settled) == pytest.approx(0.2 * 3 / 4, abs=0.06)


@given(SEEDS, st.integers(1, 30))
def test_cells_refine_the_first_partition_and_are_the_largest(seed, most):
    first, second = np.random.default_rng(seed).integers(0, 5, (2, 200), dtype=np.int32)
    first[0] = second[0] = -1
    cells = common_cells(first, second, most)
    count = min(max(most, 5), len({*zip(first[1:], second[1:], strict=True)}))
    assert sorted(set(cells)) == list(range(-1, count))
    assert len({*zip(cells, first, strict=True)}) == count + 1


@given(SEEDS, st.integers(0, 9), st.booleans())
def test_the_winner_is_never_worse_than_a_restart_and_no_step_is_taken_twice(seed, most, maximise):
    rng, taken, objective = np.random.default_rng(seed), [], Objective("", "", maximise)
    restarts = {k: [Candidate(f"{k} {r}", r, rng.random()) for r in range(7)] for k in (2, 3, 5)}

    def perform(steps):
        taken.extend(steps)
        return [s.parents[0].objective if s.operation == "polish" else rng.random() for s in steps]

    for k, winner in recombine(restarts, objective, most, perform).items():
        best = min(objective.rank(candidate.objective) for candidate in restarts[k])
        assert objective.rank(winner.objective) <= best
    assert len({step.key for step in taken}) == len(taken)


@given(SEEDS, st.integers(0, 9))
def test_the_winners_do_not_depend_on_the_order_in_which_tasks_end(seed, most):
    rng, objective = np.random.default_rng(seed), Objective("", "", True)
    restarts = {k: [Candidate(f"{k} {r}", r, rng.random()) for r in range(7)] for k in (1, 2, 3, 5)}

    def reached(step):
        return int(step.key[:4], 16) / 2**16

    tournament, waiting = Tournament(restarts, objective, most), [*restarts]
    while waiting:
        ended = waiting.pop(rng.integers(len(waiting)))
        if ended in restarts:
            waiting += tournament.enter(ended, restarts[ended])
        else:
            waiting += tournament.report(ended, reached(ended))
    assert tournament.winners.keys() == restarts.keys()
    assert tournament.winners == recombine(restarts, objective, most, lambda s: [*map(reached, s)])


@given(SEEDS, st.booleans(), st.sampled_from([0, 0.1]))
def test_no_single_move_improves_the_result(seed, uniform, inv_beta):
    X = noise(40, 12, seed)
    model = SIB(4, seed, n_init=2, max_iter=1, uniform_prior=uniform, inv_beta=inv_beta).fit(X)
    moved = reference.one_pass(reference.joint(X, uniform), model.labels_, 4, inv_beta)
    assert moved.tolist() == model.labels_.tolist()


def test_the_default_beats_many_more_greedy_restarts():
    X = topics(3000, 1500, 15, tokens=25, boost=5)[0]
    assert SIB(15, 0, n_init=2).fit(X).score_ > SIB(15, 0, n_init=30, search="greedy").fit(X).score_

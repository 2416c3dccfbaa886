"""The kernels for many sparse clusters, against dense references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise
from reference import tree as reference
from scipy.sparse import csr_array
from scipy.special import softmax, xlogy

from narrows.kernels.candidates import (
    POSTINGS,
    SLOTS,
    Choice,
    choose,
    clusters_to_score,
    merge_index,
)
from narrows.kernels.completion import HALVINGS, Mixture, completion_gains
from narrows.kernels.rough_costs import costs_with_all
from narrows.kernels.softmax import NEVER
from narrows.matrix.blocked import as_block, in_memory
from narrows.matrix.joint import joint_of
from narrows.methods.sequential.tree.scoring import Scorer, index_of
from narrows.methods.shared.sparse_table import SparseTable

seeds = st.integers(0, 10**6)


def case(seed, rows=60, features=40, k=9, density=0.3):
    joint = joint_of(in_memory(csr_array(noise(rows, features, seed, density)), "counts"), True)
    labels = np.random.default_rng(seed).permutation(rows).astype(np.int32) % k
    return joint, labels, joint.table(np.arange(rows, dtype=np.int32), rows)


def merge_cost(a, b, inv_beta=0.0):
    def g(a, b):
        return np.sum(xlogy(a + b, a + b) - xlogy(a, a) - xlogy(b, b))

    return (1 - inv_beta) * g(a.sum(), b.sum()) - g(a, b)


@given(seeds)
def test_a_sparse_table_stays_exactly_the_dense_one_as_rows_move(seed):
    (joint, labels, _), rng = case(seed), np.random.default_rng(seed)
    table, [(rows, block)] = SparseTable(joint, labels, 9), joint.matrix.blocks()
    for share in 0.05, 1, 0, 0.5:
        new = np.where(rng.random(60) < share, rng.integers(-1, 9, 60), labels).astype(np.int32)
        table.move(rows, block, labels, new)
        labels, dense = new, joint.table(new, 9)
        assert (table.sorted().toarray() == dense).all()
        assert len(table.cells.data) == np.count_nonzero(dense)
        assert (table.mass == dense.sum(axis=1)).all()


@given(seeds, st.sampled_from([0.0, 0.2]))
def test_the_costs_of_candidates_are_within_their_bound(seed, inv_beta):
    (joint, labels, weights), rng = case(seed), np.random.default_rng(seed)
    is_member = rng.random(60) < 0.8
    members = np.where(is_member, labels, np.int32(-1))
    slots = np.column_stack([labels, rng.integers(-1, 9, (60, SLOTS - 1))]).astype(np.int32)
    scorer, dense = Scorer(SparseTable(joint, members, 9), inv_beta), joint.table(members, 9)
    costs = scorer.costs(joint, *next(joint.matrix.blocks()), slots, is_member)
    assert (np.isinf(costs) == (slots < 0)).all()
    for i, slot in np.argwhere(slots >= 0):
        cluster = dense[slots[i, slot]] - weights[i] * (slot == 0 and is_member[i])
        error = costs[i, slot] - merge_cost(weights[i], cluster, inv_beta)
        assert abs(error) <= 0.08 * np.minimum(weights[i], cluster).sum() + 1e-8


@given(seeds)
def test_the_costs_between_clusters_are_within_their_bound(seed):
    joint, labels, _ = case(seed)
    table, sketch, mass = joint.table(labels, 9), np.zeros((40, 16), np.float32), np.zeros(16)
    mass[:9], costs = table.sum(axis=1), np.empty(16)
    spare = np.empty(48, int), np.empty(48), np.empty(16, np.float32)
    for a, cluster in enumerate(table):
        spread = costs_with_all(cluster, a, sketch, mass, spare, costs)
        assert spread == pytest.approx(-xlogy(cluster, cluster / mass[a]).sum())
        for b in range(a):
            error = costs[b] - merge_cost(cluster, table[b])
            assert abs(error) <= 0.08 * np.minimum(cluster, table[b]).sum() + 1e-8


@pytest.mark.parametrize(("k", "density"), [(5, 0.3), (40, 0.3), (300, 0.02)])
def test_the_candidates_are_the_clusters_with_the_most_votes(k, density):
    joint, labels, weights = case(k, rows=600, k=k, density=density)
    slots, table = np.column_stack([labels] * SLOTS), joint.table(labels, k)
    Scorer(SparseTable(joint, labels, k), 0.0).find(joint, slots)
    for row, (own, *chosen) in zip(weights, slots.tolist(), strict=True):
        votes, found = reference.votes(row, table, POSTINGS), [c for c in chosen if c >= 0]
        assert len({own, *found}) == 1 + len(found)
        passed_over = np.delete(votes, [own, *found]).max(initial=0)
        least = votes[found].min() if len(found) == SLOTS - 1 else 0
        assert passed_over <= least + 0.12 * row.sum() / table.sum(axis=1).mean()


@pytest.mark.parametrize("cut", [1, 20, 39])
def test_the_merged_indexes_of_two_shards_are_that_of_the_whole_table(cut):
    joint, labels, _ = case(cut, rows=200, k=40)
    table = joint.table(labels, 40)
    whole, first, second = (
        index_of(as_block(csr_array(shard)), shard.sum(axis=1), 40)
        for shard in (table, table[:cut], table[cut:])
    )
    second.clusters[:] += cut
    merge_index(second, first)
    assert (first.shares == whole.shares).all()
    assert (first.clusters == whole.clusters)[whole.shares > 0].all()


@given(seeds)
def test_each_cluster_above_the_candidates_is_scored_once(seed):
    rng = np.random.default_rng(seed)
    above = np.append(rng.integers(2, size=5), -1).astype(np.int32)
    slots = np.column_stack([rng.integers(5, size=30), rng.integers(-1, 5, (30, SLOTS - 1))])
    clusters, first = np.empty((30, SLOTS), np.int32), np.empty(30 * SLOTS, np.int64)
    clusters_to_score(slots.astype(np.int32), above, clusters, first)
    looked_up = clusters.take(first).reshape(30, SLOTS)
    for wanted, scored, found in zip(above[slots], clusters, looked_up, strict=True):
        distinct = sorted({*wanted} - {-1})
        assert sorted(scored[scored >= 0]) == (distinct if len(distinct) > 1 else [])
        assert len(distinct) == 1 or (found == wanted).all()


def chosen(gaps, beta, spare, rows=4000):
    slots = np.tile(np.arange(SLOTS, dtype=np.int32), (rows, 1))
    state = np.tile(gaps, (rows, 1)), np.ones(rows, bool), np.full(SLOTS, spare)
    choose(slots, *state, Choice(beta, 2.5, 1, 0), np.empty(SLOTS))
    return slots


def test_rows_choose_by_their_odds_and_leave_enough_behind():
    gaps = np.array([-1, 0, -0.5, -2, -3, -3, -1, -4.0])
    shares = np.bincount(chosen(gaps, 1.5, 10**6)[:, 0], minlength=SLOTS) / 4000
    np.testing.assert_allclose(shares, softmax(1.5 * gaps), atol=0.02)
    greedy = chosen(gaps, 0.0, 7)
    assert np.bincount(greedy[:, 0]).tolist() == [3993, 7]
    assert greedy[0].tolist() == [1, 0, 2, 3, -1, -1, 6, -1]


@given(seeds)
def test_completion_gains_equal_the_reference(seed):
    rng, counts = np.random.default_rng(seed), np.ceil(noise(6, 20, seed)).clip(max=9)
    overall, shares = rng.dirichlet(np.ones(20)), rng.dirichlet(np.ones(3))
    sides = np.column_stack([rng.permutation(20) % 2 for _ in range(HALVINGS)]).astype(np.uint8)
    lift = np.hstack([rng.lognormal(size=(20, 3)), np.ones((20, 5))])
    halves = np.stack([sides.T == 0, sides.T == 1], axis=1) * overall
    norms = np.ascontiguousarray(halves @ lift / halves.sum(axis=2, keepdims=True))
    model, gains = Mixture(lift, norms, np.r_[np.log(shares), [NEVER] * 5], sides, 1.5), np.empty(6)
    completion_gains(as_block(csr_array(counts)), np.arange(6), model, norms.copy(), gains)
    expected = [
        reference.completion_gain(row, overall, lift[:, :3], shares, sides, 1.5) for row in counts
    ]
    np.testing.assert_allclose(gains, expected, rtol=1e-8, atol=1e-8)

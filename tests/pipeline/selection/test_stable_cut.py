"""The choice of a level, and the consensus there."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from narrows.model.result import Result
from narrows.selection.stable_cut import mean_level, stable_k
from narrows.selection.votes import without_specks, without_twins

LEVELS = np.unique(np.geomspace(5, 96, 28).round().astype(int))


def test_the_stable_cut_is_where_real_clusters_give_way_to_arbitrary_ones():
    rng = np.random.default_rng(0)
    truth = np.arange(1600, dtype=np.int32) % 8

    def restart():
        within = [(c, c + 8 * part) for part in (1, 2, 3) for c in range(8)]
        order = rng.permutation(8)
        pairs = np.vstack([rng.permutation(within), np.column_stack([order[:-1], order[1:]])])
        leaf = truth + 8 * rng.integers(4, size=1600, dtype=np.int32)
        arrays = {"leaf": leaf, "pairs": pairs, "heights": np.arange(32.0)}
        return Result(0, {}, {"leaves": 32}, arrays=arrays)

    assert stable_k([restart() for _ in range(5)]) in (8, 9)  # A twin is merged afterwards.


@pytest.mark.parametrize("peak", [8, 20, 50])
def test_the_level_is_near_a_clear_peak(peak):
    agreement = 0.8 - 0.2 * np.abs(np.log(LEVELS / peak))
    assert mean_level(LEVELS, agreement) == pytest.approx(peak, rel=0.1)


@given(st.integers(0, 99))
def test_the_level_does_not_jump_about_on_a_plateau(seed):
    plateau = np.minimum(0.7, 0.7 - 0.2 * np.log(LEVELS / 40))
    noisy = plateau + np.random.default_rng(seed).normal(0, 0.003, len(LEVELS))
    assert mean_level(LEVELS, noisy) == pytest.approx(mean_level(LEVELS, plateau), rel=0.25)


def test_no_level_is_coarser_than_one_that_every_restart_finds():
    assert mean_level(LEVELS, np.where(LEVELS[15] >= LEVELS, 1.0, 0.6)) == LEVELS[15]


def test_twins_merge_and_specks_dissolve():
    truth = np.repeat([0, 1, 2, -1], [40, 20, 6, 1]).astype(np.int32)
    disputed = truth.copy()
    disputed[40:42] = 0
    labels = truth.copy()
    labels[:15] = 3
    labels[40:42] = 4
    tidied = without_twins(labels, [truth, truth, disputed], min_size=5)
    assert tidied.tolist() == truth.tolist()


def test_a_cluster_that_most_restarts_have_stays_however_small():
    truth = np.repeat([0, 1], [500, 5]).astype(np.int32)
    assert without_twins(truth, [truth, truth, 0 * truth], min_size=5).tolist() == truth.tolist()
    assert without_twins(truth, [truth, truth, 0 * truth], min_size=6).max() == 0


def test_at_a_given_k_a_speck_gives_way_to_a_division_that_some_restarts_make():
    coarse = np.repeat([0, 1], [60, 40]).astype(np.int32)
    divided = np.repeat([0, 2, 1], [30, 30, 40]).astype(np.int32)
    labels = coarse.copy()
    labels[-1] = 2
    found = without_specks(labels, [coarse, divided, coarse], seed=0)
    assert adjusted_rand_score(divided, found) == 1

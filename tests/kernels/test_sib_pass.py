import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import noise
from reference import sib as reference
from scipy.sparse import csr_array

from narrows.kernels.criterion import Criterion
from narrows.kernels.sib_pass import NO_CANNOT_LINKS, Rows, Shortlist, greedy_pass
from narrows.kernels.sib_scores import SCREEN_ERROR, THETA, new_clusters, new_scratch
from narrows.matrix.blocked import in_memory
from narrows.matrix.joint import joint_of

cases = given(
    seed=st.integers(0, 10**6),
    k=st.integers(2, 6),
    features=st.integers(3, 30),
    uniform=st.booleans(),
    inv_beta=st.sampled_from([0.0, 0.05, 0.3]),
)


def run_passes(counts, start, k, uniform, inv_beta, shortlist, passes=1):
    joint = joint_of(in_memory(csr_array(counts), "counts"), uniform)
    labels = start.astype(np.int32)
    clusters = new_clusters(
        joint.table(labels, k), np.bincount(labels, minlength=k), Criterion(inv_beta)
    )
    rows = Rows(joint.scale, joint.mass, labels, labels >= 0, NO_CANNOT_LINKS)
    scratch = new_scratch(k, counts.shape[1])
    for _ in range(passes):
        greedy_pass(
            joint.matrix.read(0), rows, clusters, Criterion(inv_beta), shortlist, 1, scratch
        )
    return labels, clusters, joint


@cases
def test_exact_pass_makes_the_moves_of_the_reference(seed, k, features, uniform, inv_beta):
    counts, start = noise(24, features, seed), np.arange(24) % k
    labels, *_ = run_passes(counts, start, k, uniform, inv_beta, Shortlist(np.inf, k))
    expected = reference.one_pass(reference.joint(counts, uniform), start, k, inv_beta)
    assert labels.tolist() == expected.tolist()


@cases
def test_screened_pass_never_loses(seed, k, features, uniform, inv_beta):
    counts, start = noise(40, features, seed), np.arange(40) % k
    p = reference.joint(counts, uniform)
    values = [
        reference.objective(
            p, run_passes(counts, start, k, uniform, inv_beta, Shortlist(0.0, 1), n)[0], k, inv_beta
        )
        for n in range(5)
    ]
    assert np.diff(values).min() >= -1e-12


@pytest.mark.parametrize("k", [2, 8, 9, 20, 30, 40, 47, 100])
@pytest.mark.parametrize("uniform", [True, False])
def test_screen_within_its_error_bound_loses_no_move(k, uniform):
    counts, start = noise(400, 50, seed=k, density=0.15), np.arange(400) % k
    screened, *_ = run_passes(counts, start, k, uniform, 0.0, Shortlist(1.0, k), passes=4)
    exact, *_ = run_passes(counts, start, k, uniform, 0.0, Shortlist(np.inf, k), passes=4)
    assert screened.tolist() == exact.tolist()


def test_screen_error_bound_covers_both_approximations():
    t = np.logspace(-9, 6, 10**5)
    theta_error = 1 + np.log(t + THETA) - ((1 + t) * np.log1p(t) - t * np.log(t))
    m = np.linspace(1, 2, 10**5)
    log_error = (m - 1) * np.log(2) - np.log(m)
    assert np.ptp(theta_error) + np.ptp(log_error) < SCREEN_ERROR


@cases
def test_sums_never_drift(seed, k, features, uniform, inv_beta):
    counts = noise(60, features, seed)
    labels, clusters, joint = run_passes(
        counts, np.arange(60) % k, k, uniform, inv_beta, Shortlist(0.1, 3), passes=5
    )
    table = joint.table(labels, k)
    assert np.array_equal(clusters.table, table)
    assert np.array_equal(clusters.sketch[:, :k], table.T.astype(np.float32))
    assert np.array_equal(clusters.mass[:k], table.sum(axis=1))
    assert clusters.size.tolist() == np.bincount(labels, minlength=k).tolist()
    assert clusters.size.min() >= 1

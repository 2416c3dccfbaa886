"""Cross-partition, coupled and side-information clustering, and constraints."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import crossed, noise, topics
from problems import best, pose
from reference import bayes as reference
from scipy.sparse import coo_array, csr_array
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

from narrows.matrix.classes import classes_of
from narrows.matrix.kinds import GRAPH, GROUP
from narrows.methods.annealed import cross_partition
from narrows.methods.pairwise import coupled
from narrows.methods.sequential import side_ib

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("strength", [1.5, 2])
def test_the_themes_cut_across_the_groups_where_sib_misses_them(strength, seed):
    X, theme, group = crossed(strength, seed)
    assert adjusted_rand_score(theme, best("cross-partition", X, 4, 10, group=group)[1]) == 1
    assert adjusted_rand_score(theme, best("sib", X, 4, 10)[1]) < 0.1


@given(seeds, st.sampled_from([0.5, 1, 2]))
def test_the_shared_centroids_are_those_of_the_formulas(seed, eta):
    problem = pose(
        "cross-partition",
        noise(30, 9, seed) + 0.01,
        3,
        params={"eta": eta},
        group=np.arange(30) % 3,
    )
    group = classes_of(problem.matrices[GROUP])
    labels = np.random.default_rng(seed).integers(3, size=30)
    P = problem.matrix.whole().toarray()
    P /= P.sum(axis=1, keepdims=True)
    marginal, logs = P.mean(axis=0), np.zeros((3, 9))
    for c, w in np.ndindex(3, 3):
        cell = P[(labels == c) & (group == w)]
        logs[c] += (
            np.log(0.999 * (cell.mean(axis=0) if len(cell) else marginal) + 0.001 * marginal) / 3
        )
    crossing = cross_partition.SharedCentroids(problem)
    found = crossing.common(crossing.of_labels(labels.astype(np.int32)))
    np.testing.assert_allclose(found[:, :3].T, marginal * softmax(eta * logs, axis=0), rtol=1e-8)


@pytest.mark.parametrize("cost", ["h1", "h3"])
def test_coupled_recovers_matching_blocks_from_counts_and_from_similarities(cost):
    X, truth = topics(boost=3)
    sets = np.arange(200) % 5 < 2
    assert (
        adjusted_rand_score(truth, best("coupled", X, 4, params={"cost": cost}, group=sets)[1])
        > 0.97
    )
    S = np.random.default_rng(0).random((200, 200)) * (0.6 + (truth[:, None] == truth))
    S[sets[:, None] == sets] = 5  # Within the sets it says nothing, loudly.
    assert (
        adjusted_rand_score(
            truth,
            best("coupled", S + S.T, 4, kind="similarities", params={"cost": cost}, group=sets)[1],
        )
        == 1
    )


def test_the_graph_holds_each_rows_nearest_in_the_other_group():
    names = np.array(["a", "b", "b", ""])[np.arange(60) % 4]
    params = {"top": 3, "weighting": "counts"}
    problem = pose("coupled", noise(60, 8, 0) + 0.01, 2, params=params, group=names)
    sets, X = classes_of(problem.matrices[GROUP]), problem.matrix.whole().toarray()
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    S = X @ X.T * (sets[:, None] + sets == 1)
    S *= np.sort(S, axis=1)[:, [-3]] <= S
    np.testing.assert_allclose(problem.matrices[GRAPH].whole().toarray(), np.maximum(S, S.T))


@pytest.mark.parametrize(("rows", "features", "tokens"), [(400, 3000, 8), (2000, 20, 2)])
def test_coupled_does_not_collapse_on_very_short_rows(rows, features, tokens):
    X, truth = topics(rows, features, tokens=tokens, boost=60)
    result, labels = best("coupled", X, 4, 2, group=np.arange(rows) % 2)
    assert adjusted_rand_score(truth, labels) > 0.8
    assert result.metrics["dimensions"] == min(100, features // 2)


@given(seeds, st.sampled_from(["h1", "h2", "h3"]), st.sampled_from(["similarities", "counts"]))
def test_a_coupled_pass_makes_the_moves_of_recomputing_the_cost(seed, cost, kind):
    S = np.random.default_rng(seed).random((18, 18))
    X = S + S.T if kind == "similarities" else S[:, :10]
    edges, sets = coupled.between_sets(pose("coupled", X, 3, kind=kind, group=np.arange(18) % 2))
    S, labels = edges.whole().toarray(), np.zeros(18, np.int32)
    S = S if kind == "similarities" else S @ S.T
    labels[sets == 0] = labels[sets == 1] = np.arange(9) % 3

    def objective(labels):
        A, B = (np.eye(3)[labels] * (sets == side)[:, None] for side in (0, 1))
        a, b, W = A.sum(axis=0), B.sum(axis=0), np.diag(A.T @ S @ B)
        return {"h1": W / (a + b - 1), "h2": (a + b) * W / (a * b), "h3": W / np.sqrt(a * b)}[
            cost
        ].sum()

    couples = coupled.CoupledClusters(edges, sets, labels.copy(), 3, coupled.FORMS[cost])
    couples.move_rows(0.0)
    for i in range(18):
        if ((labels == labels[i]) & (sets == sets[i])).sum() > 1:
            labels = max((reference.moved(labels, i, c) for c in range(3)), key=objective)
    assert couples.labels.tolist() == labels.tolist()
    assert couples.objective() == pytest.approx(objective(labels))


@pytest.mark.parametrize("params", [{}, {"beta": 50}], ids=["hard", "soft"])
@pytest.mark.parametrize("side", ["group", "second"])
def test_side_information_uncovers_the_weaker_structure(params, side):
    rng = np.random.default_rng(0)
    weak, strong = rng.integers(3, size=(2, 300))

    def counts(labels, rate):
        return rng.poisson(0.2 + rate * (np.arange(30) % 3 == labels[:, None]))

    X = np.hstack([counts(weak, 2), counts(strong, 4)])
    given = {"group": strong} if side == "group" else {"second": counts(strong, 4)}
    assert adjusted_rand_score(weak, best("side-ib", X, 3, params=params, **given)[1]) == 1
    assert adjusted_rand_score(strong, best("sib", X, 3)[1]) == 1


@given(seeds, st.sampled_from([0.0, 1.0, 3.0]))
def test_side_passes_recompute_and_soft_steps_never_lose(seed, gamma):
    joints = side_ib.build_objective(
        pose("side-ib", noise(20, 7, seed), 3, second=noise(20, 5, seed + 1))
    )
    both = np.hstack([joint.matrix.whole().toarray() * joint.scale[:, None] for joint in joints])

    def score(table):
        return reference.information(table[:, :7]) - gamma * reference.information(table[:, 7:])

    start = (np.arange(20) % 3).astype(np.int32)
    clusters = side_ib.HardSides(joints, start.copy(), 3, gamma)
    clusters.move_rows(0.0, 0)
    assert clusters.labels.tolist() == reference.one_pass(both, start, score).tolist()
    q = np.random.default_rng(seed).dirichlet(np.ones(3), 20)
    soft = side_ib.SoftSides(joints, q, 8.0, gamma)
    assert soft.objective == pytest.approx(score(q.T @ both) - reference.information(q) / 8)
    assert soft.step().objective > soft.objective


@pytest.mark.parametrize("name", ["sib", "kmeans"])
@given(seed=seeds, k=st.integers(3, 6))
def test_no_constraint_is_ever_broken(name, seed, k):
    """They follow a random partition, so they can be kept, and they fight the data."""
    rng, X = np.random.default_rng(seed), topics(60, seed=seed)[0].toarray()
    X[rng.integers(60, size=4)] = 0
    hidden, (a, b) = rng.integers(3, size=60), rng.integers(60, size=(2, 30))
    sign = np.where(hidden[a] == hidden[b], 1.0, -1.0) * (a != b)
    links = coo_array((sign, (a, b)), shape=(60, 60)).tocsr()
    links = csr_array((links + links.T).sign())
    links.eliminate_zeros()
    seeded = rng.random(60) < 0.1 * (seed % 2)
    labels = best(name, X, k, 1, links=links, seeds=np.where(seeded, hidden.astype(str), ""))[1]
    assert ((labels[a] == labels[b]) == (hidden[a] == hidden[b])).all()
    assert (labels[seeded] >= 0).all()
    assert adjusted_rand_score(hidden[seeded], labels[seeded]) == 1

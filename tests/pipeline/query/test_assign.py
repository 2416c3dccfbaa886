"""`narrows assign`: new rows get the labels of a stored sweep."""

import numpy as np
import pytest
from driving import NARROWS, call, write_matrix
from planted import THEMES, topics, write_corpus
from sklearn.metrics import adjusted_rand_score
from tickets import month

import narrows

QUICK = ("--restarts", 2, "--recombine", 0)


def clusters(outcome):
    return [int(row["cluster"]) for row in outcome.rows()]


@pytest.fixture
def store(finished):
    return finished.store


@pytest.mark.slow
def test_singly_in_bulk_and_from_a_new_process_are_the_same(narrows_cli, store, tmp_path):
    rng, words = np.random.default_rng(0), " ".join(THEMES.values()).split()
    records = [{"text": " ".join(rng.choice(words, 5))} for _ in range(8)] + [{"text": "!"}]
    new = write_corpus(tmp_path / "new.jsonl", records)
    bulk = narrows_cli("assign", store, new)
    assert (bulk.out.splitlines()[0], "Taking k=4" in bulk.err) == ("id,cluster", True)
    assert call(NARROWS, "assign", store, new).out == bulk.out
    results = narrows.open_store(store)
    singly = [results.assign(write_corpus(new, [record]))["cluster"].item() for record in records]
    assert singly == clusters(bulk)


@pytest.mark.parametrize(
    "settings",
    [(), ("top=10",), ("measure=js",), ("measure=lin",), ("cost=compact",), ("cost=normalised",)],
)
@pytest.mark.slow
def test_columns_are_aligned_by_name(narrows_cli, tmp_path, settings):
    X, names = topics()[0], [f"w{j % 58}" for j in range(60)]
    flags = ["-m", "sib,pairwise", "-k", 4, *QUICK, *(f"--set=pairwise.{s}" for s in settings)]
    narrows_cli(
        "run", *write_matrix(tmp_path / "old", X, names), "-o", tmp_path / "out", *flags
    ).ok()
    order = [0, 1, *np.random.default_rng(0).permutation(np.arange(2, 55))]
    new = np.column_stack([np.full(200, 9), topics(seed=1)[0].toarray()[:, order]])
    given = write_matrix(tmp_path / "new", new, ["extra", *(names[j] for j in order)])
    for method in "sib", "pairwise":
        outcome = narrows_cli("assign", tmp_path / "out", *given, "-m", method)
        fitted = narrows.open_store(tmp_path / "out").labels(method)
        assert np.mean(clusters(outcome) == fitted) >= 0.98
        assert f"Unseen mass: {9 * 200 / new.sum():.1%}" in outcome.err
        assert "5 of the store's columns are not in the input" in outcome.err


def test_columns_that_cannot_be_aligned_are_refused(narrows_cli, corpus, store, tmp_path):
    X = topics()[0]
    narrows_cli("assign", store, *write_matrix(tmp_path / "m", X)).refused(
        "60 columns", "--column-names"
    )
    named = write_matrix(tmp_path / "m", X, [f"g{j}" for j in range(60)])
    narrows_cli("assign", store, *named).refused("lacks 26 of the store's 26", "'g0'")
    narrows_cli("run", named[0], "-o", tmp_path / "bare", "-k", 4, *QUICK).ok()
    narrows_cli("assign", tmp_path / "bare", corpus).refused("no names")
    results = narrows.open_store(tmp_path / "bare")
    assert results.assign(X)["cluster"].tolist() == results.labels().tolist()
    with pytest.raises(narrows.InputError, match="Negative"):
        results.assign(-X)


def test_new_points_and_new_rows_of_similarities(narrows_cli, tmp_path):
    rng, truth = np.random.default_rng(0), np.arange(150) % 3
    points = np.array([[1, 1], [9, 1], [1, 9]])[truth] + rng.normal(0, 0.5, (150, 2))
    points[120] = 0
    near = np.exp(-((points[:, None] - points[:120]) ** 2).sum(axis=2) / 9)
    cases = {
        "vectors": (points, "--set", "pairwise.measure=l2"),
        "similarities": (near,),
    }
    for kind, (X, *flags) in cases.items():
        flags += ["-o", tmp_path / kind, "-m", "pairwise", "--kind", kind, "-k", 3, *QUICK]
        narrows_cli("run", *write_matrix(tmp_path / "old", X[:120]), *flags).ok()
        placed = clusters(
            narrows_cli("assign", tmp_path / kind, *write_matrix(tmp_path / "new", X[120:]))
        )
        assert (
            adjusted_rand_score(truth, [*narrows.open_store(tmp_path / kind).labels(), *placed])
            == 1
        )


def test_a_model_that_has_placed_texts_learns_the_words_of_an_update():
    first = [record["text"] for record in month(1, each=20)]
    later = [record["text"] for record in month(2, {6: 40}, each=5)]
    model = narrows.Themes(6, settings={"restarts": 2}).fit(first)
    texts = ["s6w1 s6w2 s6w3", "s0w1 s0w2 unheard"]
    assert [*model.predict(texts)] == [-1, model.labels_[0]]
    model.update(later)
    assert model.labels_[-1] >= 6
    assert [*model.predict(texts)] == [model.labels_[-1], model.labels_[0]]

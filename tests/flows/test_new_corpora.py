"""`assign`, `rerun` and `compare`."""

import json
from collections import Counter

import numpy as np
import pytest
from driving import NARROWS, call, snapshot, write_matrix
from planted import THEMES, documents, nested, topics, write_corpus
from posing import PLAIN
from sklearn.metrics import adjusted_rand_score

import narrows

QUICK = ("--restarts", 2, "--recombine", 0)


def clusters(outcome):
    return [int(row["cluster"]) for row in outcome.rows()]


@pytest.fixture
def store(narrows_cli, corpus, tmp_path):
    narrows_cli("run", corpus, "-o", tmp_path / "out", "-k", "2..5", *QUICK).ok()
    return tmp_path / "out"


def test_new_text_is_labelled_from_the_store_alone(narrows_cli, tmp_path):
    records = [{"name": r["id"], "body": r["text"]} for r in documents()]
    old, stop = write_corpus(tmp_path / "old.jsonl", records), tmp_path / "stop"
    stop.write_text("day\n")
    flags = ("--text-column", "body", "--id-column", "name", "--stop-words", stop, "-k", 4)
    narrows_cli("run", old, "-o", tmp_path / "out", "-m", ",".join(PLAIN), *flags, *QUICK).ok()
    old.unlink(), stop.unlink()
    texts = [f"{words.upper()} day the zebra" for words in THEMES.values()] + ["zebra", "day", ""]
    new = write_corpus(
        tmp_path / "new.jsonl", [{"name": f"n{i}", "body": t} for i, t in enumerate(texts)]
    )
    before = snapshot(tmp_path / "out")
    for method in PLAIN:
        outcome = narrows_cli("assign", tmp_path / "out", new, "-m", method, "--unseen")
        fitted = narrows.open_store(tmp_path / "out").labels(method)
        assert clusters(outcome) == [*fitted[::30], -1, -1, -1]
        assert [float(row["unseen"]) for row in outcome.rows()] == [1 / 8] * 4 + [1, 0, 0]
        assert outcome.rows()[0]["id"] == "n0"
        assert "Unseen mass: 15.2%" in outcome.err
    assert snapshot(tmp_path / "out") == before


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


def test_rerun_gives_the_same_labels_even_if_the_file_has_changed(narrows_cli, tmp_path):
    given = write_matrix(tmp_path / "m", topics(boost=1)[0])
    flags = ("-k", "3,7", "--seed", 9, "--set", "sib.search=greedy", *QUICK)
    first = narrows_cli("run", *given, "-o", tmp_path / "a", *flags).ok()
    assert narrows_cli("rerun", tmp_path / "a", *given, "-o", tmp_path / "b").ok().out == first.out
    write_matrix(tmp_path / "m", topics(seed=5)[0])
    assert "has changed" in narrows_cli("rerun", tmp_path / "b", "-o", tmp_path / "c").ok().err
    given[0].unlink()
    narrows_cli("rerun", tmp_path / "c", "-o", tmp_path / "d").ok()
    stores = [narrows.open_store(tmp_path / name) for name in "abcd"]
    assert len({(s.sweep, s.labels(k=7).tobytes()) for s in stores}) == 1
    narrows_cli("verify", tmp_path / "d").ok()
    narrows_cli("rerun", tmp_path / "a", "-o", tmp_path / "e", "--encoding", "cp1252").refused(
        "INPUT"
    )


def test_rerun_on_a_new_corpus_is_run_with_the_old_settings(narrows_cli, corpus, tmp_path):
    (tmp_path / "stop").write_text("ship\n")
    (tmp_path / "labels").write_text("a\nb\n" * 60)
    flags = (
        "-k",
        "3,4",
        "--max-features",
        15,
        "--stop-words",
        tmp_path / "stop",
        "--seed",
        2,
        *QUICK,
    )
    narrows_cli("run", corpus, "-o", tmp_path / "a", *flags, "--labels", tmp_path / "labels").ok()
    new = write_corpus(tmp_path / "new.jsonl", documents(80, seed=1))
    direct = narrows_cli("run", new, "-o", tmp_path / "direct", *flags).ok()
    (tmp_path / "stop").unlink()
    again = narrows_cli("rerun", tmp_path / "a", new, "-o", tmp_path / "b").ok()
    assert (again.out, "Left out --labels" in again.err) == (direct.out, True)


def test_compare_finds_what_is_kept_split_merged_new_and_gone(narrows_cli, tmp_path):
    X, truth, names = nested(5, 2)
    dense, theme = X.toarray(), truth // 2

    def blurred(rows, t):
        """With the words of a theme's two sub-themes shuffled together."""
        own = [
            j for j, name in enumerate(names) if name.startswith((f"s{2 * t}w", f"s{2 * t + 1}w"))
        ]
        copy = rows.copy()
        copy[:, own] = np.random.default_rng(t).permuted(rows[:, own], axis=1)
        return copy

    # Theme 0 is kept, 1 splits, 2 merges, 3 goes and 4 comes.
    old = blurred(blurred(blurred(dense, 0), 1), 3)[theme != 4]
    new = blurred(blurred(blurred(nested(5, 2, seed=1)[0].toarray(), 0), 2), 4)[theme != 3]
    for name, rows, columns in ("old", old, names), ("new", new[:, ::-1], names[::-1]):
        given = write_matrix(tmp_path / name, rows, columns)
        narrows_cli("run", *given, "-o", tmp_path / name, "-k", "3..7", "--restarts", 3).ok()
    stores = tmp_path / "old", tmp_path / "new"
    rows = [
        *map(json.loads, narrows_cli("compare", *stores, "--format", "jsonl").ok().out.splitlines())
    ]
    found = Counter((row["change"], (row["old_terms"] or row["new_terms"])[:2]) for row in rows)
    expected = {("kept", "t0"): 1, ("split", "t1"): 2, ("merged", "t2"): 2}
    assert found == expected | {("gone", "t3"): 1, ("new", "t4"): 1}
    headings = [line for line in narrows_cli("compare", *stores).out.splitlines() if line[0] != " "]
    assert headings == ["Kept: 1", "Split: 1", "Merged: 1", "New: 1", "Gone: 1"]


def test_compare_within_one_store_and_with_nothing_in_common(narrows_cli, store, tmp_path):
    same = narrows_cli("compare", store, store, "--format", "csv").rows()
    assert [(r["change"], r["old_cluster"], r["new_cluster"]) for r in same] == [
        ("kept", c, c) for c in "0123"
    ]
    assert "Merged: 1" in narrows_cli("compare", store, store, "--new-k", 3).ok().out
    narrows_cli(
        "run", *write_matrix(tmp_path / "m", topics()[0]), "-o", tmp_path / "b", "-k", 2
    ).ok()
    narrows_cli("compare", store, tmp_path / "b").refused("no column in common")
    narrows_cli("compare", store, tmp_path / "b", "-k", 3).refused(
        tmp_path / "b", "no result at k = 3"
    )


def test_compare_matches_vectors_on_the_columns_that_both_have(narrows_cli, tmp_path):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, 8)) + 4 * rng.normal(size=(3, 8))[np.arange(150) % 3]
    points[:, -1] *= 1000
    for name, width in ("narrow", 4), ("wide", 8):
        table = write_matrix(tmp_path / name, points[:, :width], "abcdefgh"[:width])
        flags = "--kind", "vectors", "-m", "kmeans", "--set", "kmeans.standardise=true", "-k", 3
        narrows_cli("run", *table, "-o", tmp_path / name, *flags, *QUICK).ok()
    changes = narrows_cli("compare", tmp_path / "narrow", tmp_path / "wide", "--format", "csv")
    assert [row["change"] for row in changes.rows()] == ["kept"] * 3


def test_a_result_is_not_written_to_a_url(narrows_cli, store):
    narrows_cli("export", store, "-o", "memory://labels.csv").refused("local files only")

"""`narrows compare`: the themes of two sweeps are matched."""

import json
from collections import Counter

import numpy as np
import pytest
from driving import write_matrix
from planted import nested, topics

QUICK = ("--restarts", 2, "--recombine", 0)


@pytest.fixture
def store(finished):
    return finished.store


@pytest.mark.slow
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
    expected = {("kept", "t0"): 1, ("split", "t1"): 2, ("merged", "s4"): 1, ("merged", "s5"): 1}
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

"""Sweeps of the methods that have a second margin, or a whole tree."""

import io

import anndata
import numpy as np
import pandas as pd
import pytest
from driving import write_matrix
from planted import blocks, views
from scipy.cluster.hierarchy import fcluster
from sklearn.metrics import adjusted_rand_score

import narrows


@pytest.fixture
def tables(tmp_path):
    X, Y, truth = views(240)
    ids = {"id": [f"r{i}" for i in range(240)], "kind": [f"kind {c}" for c in truth]}
    pd.DataFrame(X).add_prefix("x").assign(**ids).to_csv(tmp_path / "x.csv", index=False)
    pd.DataFrame(Y).add_prefix("y").assign(**ids)[::-1].to_parquet(
        tmp_path / "y.parquet", index=False
    )
    np.save(tmp_path / "y.npy", Y)
    return X, Y, truth


def test_two_way_sweeps_both_counts(narrows_cli, tmp_path):
    X, rows, columns = blocks(k=3)
    given, out = write_matrix(tmp_path / "m", X, [f"w{j}" for j in range(90)]), tmp_path / "out"
    ran = narrows_cli(
        "run",
        *given,
        "-o",
        out,
        "-m",
        "two-way",
        "-k",
        "2..4",
        "--k-columns",
        "3,6",
        "--restarts",
        2,
        "--no-held-out",
    )
    assert "the evidence is highest at -k 3 --k-columns 6" in ran.ok().out
    assert "Recommended for two-way@6: k=3, since its evidence" in ran.out
    narrows_cli("export", out).refused("two-way@3, two-way@6")
    exported = narrows_cli("export", out, "--k-columns", 6, "--what", "columns").rows()
    assert adjusted_rand_score(columns, [row["cluster"] for row in exported]) == 1
    table = narrows.open_store(out).blocks("two-way@6")
    assert (len(table), table["count"].sum(), table["surprise"].is_monotonic_decreasing) == (
        18,
        X.sum(),
        True,
    )
    placed = narrows_cli("assign", out, *given, "-m", "two-way", "--k-columns", 6).rows()
    assert adjusted_rand_score(rows, [row["cluster"] for row in placed]) == 1
    assert "against the clusters of columns" in next(out.glob("reports/*/report.html")).read_text()
    assert "12 already done" in narrows_cli("rerun", out, "-o", out).ok().err


def test_aib_runs_once_whatever_the_seed_and_exports_its_tree(narrows_cli, corpus, tmp_path):
    command = ("run", corpus, "-o", tmp_path / "out", "-m", "aib", "-k", "2..6")
    assert "Recommended for aib: k=4" in narrows_cli(*command).ok().out
    assert "5 runs, 5 already done" in narrows_cli(*command, "--seed", 7).ok().err
    linkage = pd.read_csv(
        io.StringIO(narrows_cli("export", tmp_path / "out", "--what", "linkage").ok().out)
    )
    results = narrows.open_store(tmp_path / "out")
    np.testing.assert_allclose(linkage, results.linkage())
    assert adjusted_rand_score(fcluster(results.linkage(), 4, "maxclust"), results.labels()) == 1
    large = ("--set", "aib.max_rows=50", "--set", "aib.leaves=9")
    assert "aib started from 9 sib clusters" in narrows_cli(*command, *large).ok().err
    narrows_cli(*command, *large, "-k", 10).refused("Raise aib.leaves")
    narrows_cli("export", tmp_path / "out", "--what", "blocks").refused("no second margin")


def test_parallel_ib_exports_and_assigns_every_partition(narrows_cli, corpus, tmp_path):
    narrows_cli(
        "run", corpus, "-o", tmp_path / "out", "-m", "parallel-ib", "-k", 2, "--restarts", 2
    ).ok()
    exported = narrows_cli("export", tmp_path / "out").rows()
    assert len({(row["cluster"], row["cluster2"]) for row in exported}) == 4
    assert narrows_cli("assign", tmp_path / "out", corpus).rows() == exported


def test_discriminative_runs_are_keyed_by_their_labels(narrows_cli, tables, tmp_path):
    (X, _, truth), out = tables, tmp_path / "out"
    flags = ("run", tmp_path / "x.csv", "-o", out, "-m", "discriminative", "--restarts", 2, "-k")
    ran = narrows_cli(*flags, "2,4,6", "--label-column", "kind").ok()
    assert ("Recommended for discriminative: k=4" in ran.out, " with kind " in ran.out) == (
        True,
        True,
    )
    cells = narrows.DiscriminativeClustering(4, 0, n_init=2).fit(X, truth)
    assert narrows.open_store(out).labels().tolist() == cells.labels_.tolist()
    assert narrows_cli("assign", out, tmp_path / "x.csv").out == narrows_cli("export", out).out
    (tmp_path / "other.txt").write_text("a\nb\n" * 120)
    again = narrows_cli(*flags, 4, "--labels", tmp_path / "other.txt", "--ignore-columns", "kind")
    assert "0 already done" in again.ok().err


def test_a_second_view_is_paired_by_id_or_by_position(narrows_cli, tables, tmp_path):
    def run(second):
        flags = ("-m", "associative", "-k", 4, "--restarts", 2, "--label-column", "last")
        return narrows_cli(
            "run",
            tmp_path / "x.csv",
            "--second-view",
            tmp_path / second,
            "-o",
            tmp_path / "out",
            *flags,
        ).ok()

    assert "by id" in run("y.parquet").err
    assert "2 already done" in run("y.npy").err
    found = narrows.open_store(tmp_path / "out").partitions()
    assert adjusted_rand_score(tables[2], found["second_cluster"]) > 0.97
    stored = anndata.read_zarr(
        narrows_cli("status", tmp_path / "out", "--json").json()["dataset"]["path"]
    )
    np.testing.assert_array_equal(
        stored.obsm["second"].toarray(), tables[1][stored.obs["position"]]
    )


@pytest.mark.parametrize(
    ("change", "flags", "phrase"),
    [
        (lambda y: y[1:], "-m associative", "lacks 1 of the ids"),
        (lambda y: y[1:].drop(columns="id"), "-m associative", "has 240 rows and the second view"),
        (
            lambda y: y.assign(y1=y["y1"].where(y.index != 5)),
            "-m associative",
            "line 7 has no value for 'y1'",
        ),
        (
            lambda y: y[["id", "y0", "y1"]].assign(y0=1.5, y1=2),
            "-m associative",
            "second view is constant",
        ),
        (None, "-m associative", "needs a second view"),
        (None, "-m discriminative", "needs a label"),
        (None, "-m sib --k-columns 3", "applies only to two-way"),
    ],
)
def test_mistakes(narrows_cli, tables, tmp_path, change, flags, phrase):
    flags = [*flags.split(), "--ignore-columns", "kind"]
    if change:
        change(pd.read_parquet(tmp_path / "y.parquet")).to_csv(tmp_path / "y.csv", index=False)
        flags += ["--second-view", tmp_path / "y.csv"]
    narrows_cli("run", tmp_path / "x.csv", "-o", tmp_path / "out", "-k", 3, *flags).refused(phrase)


def test_text_is_no_vector_and_fractions_are_no_evidence(narrows_cli, corpus, tmp_path):
    narrows_cli("run", corpus, "-o", tmp_path / "a", "-m", "discriminative").refused("gives counts")
    halves = write_matrix(tmp_path / "m", blocks()[0] / 2)
    narrows_cli("run", *halves, "-o", tmp_path / "b", "-m", "bayes-sib").refused("holds fractions")

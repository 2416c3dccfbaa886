import numpy as np
import pytest
from driving import write_matrix
from planted import network, rings, sparse_topics
from scipy.sparse import triu
from sklearn.metrics import adjusted_rand_score

import narrows

POINTWISE = ["kmeans", "kmedians", "medoids", "soft-kmeans", "fuzzy-cmeans", "linkage", "som"]


@pytest.mark.parametrize("flags", [(), ("--reduce", 5)])
def test_each_takes_only_another_m(narrows_cli, corpus, tmp_path, flags):
    methods = ",".join(["sib", "superparamagnetic", *POINTWISE])
    flags += "-m", methods, "-k", "2,4", "--restarts", 2, "--label-column", "label"
    ran = narrows_cli("run", corpus, "-o", tmp_path / "out", *flags)
    assert "Duda-Hart" in ran.ok().out
    results = narrows.open_store(tmp_path / "out")
    for method in methods.split(","):
        assert (results.recommended_k(method), results.levels(method)["ami"].iloc[-1]) == (
            4,
            pytest.approx(1),
        ), method
    for method in POINTWISE:
        assert results.assign(corpus, method)["cluster"].tolist() == results.labels(method).tolist()
    assert sorted(
        map(tuple, results.clusters("som")[["grid_row", "grid_column"]].to_numpy())
    ) == list(np.ndindex(2, 2))


def test_wide_counts_are_reduced_on_workers_and_the_command_says_so(narrows_cli, tmp_path):
    X, truth = sparse_topics(features=3000)
    rows, out = write_matrix(tmp_path / "wide", X), tmp_path / "out"
    command = "run", *rows, "-o", out, "-m", "kmedians,leiden,kmeans", "-k", "3,4", "--restarts", 2
    command += "--set", "leiden.resolution=auto"
    ran = narrows_cli(*command, "--workers", 2).ok()
    assert "For kmedians, leiden, the 3,000 columns are first reduced to 100" in ran.err
    results = narrows.open_store(out)
    for method in "kmedians", "leiden":
        assert adjusted_rand_score(truth, results.labels(method)) > 0.9
        assert results.levels(method)["dimensions"].tolist() == [100, 100]
    assert results.assign(X, "kmedians")["cluster"].tolist() == results.labels("kmedians").tolist()
    narrows_cli("prune", out, "--leftovers", "--yes").ok()
    assert "Already stored the graph" in narrows_cli(*command).ok().err
    refused = narrows_cli(*command, "--kind", "vectors", "--set", "leiden.dimensions=9")
    refused.refused("reduces counts", "--reduce")


def test_methods_that_find_k_run_once(narrows_cli, tmp_path):
    np.save(tmp_path / "rings.npy", rings()[0])
    flags = (
        "-m",
        "superparamagnetic,linkage",
        "--set",
        "linkage.link=single",
        "--set",
        "linkage.threshold=0.5",
        "--restarts",
        2,
    )
    ran = narrows_cli(
        "run", tmp_path / "rings.npy", "--kind", "vectors", "-o", tmp_path / "out", *flags
    ).ok()
    assert ("3 runs" in ran.err, ran.out.count("k=2, since the method finds k itself")) == (True, 2)
    assert (
        len(
            narrows_cli(
                "export", tmp_path / "out", "-m", "superparamagnetic", "--what", "temperatures"
            ).rows()
        )
        == 30
    )
    assert (
        narrows_cli("export", tmp_path / "out", "-m", "linkage").out
        == narrows_cli("export", tmp_path / "out", "-m", "superparamagnetic").out
    )


def test_the_block_table_of_a_network(narrows_cli, tmp_path):
    ties = write_matrix(tmp_path / "ties", network([[0.9, 0.3], [0.3, 0.02]], [20, 80])[0])
    narrows_cli("run", *ties, "-o", tmp_path / "out", "-m", "blockmodel", "-k", "2..3").ok()
    table = (
        narrows.open_store(tmp_path / "out").blocks(k=2).pivot_table("density", "cluster", "other")
    )
    np.testing.assert_allclose(table, [[0.02, 0.3], [0.3, 0.9]], atol=0.05)


def test_roles_that_only_the_directions_tell_apart(narrows_cli, tmp_path):
    cycle, role = np.roll(np.eye(3), 1, axis=1), np.arange(60) % 3
    asks = np.random.default_rng(0).random((60, 60)) < 0.8 * cycle[role][:, role]
    lines = "".join(f"p{i},p{j},1\n" for i, j in np.argwhere(asks))
    (tmp_path / "asks.csv").write_text("from,to,weight\n" + lines)
    flags = "-m", "blockmodel", "-k", "2..4", "--set", "blockmodel.directed=true"
    narrows_cli("run", tmp_path / "asks.csv", "-o", tmp_path / "out", *flags).ok()
    results = narrows.open_store(tmp_path / "out")
    assert results.recommended_k() == 3
    narrows_cli("run", tmp_path / "out", "-o", tmp_path / "again", *flags).ok()
    assert narrows.open_store(tmp_path / "again").sweep == results.sweep
    roles = [int(name[1:]) % 3 for name in results.ids]
    cluster_of = dict(zip(roles, results.labels(), strict=True))
    assert [cluster_of[role] for role in roles] == results.labels().tolist()
    density = results.blocks().pivot_table("density", "cluster", "other").to_numpy()
    order = [cluster_of[role] for role in range(3)]
    np.testing.assert_allclose(density[order][:, order], 0.8 * cycle, atol=0.06)


def test_a_triangle_of_ties_is_not_taken_for_directed(narrows_cli, tmp_path):
    ties = network([[0.9, 0.3], [0.3, 0.02]], [20, 40])[0]
    flags = "-m", "blockmodel", "-k", 2, "-o"
    narrows_cli("run", *write_matrix(tmp_path / "whole", ties), *flags, tmp_path / "a").ok()
    half = "run", *write_matrix(tmp_path / "half", triu(ties)), *flags, tmp_path / "b"
    narrows_cli(*half).refused("one way only", "blockmodel.directed")
    narrows_cli(*half, "--set", "blockmodel.directed=false").ok()
    first, second = (narrows_cli("export", tmp_path / s, "--what", "blocks").rows() for s in "ab")
    assert first == second


def test_reciprocity_alone_is_no_structure(narrows_cli, tmp_path):
    rng = np.random.default_rng(0)
    pairs = np.triu(rng.random((150, 150)) < 0.2, 1)
    ties = write_matrix(tmp_path / "ties", (pairs | pairs.T) & (rng.random((150, 150)) < 0.95))
    ran = narrows_cli("run", *ties, "-o", tmp_path / "out", "-m", "blockmodel", "-k", "2,4,8")
    assert "no structure found" in ran.ok().out


def test_the_methods_side_by_side(narrows_cli, corpus, tmp_path):
    out = tmp_path / "out"
    flags = "-m", "linkage,sib,kmeans", "--set", "linkage.threshold=0", "--restarts", 2, "-k"
    printed = narrows_cli("run", corpus, "-o", out, *flags, "2,4", "--label-column", "label").ok()
    results = narrows.open_store(out)
    table = results.methods().set_index(["method", "k"]).sort_index()
    for method in "sib", "kmeans":
        for score in "held_out", "ami", "agreement":
            assert table.loc[method][score].tolist() == results.levels(method)[score].tolist()
    scored = table.drop("linkage")
    best = scored.groupby("k")["held_out"].transform("max")
    np.testing.assert_allclose(scored["behind"], best - scored["held_out"], atol=1e-12)
    assert scored["largest_share"].xs(4, level="k").tolist() == [0.25, 0.25]
    *_, heading, first, second, third, verdict = printed.out.splitlines()
    assert [line.split()[0] for line in (heading, third)] == ["method", "linkage"]
    leader, follower = first.split()[0], second.split()[0]
    assert verdict == (
        f"At k=4, {leader} predicts held-out rows best, but not clearly better than {follower}."
    )
    exported = narrows_cli("export", out, "--what", "methods", "-k", 2).rows()
    assert [row["method"] for row in exported] == ["sib", "kmeans"]
    assert "add --held-out" in narrows_cli("run", corpus, "-o", out, *flags, 4).ok().out
    alone = narrows_cli("run", corpus, "-o", out, *flags, 4, "--held-out").ok().out
    assert ("only one k was tried" in alone, "may go on rising" in alone) == (True, False)


@pytest.mark.parametrize(
    ("flags", "is_doubted"),
    [
        ("-m kmeans", True),
        ("-m sib", True),
        ("-m kmeans --kind vectors", False),
        ("--kind counts", False),
    ],
)
def test_measurements_do_not_pass_for_counts_in_silence(narrows_cli, tmp_path, flags, is_doubted):
    np.save(table := tmp_path / "t.npy", np.random.default_rng(0).uniform(1, 9, (30, 4)))
    ran = narrows_cli(
        "run", table, "-o", tmp_path / "out", "-k", 2, "--restarts", 1, *flags.split()
    )
    assert ran.code == (2 if flags == "-m kmeans" else 0)  # sib takes only counts.
    assert ("--kind vectors" in ran.err) == is_doubted


@pytest.mark.parametrize(
    ("flags", "doubt", "remedy"),
    [
        ("-m sib,kmeans", "log-tf-idf", "kmeans.weighting=counts"),
        ("-m kmeans --kind vectors", "'3' has 99% of the variance", "kmeans.standardise=true"),
    ],
)
def test_a_baseline_is_not_handicapped_in_silence(narrows_cli, tmp_path, flags, doubt, remedy):
    np.save(
        table := tmp_path / "t.npy", np.random.default_rng(0).integers(1, [9, 9, 9, 900], (30, 4))
    )
    run = "run", table, "-o", tmp_path / "out", "-k", 2, "--restarts", 1, *flags.split()
    warned = narrows_cli(*run).ok().err
    assert (doubt in warned, remedy in warned) == (True, True)
    assert doubt not in narrows_cli(*run, "--set", remedy).ok().err


def test_the_method_that_cannot_take_the_input_is_named(narrows_cli, corpus, tmp_path):
    narrows_cli("run", corpus, "-o", tmp_path / "out", "-m", "sib,blockmodel").refused(
        "blockmodel takes similarities, not counts"
    )


def test_a_remedy_that_is_in_force_is_not_offered(narrows_cli, tmp_path):
    points = np.random.default_rng(0).normal(size=(60, 3))
    points[0] = 100
    np.save(tmp_path / "t.npy", points)
    command = "run", tmp_path / "t.npy", "-o", tmp_path / "out", "--kind", "vectors", "-k", 2
    assert "Try link=complete, or --reduce" in narrows_cli(*command, "-m", "linkage").ok().err
    flags = "-m", "linkage", "--set", "linkage.link=complete", "--reduce", 2
    assert "Try a much larger k." in narrows_cli(*command, *flags).ok().err

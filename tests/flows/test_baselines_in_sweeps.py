import numpy as np
import pytest
from driving import write_matrix
from planted import network, rings
from scipy.sparse import eye_array

import narrows

POINTWISE = ["kmeans", "kmedians", "medoids", "soft-kmeans", "fuzzy-cmeans", "linkage", "som"]


@pytest.mark.parametrize("flags", [(), ("--reduce", 5)])
def test_each_takes_only_another_m(narrows_cli, corpus, tmp_path, flags):
    methods = ",".join(["sib", "superparamagnetic", *POINTWISE])
    ran = narrows_cli(
        "run",
        corpus,
        "-o",
        tmp_path / "out",
        "-m",
        methods,
        "-k",
        "2,4",
        "--restarts",
        2,
        "--label-column",
        "label",
        *flags,
    )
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


@pytest.mark.parametrize(
    ("flags", "need"),
    [
        ("-m linkage", "rows x rows"),
        ("-m soft-kmeans --set soft-kmeans.covariance=diagonal", "rows x columns"),
    ],
)
def test_dense_memory_is_refused_in_advance(narrows_cli, tmp_path, flags, need):
    large = write_matrix(tmp_path / "m", eye_array(30_000))
    narrows_cli(
        "run", *large, "-o", tmp_path / "out", "--memory-limit", "2GB", *flags.split()
    ).refused(need, "No run was started")

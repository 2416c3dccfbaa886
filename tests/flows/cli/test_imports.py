"""What the command loads."""

import sys

import pytest
from driving import call


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import narrows; narrows.SIB; narrows.open_store", {"prefect", "distributed"}),
        (
            "import narrows.flows.cli.arguments as c; c.parse_arguments(['methods'])",
            {"numpy", "numba", "dask", "zarr"},
        ),
        ("import narrows.flows.stages.order", {"prefect", "sklearn"}),
    ],
)
def test_nothing_heavy_is_imported_unasked(statement, unwanted):
    loaded = call(sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)").ok().out
    assert not unwanted & set(loaded.split())


@pytest.mark.slow
def test_a_local_run_needs_no_name_that_windows_lacks(corpus, tmp_path):
    script = """if True:
        import mmap, signal, sys
        import distributed, numba, zarr  # They choose their own ways on Windows.
        del signal.SIGHUP, mmap.MAP_SHARED, mmap.MAP_POPULATE
        from narrows.flows.cli import console
        sys.exit(console())
    """
    flags = "-o", tmp_path / "out", "-k", 2, "--restarts", 1, "--cluster", "none"
    assert "Themes" in call(sys.executable, "-c", script, "run", corpus, *flags).ok().out

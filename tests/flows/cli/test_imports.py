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

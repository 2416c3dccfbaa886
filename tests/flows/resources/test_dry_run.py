"""The estimates of tasks and memory that are made before any work starts."""

import pytest
from driving import snapshot, write_matrix
from scipy.sparse import eye_array
from sweeping import RUNS

import narrows


def test_a_dry_run_writes_nothing_and_counts_what_is_left(narrows_cli, clean, tmp_path):
    def restarts(store, *flags):
        lines = narrows_cli(*clean.arguments(store, "--dry-run", *flags)).ok().out.splitlines()
        assert lines[0].startswith(f"Sweep {narrows.open_store(clean.store).sweep}: 12,000 rows")
        return next(line.split()[2:4] for line in lines if "sib restarts" in line)

    before = snapshot(clean.store)
    assert restarts(tmp_path / "new") == [str(RUNS), str(RUNS)]
    assert restarts(clean.store) == [str(RUNS), "0"]
    assert int(restarts(tmp_path / "new", "--shard", "1/2")[0]) == RUNS // 2
    assert (snapshot(clean.store), (tmp_path / "new").exists()) == (before, False)


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_a_plan_that_cannot_fit_is_refused_with_the_remedy(narrows_cli, clean, tmp_path, flags):
    outcome = narrows_cli(
        "run", clean.input, "-o", tmp_path, "-m", "ib", "-k", 5000, "--memory-limit", "1GB", *flags
    )
    assert outcome.code == 2
    assert "No run was started. Either give each worker" in outcome.err
    assert not list(tmp_path.glob("sweeps/*-*"))
    if not flags:
        narrows_cli("prune", tmp_path, "--leftovers", "--yes").ok()
    assert not list(tmp_path.glob("*/*-*"))


@pytest.mark.parametrize(
    ("flags", "need"),
    [
        ("-m linkage", "rows x rows"),
        (
            "-m soft-kmeans --set soft-kmeans.covariance=diagonal --set soft-kmeans.dimensions=0",
            "rows x columns",
        ),
    ],
)
def test_dense_memory_is_refused_in_advance(narrows_cli, tmp_path, flags, need):
    large = write_matrix(tmp_path / "m", eye_array(30_000))
    narrows_cli(
        "run", *large, "-o", tmp_path / "out", "--memory-limit", "2GB", *flags.split()
    ).refused(need, "No run was started")

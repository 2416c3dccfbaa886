"""The installed command with its embedded cluster: workers, kills and races."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
import scipy.sparse as sp
from driving import NARROWS, call, finish, finished_runs, snapshot, start
from planted import topics

from narrows import open_store

RUNS = 120


def command(folder, out, *flags):
    return NARROWS, "run", folder / "m.npz", "-o", out, "-k", "3..8", "--restarts", 20, *flags


def answer(store):
    results = open_store(store)
    return [results.labels(k=k).tolist() for k in range(3, 9)], results.runs["objective"].tolist()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    sp.save_npz(folder / "m.npz", topics(12000, 100, 5, tokens=15, boost=1)[0])
    call(*command(folder, folder / "out", "--workers", 1)).ok()
    return folder, answer(folder / "out")


def wait_for_runs(process, store, count):
    deadline = time.monotonic() + 200
    while len(finished_runs(store)) < count:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_stopped_half_way_it_does_only_the_rest(clean, tmp_path, how):
    folder, expected = clean
    process = start(*command(folder, tmp_path, "--workers", 2))
    wait_for_runs(process, tmp_path, RUNS // 4)
    os.killpg(process.pid, how)
    stopped = finish(process)
    if how == signal.SIGINT:
        assert (stopped.code, "Traceback" in stopped.err) == (130, False), stopped.err
    done, kept = len(finished_runs(tmp_path)), snapshot(tmp_path / "runs")
    assert done < RUNS
    again = call(*command(folder, tmp_path, "--workers", 1, "--threads", 2)).ok()
    assert f"{done} already done, {RUNS - done} to do" in again.err
    assert kept.items() <= snapshot(tmp_path / "runs").items()
    assert answer(tmp_path) == expected


def test_two_commands_at_once_both_end_well_and_listen_only_on_loopback(clean, tmp_path):
    folder, expected = clean
    processes = [start(*command(folder, tmp_path, "--workers", 1)) for _ in range(2)]
    wait_for_runs(processes[0], tmp_path, 5)
    listening = set()
    for parent in map(psutil.Process, (process.pid for process in processes)):
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                listening |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    first, second = (finish(process).ok() for process in processes)
    assert listening == {"127.0.0.1"}
    assert first.out == second.out
    assert answer(tmp_path) == expected
    call(NARROWS, "status", tmp_path).ok()


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import narrows; narrows.SIB; narrows.open_store", {"prefect", "distributed"}),
        ("import narrows.flows.cli as c; c.build_parser()", {"numpy", "numba", "dask", "zarr"}),
        ("import narrows.flows.worker", {"prefect", "sklearn"}),
    ],
)
def test_nothing_heavy_is_imported_unasked(statement, unwanted):
    loaded = call(sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)").ok().out
    assert not unwanted & set(loaded.split())

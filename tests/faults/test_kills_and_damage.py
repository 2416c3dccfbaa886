"""After any fault the same command gives the clean answer, and keeps every intact run."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress

import pytest
from driving import NARROWS, call, finish, finished_runs, kill, listed, snapshot, start
from servers import Dask, family, listening, until
from sweeping import RUNS, answer, wait_for_runs


def finishes(narrows_cli, clean, store):
    done, kept = len(finished_runs(store)), snapshot(store / "runs")
    again = narrows_cli(*clean.arguments(store)).ok()
    assert f"{done} already done, {RUNS - done} to do" in again.err
    assert kept.items() <= snapshot(store / "runs").items()
    assert len(finished_runs(store)) == RUNS
    assert answer(store) == clean.answer


@pytest.mark.parametrize(
    ("how", "flags"),
    [
        (signal.SIGINT, ("--workers", 2)),
        (signal.SIGTERM, ("--cluster", "none")),
        (signal.SIGHUP, ("--cluster", "none")),
    ],
    ids=["ctrl-c", "terminated", "terminal closed"],
)
def test_stopped_half_way(narrows_cli, clean, tmp_path, how, flags):
    process = start(*clean.command(tmp_path, *flags))
    wait_for_runs(process, tmp_path, RUNS // 4)
    os.killpg(process.pid, how)
    stopped = finish(process)
    assert (stopped.code, "Traceback" in stopped.err) == (130, False), stopped.err
    assert len(finished_runs(tmp_path)) < RUNS
    finishes(narrows_cli, clean, tmp_path)


def test_the_client_is_killed_and_its_workers_end_too(narrows_cli, clean, tmp_path):
    process = start(*clean.command(tmp_path, "--workers", 2))
    wait_for_runs(process, tmp_path, RUNS // 4)
    others = family(process)[1:]
    process.kill()
    finish(process)
    until(lambda: all(not p.is_running() or p.status() == "zombie" for p in others), 30)
    finishes(narrows_cli, clean, tmp_path)


def test_twenty_kills_at_random_moments(narrows_cli, clean, tmp_path):
    """Each comes a random time after a random number of further records, through every stage."""
    rng, seen = random.Random(0), {}

    def records():
        return listed(tmp_path, "*/*-*/zarr.json")

    total = len(list(clean.store.glob("*/*-*/zarr.json")))
    goals = [0, 1, *sorted(rng.sample(range(2, total - 2), 16)), total - 2, total - 1]
    for goal in goals:
        flags = ("--workers", 2) if rng.random() < 0.5 else ("--cluster", "none", "--threads", 2)
        process = start(*clean.command(tmp_path, *flags, "--checkpoint-minutes", 0.0003))

        def is_due(process=process, goal=goal, seen=seen):
            with suppress(FileNotFoundError):  # A checkpoint may go while it is listed.
                lasting = [path for path in records() if "checkpoints" not in path.parts]
                if process.poll() is not None:
                    return True
                return (tmp_path / "zarr.json").exists() and len(lasting) >= max(
                    goal, len(seen) + bool(goal)
                )

        until(is_due, pause=0.02)
        time.sleep(rng.uniform(0, 0.02))
        kill(process)
        finish(process)
        now = {path: path.read_bytes() for path in records() if "checkpoints" not in path.parts}
        assert seen.items() <= now.items()
        seen = now
    finishes(narrows_cli, clean, tmp_path)
    assert len(list(tmp_path.glob("derived/*/zarr.json"))) == len(
        list(clean.store.glob("derived/*/zarr.json"))
    )
    narrows_cli("verify", tmp_path).ok()


def test_a_worker_is_killed_and_then_the_scheduler(narrows_cli, clean, tmp_path):
    store = tmp_path / "out"
    with Dask(tmp_path / "dask") as dask:
        scheduler, workers = dask.scheduler(), dask.workers("a", "b")
        process = start(*clean.command(store, *dask.flags))
        wait_for_runs(process, store, 4)
        kill(workers[0])
        wait_for_runs(process, store, RUNS // 2)
        kill(scheduler)
        lost = finish(process)
    assert (lost.code, "Traceback" in lost.err) == (1, False), lost.err
    assert f"Lost the Dask scheduler at {dask.address}" in lost.err
    assert not list(store.glob("failures/*-*"))
    done = len({path.parent.name.partition("-")[0] for path in finished_runs(store)})
    assert f"{done} already done" in narrows_cli(*clean.arguments(store)).ok().err
    assert answer(store) == clean.answer


def test_two_commands_at_once_both_end_well_and_listen_only_on_loopback(clean, tmp_path):
    processes = [start(*clean.command(tmp_path, "--workers", 1)) for _ in range(2)]
    wait_for_runs(processes[0], tmp_path, 5)
    assert listening(processes[0]) | listening(processes[1]) == {"127.0.0.1"}
    first, second = (finish(process).ok() for process in processes)
    assert first.out == second.out
    assert answer(tmp_path) == clean.answer
    call(NARROWS, "status", tmp_path).ok()


@pytest.mark.parametrize("fault", ["flipped bit", "deleted chunk"])
@pytest.mark.parametrize("chunk", ["runs/*/rows/c/0", "datasets/*/X/indices/c/0"])
def test_damage(narrows_cli, clean, tmp_path, fault, chunk):
    store = shutil.copytree(clean.store, tmp_path / "out")
    path = next(store.glob(chunk))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.unlink() if fault == "deleted chunk" else path.write_bytes(content)
    assert narrows_cli("status", store).code == 1
    again = narrows_cli(*clean.arguments(store)).ok()
    assert f"already done, {int(chunk.startswith('runs'))} to do" in again.err
    assert answer(store) == clean.answer
    narrows_cli("verify", store).ok()

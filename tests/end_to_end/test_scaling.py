"""Shards, and fits that are split over real workers, give the answer of one process."""

import threading

import pytest
from distributed import Client
from driving import NARROWS, call, finish, finished_runs, kill, listed, start
from planted import nested, topics
from scipy.sparse import save_npz
from servers import Dask, until
from sharing import share_small_fits
from sweeping import RUNS, answer

import narrows
from narrows.flows.stages.workers.pool import ExecutorPool
from narrows.matrix import blocked as matrix


@pytest.mark.parametrize("first", [0, 1])
def test_three_shards_and_one_call_that_finishes(narrows_cli, clean, tmp_path, first):
    if first:
        narrows_cli(*clean.arguments(tmp_path, "--prepare-only")).ok()
        assert not finished_runs(tmp_path)
    shards = [start(*clean.command(tmp_path, "--shard", f"{first + i}/3")) for i in range(3)]
    for shard in shards:
        ended = finish(shard).ok()
        assert (ended.out, "To finish sweep" in ended.err) == ("", True)
    assert len(finished_runs(tmp_path)) == RUNS
    last = narrows_cli(*clean.arguments(tmp_path, "--cluster", "none", "--threads", 2)).ok()
    assert f"{RUNS} already done, 0 to do" in last.err
    assert "refits" not in last.err
    assert answer(tmp_path) == clean.answer


def test_a_split_fit_equals_a_whole_one_even_as_workers_come_and_go(
    narrows_cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(matrix, "BLOCK_NONZEROS", 700)
    save_npz(tmp_path / "m.npz", topics(600, 80, 5, boost=2)[0])
    flags = (
        "run",
        tmp_path / "m.npz",
        "-m",
        "ib,em",
        "-k",
        "3,10",
        "--restarts",
        1,
        "--no-held-out",
        "-o",
    )
    narrows_cli(*flags, tmp_path / "whole").ok()
    narrows_cli(*flags, tmp_path / "split", "--prepare-only").ok()
    with Dask(tmp_path / "dask", tls=True) as dask:
        dask.scheduler()
        workers = dask.workers("a", "b")
        process = start(NARROWS, *flags, tmp_path / "split", "--split-fits", *dask.flags)
        until(lambda: finished_runs(tmp_path / "split") or process.poll() is not None)
        kill(workers[0])
        dask.workers("c")
        assert "Split fits 4/4" in finish(process).ok().err
        narrows_cli(*flags, tmp_path / "x", "--scheduler", dask.address).refused("needs --tls-ca")
    whole, split = (narrows.open_store(tmp_path / name) for name in ("whole", "split"))
    assert split.runs["objective"].tolist() == whole.runs["objective"].tolist()
    for method in "ib", "em":
        assert (split.memberships(method, 10) == whole.memberships(method, 10)).all()


def test_a_worker_of_another_version_is_refused_by_name(clean, tmp_path):
    older = ("--preload", "import narrows; narrows.__version__ = '0.0.1'")
    with Dask(tmp_path / "dask") as dask:
        dask.scheduler()
        waiting = start(*clean.command(tmp_path / "a", *dask.flags))
        until(lambda: listed(tmp_path, "a/sweeps/*/zarr.json"))
        dask.workers("stale", flags=older)
        for outcome in finish(waiting), call(*clean.command(tmp_path / "b", *dask.flags)):
            assert (outcome.code, "Traceback" in outcome.err) == (1, False)
            assert "worker stale" in outcome.err
            assert "has narrows 0.0.1" in outcome.err
    assert not finished_runs(tmp_path / "a") + finished_runs(tmp_path / "b")


@pytest.mark.parametrize("fit", [("-m", "sib", "-k", 4), ("-m", "tree", "-k", 16)])
def test_a_shared_fit_is_the_same_on_one_worker_on_two_and_after_a_kill(
    fit, narrows_cli, tmp_path, monkeypatch
):
    share_small_fits(monkeypatch)
    save_npz(tmp_path / "m.npz", nested(coarse=4, fine=4, each=80)[0])
    flags = "run", tmp_path / "m.npz", *fit, "--restarts", 1, "-o"
    steps, total = [], ExecutorPool.total
    with Dask(tmp_path / "dask") as dask:
        dask.scheduler()
        [first] = dask.workers("a")

        def with_a_kill(*arguments):
            steps.append(arguments)
            if len(steps) == 11:
                threading.Timer(0.02, kill, [first]).start()
            return total(*arguments)

        narrows_cli(*flags, tmp_path / "one", *dask.flags).ok()
        dask.workers("b")
        with Client(dask.address) as client:
            client.wait_for_workers(2)
        narrows_cli(*flags, tmp_path / "two", *dask.flags).ok()
        monkeypatch.setattr(ExecutorPool, "total", with_a_kill)
        assert "Lost the worker" in narrows_cli(*flags, tmp_path / "killed", *dask.flags).ok().err
    one, *others = (narrows.open_store(tmp_path / name) for name in ("one", "two", "killed"))
    assert all((other.labels() == one.labels()).all() for other in others)

"""Workers that freeze or die, jobs that never start, and a cluster that others could reach."""

import os
import signal
import sys
import threading
import time

import pytest
from distributed import Client, Security
from driving import NARROWS, call, finish, finished_runs, start
from servers import Dask, family, free_ports, until
from sweeping import answer, wait_for_runs

from narrows.errors import ExecutorError, NarrowsError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors import executor, job_watchdog, worker_watch
from narrows.flows.executors.executor import Executor


def test_a_frozen_worker_is_reported_and_its_task_moves(clean, tmp_path):
    process = start(*clean.command(tmp_path, "--workers", 2))
    wait_for_runs(process, tmp_path, 4)
    worker = next(p for p in family(process)[1:] if p.ppid() != process.pid)
    worker.suspend()
    assert "has been frozen or paused for 36 s. Moving its tasks" in finish(process).ok().err
    assert answer(tmp_path) == clean.answer
    until(lambda: not worker.is_running() or worker.status() == "zombie", 30)


def test_workers_of_a_shared_scheduler_that_freeze_or_die(
    narrows_cli, clean, tmp_path, monkeypatch
):
    monkeypatch.setattr(worker_watch, "PATIENCE", 6)
    with Dask(tmp_path / "dask") as dask:
        dask.scheduler()
        frozen, killed, _ = dask.workers("a", "b", "c")

        def faults():
            until(lambda: len(finished_runs(tmp_path / "out")) > 3)
            os.killpg(frozen.pid, signal.SIGSTOP)
            os.killpg(killed.pid, signal.SIGKILL)

        threading.Thread(target=faults, daemon=True).start()
        ran = narrows_cli(*clean.arguments(tmp_path / "out", *dask.flags)).ok()
    assert (ran.err.count("Lost the worker"), ran.err.count("Moving its tasks")) == (1, 1), ran.err
    assert answer(tmp_path / "out") == clean.answer


def test_a_worker_that_pauses_is_planned_below_its_pause(tmp_path):
    with Dask(tmp_path, DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE="0.45") as dask:
        dask.scheduler()
        dask.workers("a")
        with Client(dask.address) as client, Executor(ExecutorOptions(scheduler=dask.address)) as e:
            client.wait_for_workers(1)
            [worker] = client.scheduler_info()["workers"].values()
            assert e.capacity.memory == pytest.approx(worker["memory_limit"] / 2)


def test_the_embedded_cluster_admits_no_client_without_its_key():
    with Executor(ExecutorOptions(workers=1)) as cluster:
        client = cluster.backend._client
        addresses = [client.scheduler.address, *client.nthreads()]
        addresses += [worker["nanny"] for worker in client.scheduler_info()["workers"].values()]
        assert all(address.startswith("tls://127.0.0.1") for address in addresses)
        plain = addresses[0].replace("tls", "tcp"), None
        for address, security in plain, (addresses[0], Security.temporary()):
            with pytest.raises(OSError):
                Client(address, security=security, timeout=1, set_as_default=False)


def test_a_scheduler_that_is_down_is_a_passing_fault(corpus, tmp_path):
    address = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    down = call(NARROWS, "run", corpus, "-o", tmp_path / "out", "--scheduler", address)
    assert (down.code, address in down.err, "Traceback" in down.err) == (1, True, False), down.err


def test_a_long_temporary_folder(corpus, tmp_path):
    (long := tmp_path / ("x" * 100)).mkdir()
    call(NARROWS, "run", corpus, "-o", tmp_path / "out", "-k", 2, "--workers", 1, TMPDIR=long).ok()
    assert list(long.iterdir()) == []


def mock_queue(folder, monkeypatch, **scripts):
    """Put shell scripts in the place of a queue's commands. They note their calls in `folder`."""
    for name, body in scripts.items():
        (folder / name).write_text(f'#!/bin/sh\necho "$@" >> {folder}/{name}.calls\n{body}\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(executor, "CHECK_AFTER", 0.3)


def on_queue(kind, folder, workers=1):
    own = {"use_stdin": False} if kind == "lsf" else {}
    where = {"interface": "lo", "job_folder": str(folder), "job_options": own}
    return Executor(ExecutorOptions(cluster=kind, workers=workers, memory_limit="1GB", **where))


@pytest.mark.parametrize(
    ("kind", "scripts"),
    [
        ("pbs", {"qsub": "echo 71.head", "qstat": "echo '70.head other'", "qdel": ""}),
        ("sge", {"qsub": "echo 'Your job 71'", "qstat": "", "qdel": ""}),
        ("lsf", {"bsub": "echo 71", "bjobs": "echo No unfinished job >&2; exit 255", "bkill": ""}),
    ],
)
def test_jobs_of_any_queue_that_die_unseen_end_the_command(tmp_path, monkeypatch, kind, scripts):
    mock_queue(tmp_path, monkeypatch, **scripts)
    with on_queue(kind, tmp_path) as cluster, pytest.raises(ExecutorError, match="3 jobs ended"):
        cluster.result(cluster.backend.submit(abs, (1,)))


def test_a_queued_job_is_kept_while_others_are_refused(tmp_path, monkeypatch):
    sbatch = f"mkdir {tmp_path}/full 2>/dev/null && echo 71 && exit; echo MaxSubmitJobs >&2; exit 1"
    hidden = 'case "$*" in *--all*) echo 71; esac'  # The job's partition is hidden.
    mock_queue(tmp_path, monkeypatch, sbatch=sbatch, squeue=hidden, scancel="")
    monkeypatch.setattr(job_watchdog, "RESUBMIT_EVERY", 0.2)
    with on_queue("slurm", tmp_path, workers=4) as cluster:
        futures = [cluster.backend.submit(time.sleep, (0,)) for _ in range(20)]
        until(lambda: len((tmp_path / "sbatch.calls").read_text().splitlines()) > 8)
        for _ in range(10):
            cluster.backend.check()
        assert not (tmp_path / "scancel.calls").exists()
        assert not any(future.done() for future in futures)
    assert (tmp_path / "scancel.calls").read_text().split() == ["71"]
    with on_queue("slurm", tmp_path) as cluster, pytest.raises(NarrowsError) as refused:
        cluster.backend.slots()
    assert (refused.value.exit_code, "MaxSubmitJobs" in str(refused.value)) == (1, True)


def test_dask_jobqueue_is_imported_in_any_thread_and_leaves_ctrl_c_alone():
    script = """if True:
        import concurrent.futures, signal
        from narrows.flows.executors.job_queues import _cluster_class
        pool = concurrent.futures.ThreadPoolExecutor()
        print(pool.submit(_cluster_class, "pbs").result().__name__)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    """
    assert call(sys.executable, "-c", script).ok().out == "PBSCluster\n"


def test_workers_that_are_slow_to_end_do_not_fail_a_finished_sweep(corpus, tmp_path):
    script = (
        "import sys, distributed; from narrows.flows.cli import main\n"
        "close = distributed.LocalCluster.close\n"
        "def slow(own): close(own); type(own).close = close; raise TimeoutError\n"
        "distributed.LocalCluster.close = slow; sys.exit(main())"
    )
    flags = "-o", tmp_path / "out", "-k", 4, "--restarts", 1, "--workers", 1
    assert "The report: " in call(sys.executable, "-c", script, "run", corpus, *flags).ok().err

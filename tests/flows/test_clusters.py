"""The places where a sweep can run, as far as they need no other program."""

import logging

import pytest
from driving import NARROWS, call, finish, finished_runs, kill, snapshot, start
from planted import topics
from scipy.sparse import save_npz
from servers import Dask, until
from sweeping import RUNS, answer, write_config

import narrows
from narrows.flows.config.compute import JOB_QUEUES, ExecutorOptions
from narrows.flows.executors.backend import Capacity
from narrows.flows.executors.executor import Executor, Job
from narrows.flows.executors.job_queues import _cluster_class, job_arguments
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
    monkeypatch.setattr(matrix, "BLOCK_ENTRIES", 700)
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
        assert "Split fits 2/2" in finish(process).ok().err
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
        until(lambda: list(tmp_path.glob("a/sweeps/*/zarr.json")))
        dask.workers("stale", flags=older)
        for outcome in finish(waiting), call(*clean.command(tmp_path / "b", *dask.flags)):
            assert (outcome.code, "Traceback" in outcome.err) == (1, False)
            assert "worker stale" in outcome.err
            assert "has narrows 0.0.1" in outcome.err
    assert not finished_runs(tmp_path / "a") + finished_runs(tmp_path / "b")


def test_a_program_that_logs_does_not_hear_the_embedded_cluster_start_and_stop(caplog, monkeypatch):
    dask_log = logging.getLogger("distributed")
    monkeypatch.setattr(dask_log, "propagate", True)  # as where logging was set up before Dask
    caplog.set_level(logging.INFO, "distributed")
    with Executor(ExecutorOptions(workers=1)) as cluster:
        assert list(cluster.map(abs, [-1])) == [1]
    assert [r.message for r in caplog.records if r.levelno < logging.WARNING] == []
    assert dask_log.level == logging.INFO


def test_the_longest_tasks_start_first():
    started = []
    with Executor(ExecutorOptions(cluster="none")) as cluster:
        list(cluster.perform("Jobs", [Job(started.append, (cost,), cost) for cost in (1, 9, 3, 7)]))
    assert started == [9, 7, 3, 1]


@pytest.mark.parametrize("kind", JOB_QUEUES)
def test_each_kind_of_job_retires_before_its_time_is_up(kind, tmp_path):
    own = {
        "job_script_prologue": "module load python",
        "worker_extra_args": ["--resources", "x=1"],
    }
    own |= {"disk": "1GB"} if kind == "htcondor" else {"use_stdin": False} if kind == "lsf" else {}
    place = {} if kind == "htcondor" else {"queue": "long", "account": "lab7"}
    options = ExecutorOptions(
        cluster=kind, workers=3, memory_limit="2GB", walltime="1-02:00:00", job_options=own, **place
    )
    arguments = job_arguments(options, Capacity(3, 2, 2 * 10**9), tmp_path)
    for name in "silence_logs", "scheduler_options":
        del arguments[name]  # The cluster takes these itself.
    script = _cluster_class(kind).job_cls("tls://head:1", name="w", **arguments).job_script()
    expected = [
        "--lifetime 93300s",
        "--nthreads 2",
        "module load python",
        "--resources x=1",
        *place.values(),
    ]
    assert [part for part in expected + ["26:00"] * bool(place) if part not in script] == []


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--shard 4/3", "I at most N"),
        ("--shard 0/0", "I at most N"),
        ("--cluster slurm", "needs --workers"),
        ("--cluster slrum", "'slurm'"),
        ("--workers 1 --queue long", "--queue applies only to jobs"),
        ("--workers 1 --tls-ca a.pem", "--scheduler tls://"),
        ("--cluster none --workers 2", "Give --threads"),
        ("--cluster slurm --workers 2 --memory-limit 1GB --walltime 2h", "04:00:00"),
        ("--cluster slurm --workers 2 --memory-limit 1GB --queue a;b", "queue = 'a;b'"),
        ("--workers 1 --job-option big", "KEY=VALUE"),
        ("--workers 1 --split-fits", "applies only to ib"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(
    narrows_cli, corpus, tmp_path, flags, phrase
):
    narrows_cli("run", corpus, "-o", tmp_path / "out", *flags.split()).refused(phrase)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("url", ["s3://key:hunter2@bucket/x", "s3://bucket/x?secret=hunter2"])
def test_a_credential_in_a_stores_url_is_refused_and_not_shown(narrows_cli, corpus, url):
    outcome = narrows_cli("run", corpus, "-o", url)
    outcome.refused("AWS_SECRET_ACCESS_KEY")
    assert "hunter2" not in outcome.err


@pytest.mark.parametrize("secret", ["hunter2", "ab/hunter2+c"])
def test_a_credential_in_an_inputs_url_is_refused_and_not_shown(narrows_cli, tmp_path, secret):
    outcome = narrows_cli("run", f"s3://KEY:{secret}@bucket/a.jsonl", "-o", tmp_path)
    outcome.refused("Name the input as s3://bucket/a.jsonl")
    assert "hunter2" not in outcome.err


@pytest.mark.parametrize("flags", [("--cluster", "none"), ("--shard", "1/2"), ()])
def test_flags_replace_the_cluster_of_a_config(narrows_cli, corpus, tmp_path, flags):
    slurm = {"cluster": "slurm", "workers": 50, "memory_limit": "4GB", "queue": "short"}
    config = write_config(
        tmp_path / "c.toml", slurm | {"input": str(corpus), "output": "out", "k": 3}
    )
    assert "jobs" not in narrows_cli("run", "--config", config, *flags).ok().err.replace(
        str(tmp_path), ""
    )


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

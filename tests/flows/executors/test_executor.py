"""The places where a sweep can run, as far as they need no other program."""

import gc
import logging
from fractions import Fraction
from functools import partial

import pytest

from narrows.flows.config.compute import JOB_QUEUES, ExecutorOptions
from narrows.flows.executors.backend import Capacity
from narrows.flows.executors.executor import Call, Executor
from narrows.flows.executors.job_queues import _cluster_class, job_arguments
from narrows.flows.executors.machine_memory import machine_memory


def test_a_program_that_logs_does_not_hear_the_embedded_cluster_start_and_stop(caplog, monkeypatch):
    dask_log = logging.getLogger("distributed")
    monkeypatch.setattr(dask_log, "propagate", True)  # as where logging was set up before Dask
    caplog.set_level(logging.INFO, "distributed")
    with Executor(ExecutorOptions(workers=1)) as cluster:
        assert list(cluster.in_order([int])) == [0]
    assert [r.message for r in caplog.records if r.levelno < logging.WARNING] == []
    assert dask_log.level == logging.INFO


def test_the_command_keeps_no_arguments_of_tasks_that_have_ended():
    with Executor(ExecutorOptions(workers=1)) as cluster:
        for _ in range(30):
            assert list(cluster.in_order([partial(len, [Fraction(1, 3)])])) == [1]
        gc.collect()
        assert sum(type(thing) is Fraction and thing * 3 == 1 for thing in gc.get_objects()) < 10


def test_the_longest_tasks_start_first():
    started = []
    with Executor(ExecutorOptions(cluster="none")) as cluster:
        list(
            cluster.perform("Jobs", [Call(started.append, (cost,), cost) for cost in (1, 9, 3, 7)])
        )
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


def test_sge_is_asked_for_memory_and_cores(tmp_path):
    def asked(**own):
        options = ExecutorOptions(cluster="sge", workers=1, memory_limit="4GiB", job_options=own)
        arguments = job_arguments(options, Capacity(1, 4, 2**32), tmp_path)
        return arguments["resource_spec"], arguments["job_extra_directives"]

    assert asked() == ("mem_free=1024M", ["-pe smp 4"])
    own = {"resource_spec": "m_mem_free=1G", "job_extra_directives": "-pe threads 4"}
    assert asked(**own) == ("m_mem_free=1G", ["-pe threads 4"])


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/slurm/job_7/step_0/task_0", "slurm/job_7/memory.max"),
        ("5:cpu:/\n4:memory:/slurm/job_7/step_0", "memory/slurm/job_7/memory.limit_in_bytes"),
    ],
)
def test_the_memory_limit_of_a_control_group_above_the_process(tmp_path, groups, file):
    files = {"proc/self/cgroup": groups, f"sys/fs/cgroup/{file}": "5000000\n"}
    for name, content in (files | {"sys/fs/cgroup/slurm/memory.max": "max\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert machine_memory(tmp_path) == 5_000_000

"""The back end whose workers are batch jobs, submitted through dask-jobqueue.

The number of jobs follows the amount of work, and each worker retires before its job's time limit.
"""

import logging
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dask.config
from distributed import Client

from narrows.errors import InputError, TransientError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.backend import Backend, Capacity
from narrows.flows.executors.dask_backend import DaskBackend
from narrows.flows.executors.embedded import LOOPBACK, WORKER_SETTINGS, new_key, quiet_dask
from narrows.flows.executors.fork_server import ENVIRONMENT
from narrows.flows.executors.job_watchdog import JobWatchdog, patient, reason_of
from narrows.flows.executors.worker_watch import WorkerWatch
from narrows.matrix.scratch.folders import ScratchFolder, remove_abandoned_folders

log = logging.getLogger(__name__)

_CLASSES = {"moab": "MoabCluster", "htcondor": "HTCondorCluster"}  # The others are in capitals.
_WITH_PROJECTS = ("sge", "lsf", "oar")
_LISTS = {"job_script_prologue", "job_extra_directives", "job_directives_skip", "worker_extra_args"}
MARGIN = 300  # the most seconds between a worker's retirement and its job's time limit
IDLE = 60  # seconds after which an idle worker is released
# A queue says such things when it is full or down, and not when the job is at fault.
_PASSING_REFUSAL = re.compile(
    r"MaxSubmit|submit limit|number of jobs|jobs? limit|jobs are allowed|threshold reached|"
    r"temporar|timed out|(unable to|cannot) (contact|connect)|not responding",
    re.IGNORECASE,
)
_SCHEDULER_SETTINGS = {
    "distributed.scheduler.allowed-failures": 20,  # Each pre-emption counts against a long fit.
    "distributed.scheduler.http.routes": [],
    "distributed.deploy.lost-worker-timeout": "2s",  # No nanny restarts a lost worker.
}


def _worker_command() -> str:
    """Return the prefix that sets a worker's environment, leaving the prologue to the user."""
    settings = {
        f"DASK_{key.replace('.', '__').replace('-', '_').upper()}": value
        for key, value in WORKER_SETTINGS.items()
    }
    return shlex.join(["exec", "env", *(f"{k}={v}" for k, v in (ENVIRONMENT | settings).items())])


def job_arguments(options: ExecutorOptions, capacity: Capacity, folder: Path) -> dict[str, Any]:
    """Return the arguments for dask-jobqueue's cluster class.

    `job_options` take precedence, and Dask's config supplies whatever is not set here.
    """
    kind, seconds = options.cluster, options.walltime_seconds
    overrides = {key.replace("-", "_"): value for key, value in options.job_options.items()}

    def configured(name: str) -> Any:
        """Take out the user's value of an argument that has to be merged with ours."""
        return overrides.pop(name, None) or dask.config.get(f"jobqueue.{kind}.{name}", None)

    for name in overrides.keys() & _LISTS:
        if isinstance(overrides[name], str):  # dask-jobqueue would iterate over its characters.
            overrides[name] = [overrides[name]]

    margin = min(MARGIN, seconds // 4)
    walltime = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
    flags = ["--lifetime", f"{seconds - margin}s", "--lifetime-stagger", f"{margin // 4}s"]
    flags += ["--no-dashboard", "--dashboard-address", LOOPBACK]
    flags += ["--preload", "narrows.flows.executors.job_worker"]
    python = configured("python") or shlex.quote(sys.executable)
    arguments = {
        "cores": capacity.threads,
        "processes": 1,
        "memory": f"{capacity.memory}B",
        "nanny": False,
        "job_name": "narrows",
        "walltime": {"htcondor": None, "lsf": walltime}.get(kind, f"{walltime}:{seconds % 60:02}"),
        "queue": options.queue,
        "project" if kind in _WITH_PROJECTS else "account": options.account,
        "interface": options.interface,
        "log_directory": str(folder),
        "silence_logs": logging.CRITICAL,
        "python": f"{_worker_command()} {python}",
        "worker_extra_args": flags + list(configured("worker_extra_args") or ()),
        "scheduler_options": {"dashboard": False, "dashboard_address": LOOPBACK}
        | dict(configured("scheduler_options") or {}),
    }
    if kind == "sge":  # dask-jobqueue asks it for neither memory nor cores.
        per_slot = -(-(capacity.memory or 0) // capacity.threads // 2**20)
        arguments["resource_spec"] = configured("resource_spec") or f"mem_free={per_slot}M"
        directives = list(configured("job_extra_directives") or ())
        if capacity.threads > 1 and not any("-pe " in line for line in directives):
            directives.append(f"-pe smp {capacity.threads}")
        arguments["job_extra_directives"] = directives
    return {name: value for name, value in arguments.items() if value is not None} | overrides


def _cluster_class(kind: str) -> Any:
    try:
        # The import would make Ctrl-C exit with 0, and fail outside the main thread.
        with patch("signal.signal"):
            import dask_jobqueue
    except ImportError:
        remedy = "pip install dask-jobqueue"
        raise InputError(f"`cluster={kind!r}` needs dask-jobqueue: {remedy}") from None
    return getattr(dask_jobqueue, _CLASSES.get(kind, f"{kind.upper()}Cluster"))


async def _submit_first(cluster: Any) -> None:
    """Submit one job, and raise if the queue refuses it."""
    cluster.scale(1)
    await cluster
    for job in cluster.workers.values():
        if job.refusal:
            raise job.refusal


def _close(cluster: Any) -> None:
    """Close a cluster. A job that was never started fails an assertion once all else is closed."""
    with suppress(AssertionError):
        cluster.close()


@contextmanager
def jobs(options: ExecutorOptions, capacity: Capacity, fixed_size: bool) -> Iterator[Backend]:
    """Start a scheduler whose workers are batch jobs, and yield its back end."""
    kind = options.cluster
    folder = Path(options.job_folder).expanduser().absolute()
    if shlex.quote(str(folder)) != str(folder):
        raise InputError(
            f"A job's script cannot name {folder}. Give a `job_folder` with no spaces or symbols."
        )
    cluster_class = _cluster_class(kind)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(quiet_dask())
        stack.enter_context(dask.config.set(_SCHEDULER_SETTINGS))
        remove_abandoned_folders(folder)
        keys = stack.enter_context(ScratchFolder(folder))
        try:
            security = new_key(keys) if options.tls else None
            arguments = {"security": security} | job_arguments(options, capacity, folder)
            cluster = cluster_class(**{"job_cls": patient(cluster_class.job_cls)} | arguments)
            stack.callback(_close, cluster)
            cluster.sync(_submit_first, cluster)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            failure = TransientError if _PASSING_REFUSAL.search(reason_of(error)) else InputError
            raise failure(f"Cannot submit a {kind} job: {reason_of(error)}") from None
        cluster.adapt(
            minimum=capacity.workers if fixed_size else 0,
            maximum=capacity.workers,
            target_duration="100ms",  # This asks for a worker per task, however short the task.
            interval="1s",
            wait_count=IDLE,
        )
        log.info("Up to %d %s jobs; their logs are in %s.", capacity.workers, kind, folder)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        stack.enter_context(WorkerWatch(client, replaces=True))
        yield DaskBackend(client, JobWatchdog(kind, cluster, folder), " The jobs may be queued.")

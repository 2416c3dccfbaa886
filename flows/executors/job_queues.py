"""The back end whose workers are batch jobs, submitted through dask-jobqueue.

The number of jobs follows the amount of work, and each worker retires before its job's time limit.
"""

import logging
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask.config
from distributed import Client, Security

from narrows.errors import ExecutorError, InputError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.backend import Backend, Capacity
from narrows.flows.executors.dask_backend import DaskBackend
from narrows.flows.executors.embedded import LOOPBACK, WORKER_SETTINGS, quiet_dask
from narrows.flows.executors.fork_server import ENVIRONMENT

log = logging.getLogger(__name__)

_CLASSES = {"moab": "MoabCluster", "htcondor": "HTCondorCluster"}  # The others are in capitals.
_WITH_PROJECTS = ("sge", "lsf", "oar")
_LISTS = {"job_script_prologue", "job_extra_directives", "job_directives_skip", "worker_extra_args"}
MARGIN = 300  # the most seconds between a worker's retirement and its job's time limit
IDLE = 60  # seconds after which an idle worker is released
MAX_FAILED_STARTS = 3  # the limit on consecutive jobs that end before their worker connects
_SCHEDULER_SETTINGS = {
    "distributed.scheduler.allowed-failures": 20,  # Each pre-emption counts against a long fit.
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
    return {name: value for name, value in arguments.items() if value is not None} | overrides


class _SlurmWatchdog:
    """Finds Slurm jobs that ended before their worker connected.

    dask-jobqueue would wait for ever for such a job. A call removes these jobs so that they are
    replaced, and raises ExecutorError if too many in a row have failed.
    """

    def __init__(self, cluster: Any, folder: Path) -> None:
        self._cluster, self._folder = cluster, folder
        self._absent: set[str] = set()
        self._failed_starts = 0

    def __call__(self) -> None:
        cluster = self._cluster
        if connected := cluster.observed:
            self._failed_starts = 0
        jobs = {n: job.job_id for n, job in list(cluster.workers.items()) if n not in connected}
        if not jobs:
            return
        command = ["squeue", "--noheader", "--me", "--format=%i"]
        queue = subprocess.run(command, capture_output=True, text=True, check=False)
        absent = {n for n, job in jobs.items() if job not in queue.stdout.split()}
        if queue.returncode:
            absent = set()
        # A job must be absent twice in a row, since a worker that has just retired is absent too.
        dead, self._absent = absent & self._absent, absent
        if not connected:
            self._failed_starts += len(dead)
        if self._failed_starts >= MAX_FAILED_STARTS:
            raise ExecutorError(
                f"{self._failed_starts} jobs ended before their workers connected. Their logs are "
                f"in {self._folder}. The nodes must see that folder and {sys.executable}, and "
                f"reach {cluster.scheduler_address}; `interface` chooses another network."
            )
        if dead:
            cluster.sync(cluster.scale_down, list(dead))


def _cluster_class(kind: str) -> Any:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        import dask_jobqueue
    except ImportError:
        remedy = "pip install dask-jobqueue"
        raise InputError(f"`cluster={kind!r}` needs dask-jobqueue: {remedy}") from None
    if signal.getsignal(signal.SIGINT) != on_interrupt:  # The import makes Ctrl-C exit with 0.
        signal.signal(signal.SIGINT, on_interrupt)
    return getattr(dask_jobqueue, _CLASSES.get(kind, f"{kind.upper()}Cluster"))


async def _submit_first(cluster: Any) -> None:
    """Submit one job, and raise if the queue refuses it.

    The cluster only logs a refusal, so a refused job is submitted again to get the exception.
    """
    cluster.scale(1)
    await cluster
    for job in cluster.workers.values():
        if not job.job_id:
            await job.start()


def _new_keys(folder: Path) -> Any:
    """Write a self-signed certificate that the authority, client, scheduler and workers share."""
    temporary: Any = Security.temporary()
    cert, key = folder / "cert.pem", folder / "key.pem"
    cert.write_text(temporary.tls_ca_file)
    key.touch(0o600)
    key.write_text(temporary.tls_worker_key)
    roles = ("client", "scheduler", "worker")
    files = {f"tls_{r}_{kind}": str(f) for r in roles for kind, f in (("cert", cert), ("key", key))}
    return Security(require_encryption=True, tls_ca_file=str(cert), **files)


def _close(cluster: Any) -> None:
    """Close a cluster. A job that the queue refused fails an assertion once all else is closed."""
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
        keys = stack.enter_context(TemporaryDirectory(prefix=".keys-", dir=folder))
        try:
            security = _new_keys(Path(keys)) if options.tls else None
            arguments = {"security": security} | job_arguments(options, capacity, folder)
            cluster = cluster_class(**arguments)
            stack.callback(_close, cluster)
            cluster.sync(_submit_first, cluster)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            reason = str(error).rpartition("stderr:")[2].partition(". Very likely")[0]
            raise InputError(f"Cannot submit a {kind} job: {' '.join(reason.split())}") from None
        cluster.adapt(
            minimum=capacity.workers if fixed_size else 0,
            maximum=capacity.workers,
            target_duration="100ms",  # This asks for a worker per task, however short the task.
            interval="1s",
            wait_count=IDLE,
        )
        log.info("Up to %d %s jobs; their logs are in %s.", capacity.workers, kind, folder)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        watch = _SlurmWatchdog(cluster, folder) if kind == "slurm" else lambda: None
        yield DaskBackend(client, watch, " The jobs may be queued.")

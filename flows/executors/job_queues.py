"""Workers as batch jobs, through dask-jobqueue: as many as there is work for, and each short."""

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
MARGIN = 300  # seconds from a worker's retirement to its job's end, at most
IDLE = 60  # seconds after which a worker with nothing to do is let go
FALSE_STARTS = 3  # jobs in a row that end before their worker connects
_SCHEDULER_SETTINGS = {
    "distributed.scheduler.allowed-failures": 20,  # Each pre-emption counts against a long fit.
    "distributed.deploy.lost-worker-timeout": "2s",  # No nanny would bring it back.
}


def _worker_command() -> str:
    """With its environment, so that `job_script_prologue` stays the user's."""
    settings = {
        f"DASK_{key.replace('.', '__').replace('-', '_').upper()}": value
        for key, value in WORKER_SETTINGS.items()
    }
    return shlex.join(["exec", "env", *(f"{k}={v}" for k, v in (ENVIRONMENT | settings).items())])


def job_arguments(options: ExecutorOptions, capacity: Capacity, folder: Path) -> dict[str, Any]:
    """Those of dask-jobqueue's cluster. `job_options` win, and Dask's config fills the gaps."""
    kind, seconds = options.cluster, options.walltime_seconds
    own = {key.replace("-", "_"): value for key, value in options.job_options.items()}

    def theirs(name: str) -> Any:
        return own.pop(name, None) or dask.config.get(f"jobqueue.{kind}.{name}", None)

    for name in own.keys() & _LISTS:
        if isinstance(own[name], str):  # dask-jobqueue would take it letter by letter.
            own[name] = [own[name]]

    margin = min(MARGIN, seconds // 4)
    walltime = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
    flags = ["--lifetime", f"{seconds - margin}s", "--lifetime-stagger", f"{margin // 4}s"]
    flags += ["--no-dashboard", "--dashboard-address", LOOPBACK]
    flags += ["--preload", "narrows.flows.executors.job_worker"]
    python = theirs("python") or shlex.quote(sys.executable)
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
        "worker_extra_args": flags + list(theirs("worker_extra_args") or ()),
        "scheduler_options": {"dashboard": False, "dashboard_address": LOOPBACK}
        | dict(theirs("scheduler_options") or {}),
    }
    return {name: value for name, value in arguments.items() if value is not None} | own


class _Watch:
    """dask-jobqueue waits for ever for a job that ended before its worker connected."""

    def __init__(self, cluster: Any, folder: Path) -> None:
        self._cluster, self._folder = cluster, folder
        self._absent: set[str] = set()
        self._false_starts = 0

    def __call__(self) -> None:
        cluster = self._cluster
        if connected := cluster.observed:
            self._false_starts = 0
        jobs = {n: job.job_id for n, job in list(cluster.workers.items()) if n not in connected}
        if not jobs:
            return
        asked = ["squeue", "--noheader", "--me", "--format=%i"]
        queue = subprocess.run(asked, capture_output=True, text=True, check=False)
        absent = {n for n, job in jobs.items() if job not in queue.stdout.split()}
        # Twice running, since a worker that has just retired is absent too.
        dead, self._absent = (set(), set()) if queue.returncode else (absent & self._absent, absent)
        self._false_starts += len(dead) * (not connected)
        if self._false_starts >= FALSE_STARTS:
            raise ExecutorError(
                f"{self._false_starts} jobs ended before their workers connected. Their logs are "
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
        raise InputError(
            f"`cluster={kind!r}` needs dask-jobqueue: pip install dask-jobqueue"
        ) from None
    if signal.getsignal(signal.SIGINT) != on_interrupt:  # The import makes Ctrl-C exit with 0.
        signal.signal(signal.SIGINT, on_interrupt)
    return getattr(dask_jobqueue, _CLASSES.get(kind, f"{kind.upper()}Cluster"))


async def _submit_first(cluster: Any) -> None:
    """The cluster only logs a queue's refusal, so a refused job is submitted again to hear it."""
    cluster.scale(1)
    await cluster
    for job in cluster.workers.values():
        if not job.job_id:
            await job.start()


def _new_keys(folder: Path) -> Any:
    """One certificate is the authority and every member."""
    made: Any = Security.temporary()
    cert, key = folder / "cert.pem", folder / "key.pem"
    cert.write_text(made.tls_ca_file)
    key.touch(0o600)
    key.write_text(made.tls_worker_key)
    roles = ("client", "scheduler", "worker")
    files = {f"tls_{r}_{kind}": str(f) for r in roles for kind, f in (("cert", cert), ("key", key))}
    return Security(require_encryption=True, tls_ca_file=str(cert), **files)


def _close(cluster: Any) -> None:
    with suppress(AssertionError):  # of a job that the queue refused, once all else is closed
        cluster.close()


@contextmanager
def jobs(options: ExecutorOptions, capacity: Capacity, keep_all: bool) -> Iterator[Backend]:
    kind = options.cluster
    folder = Path(options.job_folder).expanduser().absolute()
    if shlex.quote(str(folder)) != str(folder):
        raise InputError(
            f"A job's script cannot name {folder}. Give a `job_folder` with no spaces or signs."
        )
    make = _cluster_class(kind)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(quiet_dask())
        stack.enter_context(dask.config.set(_SCHEDULER_SETTINGS))
        keys = stack.enter_context(TemporaryDirectory(prefix=".keys-", dir=folder))
        try:
            security = _new_keys(Path(keys)) if options.tls else None
            cluster = make(**{"security": security} | job_arguments(options, capacity, folder))
            stack.callback(_close, cluster)
            cluster.sync(_submit_first, cluster)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            reason = str(error).rpartition("stderr:")[2].partition(". Very likely")[0]
            raise InputError(f"Cannot submit a {kind} job: {' '.join(reason.split())}") from None
        cluster.adapt(
            minimum=capacity.workers * keep_all,
            maximum=capacity.workers,
            target_duration="100ms",  # so a worker for each task, however short Dask takes it to be
            interval="1s",
            wait_count=IDLE,
        )
        log.info("Up to %d %s jobs; their logs are in %s.", capacity.workers, kind, folder)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        watch = _Watch(cluster, folder) if kind == "slurm" else lambda: None
        yield DaskBackend(client, watch, " The jobs may be queued.")

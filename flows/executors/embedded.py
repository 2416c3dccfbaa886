"""The embedded Dask cluster, whose workers are local processes that listen only on loopback.

Any account on the machine can reach loopback, and a scheduler runs whatever it is sent. So every
connection needs a key, which is made for the one command.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dask.config
from distributed import Client, LocalCluster, Security

from narrows.flows.executors.backend import Backend, Capacity
from narrows.flows.executors.dask_backend import DaskBackend
from narrows.flows.executors.fork_server import START_METHOD
from narrows.flows.executors.worker_watch import WorkerWatch
from narrows.matrix.scratch.folders import ScratchFolder

# A scheduler or worker serves HTTP even with no dashboard, and by default on every interface.
LOOPBACK = "127.0.0.1:0"
# Dask's debugging logs would keep the last 1,000 messages of each connection, with their data.
# The same setting bounds a worker's events, of which `WorkerWatch` reads the last.
SHORT_LOGS = {"distributed.admin.low-level-log-length": 2}
WORKER_SETTINGS: dict[str, Any] = {
    **SHORT_LOGS,
    # Sampling stacks every 10 ms takes the GIL from the tasks, for a dashboard that is not there.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.system-monitor.interval": "5s",
    # So does checking for a stalled event loop every 20 ms, which reports only stalls of 3 s.
    "distributed.admin.tick.interval": "500ms",
    # Dask manages none of a worker's memory here, so one that paused would never resume.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.http.routes": [],  # HTTP needs no key, so it gets nothing to serve.
}


@contextmanager
def quiet_dask() -> Iterator[None]:
    """Suppress Dask's informational log messages.

    `silence_logs` is not enough. It quiets only Dask's own handler, and Dask adds none if the root
    logger has one, as it does under Prefect.
    """
    logger = logging.getLogger("distributed")
    level = logger.level
    if level == logging.INFO:  # This is Dask's default. Any other level is the user's choice.
        logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def new_key(folder: Path) -> Security:
    """Write to a scratch folder a key and a self-signed certificate, which every process shares.

    Dask copies a key that is held in memory to a temporary folder of its own whenever a process
    loads it, and a kill at that moment would leave the copy behind.
    """
    made = Security.temporary().get_tls_config_for_role("client")
    files: dict[str, str] = {}
    for part in "key", "cert":
        file = folder / f"{part}.pem"
        file.touch(mode=0o600)
        file.write_text(made[part], encoding="ascii")
        files |= {f"tls_{role}_{part}": str(file) for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=files["tls_client_cert"], **files)


@contextmanager
def _closing(cluster: LocalCluster) -> Iterator[LocalCluster]:
    """Close a cluster after a block. A worker that is slow to end is no failure of the work.

    By then it has been killed, but the system may take long to free its large scratch files.
    """
    try:
        yield cluster
    finally:
        with suppress(TimeoutError):
            cluster.close()


@contextmanager
def embedded(capacity: Capacity) -> Iterator[Backend]:
    """Start an embedded cluster and yield its back end. Call `start_fork_server` first."""
    settings = WORKER_SETTINGS | {"distributed.worker.multiprocessing-method": START_METHOD}
    settings["distributed.scheduler.http.routes"] = []
    with (
        quiet_dask(),
        ScratchFolder() as folder,
        dask.config.set(settings, temporary_directory=str(folder)),
        _closing(
            LocalCluster(
                n_workers=capacity.workers,
                threads_per_worker=capacity.threads,
                processes=True,  # Tokenising holds the GIL.
                memory_limit=capacity.memory,
                host="127.0.0.1",
                protocol="tls://",
                security=new_key(folder),
                dashboard_address=LOOPBACK,
                worker_dashboard_address=LOOPBACK,
                scheduler_kwargs={"dashboard": False},
                preload=["narrows.flows.executors.embedded_worker"],
                silence_logs=logging.CRITICAL,
            )
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
        WorkerWatch(client, replaces=True),
    ):
        yield DaskBackend(client)

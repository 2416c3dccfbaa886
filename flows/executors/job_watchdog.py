"""What dask-jobqueue does not notice: jobs that the queue refuses, and jobs that die unseen."""

import asyncio
import logging
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from distributed.core import Status

from narrows.errors import ExecutorError

log = logging.getLogger(__name__)

MAX_FAILED_STARTS = 3  # the limit on consecutive jobs that end before their worker connects
RESUBMIT_EVERY = 30  # seconds
# Each command lists the user's jobs that are waiting or running.
_LISTINGS = {
    "slurm": "squeue --noheader --me --all --format=%i",  # --all shows hidden partitions.
    "pbs": "qstat",
    "sge": "qstat",
    "lsf": "bjobs",
    "moab": "showq",
    "oar": "oarstat",
    "htcondor": "condor_q -nobatch",
}


def reason_of(error: BaseException) -> str:
    """Return what the queue said, without dask-jobqueue's account of the command."""
    return " ".join(str(error).rpartition("stderr:")[2].partition(". Very likely")[0].split())


def patient(job_class: Any) -> Any:
    """Return a class of jobs that wait their turn if the queue refuses them, as under a limit.

    dask-jobqueue would count a refused job as queued for ever.
    """
    turn, reasons = asyncio.Lock(), set()

    class PatientJob(job_class):  # type: ignore[misc]
        refusal: Exception | None = None
        _retries: asyncio.Task[None] | None = None

        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:
                self.refusal, self.status = error, Status.running
                self._retries = asyncio.create_task(self._submit_again())

        async def _submit_again(self) -> None:
            await asyncio.sleep(1)  # If this is the first job, the command ends instead.
            if (reason := reason_of(self.refusal or Exception())) not in reasons:
                reasons.add(reason)
                log.warning("The queue takes no more jobs for now, so fewer run: %s", reason)
            async with turn:  # Only one job asks at a time.
                while not self.job_id:
                    try:
                        await super().start()
                    except (OSError, RuntimeError, ValueError):
                        await asyncio.sleep(RESUBMIT_EVERY)

        async def close(self) -> None:
            if self._retries:
                self._retries.cancel()
            await super().close()

    return PatientJob


class JobWatchdog:
    """Finds jobs that ended before their worker connected.

    A call removes these jobs so that they are replaced, and raises ExecutorError if too many in a
    row have failed.
    """

    def __init__(self, kind: str, cluster: Any, folder: Path) -> None:
        self._command, self._cluster, self._folder = _LISTINGS[kind].split(), cluster, folder
        self._absent: set[str] = set()
        self._failed_starts = 0
        self._has_warned = False

    def _listing(self) -> str | None:
        """Return the queue's list of jobs, or None if it gives no answer."""
        try:
            done = subprocess.run(self._command, capture_output=True, text=True, timeout=60)
            if not done.returncode or "No unfinished job" in done.stderr:  # LSF fails for none.
                return done.stdout
            problem = done.stderr.strip()
        except (OSError, subprocess.TimeoutExpired) as error:
            problem = str(error)
        if not self._has_warned:
            self._has_warned = True
            log.warning("Cannot tell whether the jobs are alive: %s: %s", self._command[0], problem)
        return None

    def __call__(self) -> None:
        cluster = self._cluster
        if connected := cluster.observed:
            self._failed_starts = 0
        waiting = [
            (name, job) for name, job in list(cluster.workers.items()) if name not in connected
        ]
        jobs = {name: job.job_id for name, job in waiting if job.job_id}
        absent = set()
        if jobs and (listing := self._listing()) is not None:
            # An id starts a line. A long number anywhere counts too, since sites change the layout.
            listed = {*re.findall(r"(?m)^\W*(\d+)", listing), *re.findall(r"\d{3,}", listing)}
            absent = {name for name, job in jobs.items() if job.partition(".")[0] not in listed}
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

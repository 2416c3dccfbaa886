"""The settings for where and how the work runs. They change no result, and are not stored."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from narrows.model.settings import Settings

JOB_QUEUES = ("slurm", "pbs", "sge", "lsf", "moab", "oar", "htcondor")
_WALLTIME = re.compile(r"(?:(\d{1,3})-)?(\d{1,4}):([0-5]\d):([0-5]\d)")
_WORD = r"^[\w.,:@+/-]+$"  # A value of this form is safe in a job's shell script.
_JOB_SETTINGS = ("walltime", "queue", "account", "interface", "job_folder", "job_options", "tls")
TLS_FILES = ("tls_ca", "tls_cert", "tls_key")


class ExecutorOptions(Settings):
    """The choice of executor, and the size and settings of its workers."""

    cluster: Literal[
        "auto", "local", "none", "slurm", "pbs", "sge", "lsf", "moab", "oar", "htcondor"
    ] = Field(
        "auto",
        description="where the tasks run: local is an embedded Dask cluster, none is this process "
        "alone, and the others submit workers as jobs; auto is local, or none for a small "
        "job or a shard",
    )
    workers: int | None = Field(
        None,
        ge=1,
        le=4096,
        description="the number of workers, by default one per CPU; or the maximum number of jobs",
    )
    threads: int | None = Field(
        None, ge=1, le=1024, description="the number of runs at once in each worker; by default 1"
    )
    memory_limit: str | None = Field(
        None, description="the memory of each worker, such as 4GB; by default an equal share"
    )
    scheduler: str | None = Field(
        None, description="the address of a Dask scheduler to use instead of an embedded cluster"
    )
    tls_ca: str | None = Field(
        None,
        description="the CA certificate for a tls:// scheduler; by default Dask's setting",
    )
    tls_cert: str | None = Field(None, description="this client's certificate")
    tls_key: str | None = Field(None, description="its key, unless the certificate's file holds it")
    walltime: str = Field("01:00:00", description="each job's time limit, as [D-]HH:MM:SS")
    queue: str | None = Field(None, pattern=_WORD, description="the jobs' queue or partition")
    account: str | None = Field(None, pattern=_WORD, description="the jobs' account or project")
    interface: str | None = Field(
        None,
        pattern=_WORD,
        description="the network interface that connects the jobs to this command, such as ib0",
    )
    job_folder: str = Field(
        "~/.narrows/jobs", description="where the jobs' logs and keys go; every node must see it"
    )
    job_options: dict[str, Any] = Field(
        {}, description="further arguments of dask-jobqueue's cluster"
    )
    tls: bool = Field(
        True, description="whether jobs connect by TLS, with keys made for this command"
    )

    @field_validator("walltime")
    @classmethod
    def _check_walltime(cls, value: str) -> str:
        if _seconds(value) < 60:
            raise ValueError("give at least a minute, as in 04:00:00 or 2-00:00:00")
        return value

    @property
    def walltime_seconds(self) -> int:
        return _seconds(self.walltime)

    @property
    def backend(self) -> str:
        """The back end to use: "scheduler", or a value of `cluster` other than "auto"."""
        return "scheduler" if self.scheduler else self.cluster.replace("auto", "local")

    @property
    def may_skip_workers(self) -> bool:
        """Whether a small job may run in this process, because no setting asks for workers."""
        asked = self.workers or self.threads or self.memory_limit or self.cluster != "auto"
        return self.backend == "local" and not asked

    def _refuse(self, names: tuple[str, ...], reason: str) -> None:
        """Raise ValueError if any of the named settings differs from its default."""
        for name in names:
            if getattr(self, name) != ExecutorOptions.model_fields[name].default:
                raise ValueError(f"`{name}` {reason}")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.scheduler:
            why = "describes a cluster to start, which `scheduler` replaces. Give one or the other"
            self._refuse(("cluster", "workers", "threads", "memory_limit"), why)
        if not (self.scheduler or "").startswith("tls://"):
            self._refuse(TLS_FILES, "applies only with `scheduler='tls://HOST:PORT'`")
        if self.cluster == "none":
            self._refuse(("workers",), "does not apply with `cluster='none'`. Give `threads`")
        if self.cluster not in JOB_QUEUES:
            self._refuse(_JOB_SETTINGS, "applies only to jobs, as with `cluster='slurm'`")
        elif not (self.workers and self.memory_limit):
            raise ValueError(
                f"`cluster={self.cluster!r}` needs `workers`, the maximum number of jobs, and "
                "`memory_limit`, the memory of each job. To estimate the memory, use "
                "`cluster='none'` with `dry_run=True`"
            )
        return self


class ComputeOptions(ExecutorOptions):
    """The executor's settings, and the settings for sharding, checkpoints and Prefect."""

    shard: str | None = Field(
        None,
        description="I/N: fit only part I of N, counted from 0 or from 1; the same command without "
        "it then finishes the sweep",
    )
    prepare_only: bool = Field(
        False, description="whether to stop once the input and any graph are stored, before shards"
    )
    split_fits: bool = Field(
        False, description="whether to split the rows of each soft fit among all the workers"
    )
    checkpoint_minutes: float = Field(
        5, ge=0, description="how often a long fit saves its state to the store"
    )
    prefect: bool | None = Field(
        None, description="whether to run as a Prefect flow; by default, if an API is configured"
    )

    @field_validator("shard")
    @classmethod
    def _check_shard(cls, value: str | None) -> str | None:
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", value or "")
        if value is not None and not (match and int(match[2]) >= max(1, int(match[1]))):
            raise ValueError("write I/N with I at most N, as in 2/8")
        return value

    @property
    def part(self) -> slice:
        """The slice of a list of tasks that belongs to this shard."""
        number, count = map(int, (self.shard or "0/1").split("/"))
        return slice(number % count, None, count)

    @property
    def is_partial(self) -> bool:
        """Whether the command stops before the sweep is complete."""
        return bool(self.shard or self.prepare_only)

    @property
    def backend(self) -> str:
        alone = self.shard and self.cluster == "auto" and not (self.workers or self.scheduler)
        return "none" if alone else super().backend

    @property
    def may_skip_workers(self) -> bool:
        return super().may_skip_workers and not self.split_fits

    @property
    def checkpoint_seconds(self) -> float:
        """The time between checkpoints. A fit that outlasts a job must save often within it."""
        wanted = 60 * self.checkpoint_minutes
        return min(wanted, self.walltime_seconds / 6) if self.cluster in JOB_QUEUES else wanted


def overridden_executor_keys(file: Mapping[str, Any], flags: Mapping[str, Any]) -> set[str]:
    """Return the keys of a config file to ignore because the flags choose another executor."""
    keys = {"cluster", "workers", "scheduler", *_JOB_SETTINGS}
    if "scheduler" in flags:
        return set() if "scheduler" in file else keys | {"threads", "memory_limit"}
    if "scheduler" in file or flags.get("cluster", "none") != file.get("cluster", "local"):
        return keys | set(TLS_FILES)
    return set()


def _seconds(walltime: str) -> int:
    """Convert [D-]HH:MM:SS to seconds. Return 0 if the text has another form."""
    match = _WALLTIME.fullmatch(walltime.strip())
    days, hours, minutes, seconds = map(int, match.groups("0") if match else "0000")
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds

"""Where and how the work runs. None of it changes a result, and none of it is stored."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from narrows.model.settings import Settings

JOB_QUEUES = ("slurm", "pbs", "sge", "lsf", "moab", "oar", "htcondor")
_WALLTIME = re.compile(r"(?:(\d{1,3})-)?(\d{1,4}):([0-5]\d):([0-5]\d)")
_WORD = r"^[\w.,:@+/-]+$"  # It goes into a job's script.
_OF_JOBS = ("walltime", "queue", "account", "interface", "job_folder", "job_options", "tls")
_OF_SCHEDULER = ("tls_ca", "tls_cert", "tls_key")


class ExecutorOptions(Settings):
    cluster: Literal[
        "auto", "local", "none", "slurm", "pbs", "sge", "lsf", "moab", "oar", "htcondor"
    ] = Field(
        "auto",
        description="local is an embedded Dask cluster, none this process alone, and the others "
        "submit workers as jobs; auto is local, or none for a shard",
    )
    workers: int | None = Field(
        None,
        ge=1,
        le=4096,
        description="the number of worker processes, by default one per CPU; or the most jobs",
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
        description="the authority's certificate for a tls:// scheduler; by default Dask's setting",
    )
    tls_cert: str | None = Field(None, description="this client's certificate")
    tls_key: str | None = Field(None, description="its key, unless the certificate's file holds it")
    walltime: str = Field("01:00:00", description="each job's time limit, as [D-]HH:MM:SS")
    queue: str | None = Field(None, pattern=_WORD, description="the jobs' queue or partition")
    account: str | None = Field(None, pattern=_WORD, description="the jobs' account or project")
    interface: str | None = Field(
        None,
        pattern=_WORD,
        description="the network interface on which jobs and this command meet, such as ib0",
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
    def _is_time(cls, value: str) -> str:
        if _seconds(value) < 60:
            raise ValueError("give at least a minute, as in 04:00:00 or 2-00:00:00")
        return value

    @property
    def walltime_seconds(self) -> int:
        return _seconds(self.walltime)

    @property
    def backend(self) -> str:
        """`scheduler`, or a value of `cluster` other than auto."""
        return "scheduler" if self.scheduler else self.cluster.replace("auto", "local")

    def _refuse(self, names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if getattr(self, name) != ExecutorOptions.model_fields[name].default:
                raise ValueError(f"`{name}` {reason}")

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.scheduler:
            self._refuse(
                ("cluster", "workers", "threads", "memory_limit"),
                "describes a cluster to start, which `scheduler` replaces. Give one or the other",
            )
        if not (self.scheduler or "").startswith("tls://"):
            self._refuse(_OF_SCHEDULER, "applies only with `scheduler='tls://HOST:PORT'`")
        if self.cluster == "none":
            self._refuse(("workers",), "does not apply with `cluster='none'`. Give `threads`")
        if self.cluster not in JOB_QUEUES:
            self._refuse(_OF_JOBS, "applies only to jobs, as with `cluster='slurm'`")
        elif not (self.workers and self.memory_limit):
            raise ValueError(
                f"`cluster={self.cluster!r}` needs `workers`, the most jobs at once, and "
                "`memory_limit`, the memory of each, which `cluster='none'` with `dry_run=True` estimates"
            )
        return self


class ComputeOptions(ExecutorOptions):
    shard: str | None = Field(
        None,
        description="I/N: fit only part I of N, counted from 0 or from 1; the same command without "
        "it then finishes the sweep",
    )
    prepare_only: bool = Field(
        False, description="whether to stop once the input and any graph are stored, before shards"
    )
    split_fits: bool = Field(
        False, description="whether each soft fit uses all the workers, by rows, and not one"
    )
    checkpoint_minutes: float = Field(
        5, ge=0, description="how often a long fit saves its state to the store"
    )
    prefect: bool | None = Field(
        None, description="whether to run as a Prefect flow; by default, if an API is configured"
    )

    @field_validator("shard")
    @classmethod
    def _is_shard(cls, value: str | None) -> str | None:
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", value or "")
        if value is not None and not (match and int(match[2]) >= max(1, int(match[1]))):
            raise ValueError("write I/N with I at most N, as in 2/8")
        return value

    @property
    def part(self) -> slice:
        """The shard's share of a list of tasks."""
        number, count = map(int, (self.shard or "0/1").split("/"))
        return slice(number % count, None, count)

    @property
    def is_partial(self) -> bool:
        return bool(self.shard or self.prepare_only)

    @property
    def backend(self) -> str:
        alone = self.shard and self.cluster == "auto" and not (self.workers or self.scheduler)
        return "none" if alone else super().backend

    @property
    def checkpoint_seconds(self) -> float:
        """A fit that outlasts its jobs must save several times in each."""
        wanted = 60 * self.checkpoint_minutes
        return min(wanted, self.walltime_seconds / 6) if self.cluster in JOB_QUEUES else wanted


def replaced_place(file: Mapping[str, Any], flags: Mapping[str, Any]) -> set[str]:
    """The keys of a config that describe another place to run than the flags name."""
    place = {"cluster", "workers", "scheduler", *_OF_JOBS, *_OF_SCHEDULER}
    if "scheduler" in flags:
        return (
            (place | {"threads", "memory_limit"}) - set(_OF_SCHEDULER)
            if "scheduler" not in file
            else set()
        )
    return (
        place
        if flags.get("cluster", "none") != file.get("cluster", "local") or "scheduler" in file
        else set()
    )


def _seconds(walltime: str) -> int:
    match = _WALLTIME.fullmatch(walltime.strip())
    days, hours, minutes, seconds = map(int, match.groups("0") if match else "0000")
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds

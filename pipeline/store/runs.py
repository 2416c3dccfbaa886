"""Runs in the store, and the account of which are done."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from narrows import __version__
from narrows.errors import DamageError
from narrows.kernels.arrays import Float32Array, Labels
from narrows.model.result import ROWS, Partition, Result
from narrows.model.sweep import Run
from narrows.store.artifacts import Artifact, Draft
from narrows.store.root import Store


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class StoredResult:
    artifact: Artifact

    @property
    def objective(self) -> float:
        return float(self.artifact.record["objective"])

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.artifact.record["figures"])

    def labels(self) -> Labels:
        return self.artifact.read(ROWS)

    def memberships(self, name: str = ROWS) -> Float32Array | None:
        return self.artifact.read(f"{name}_soft") if self.artifact.has(f"{name}_soft") else None

    def hard(self, axis: str) -> dict[str, Labels]:
        """The labels of every partition of the rows, or of the columns."""
        axes = self.artifact.record["partitions"]
        return {name: self.artifact.read(name) for name in axes if axes[name] == axis}

    def result(self) -> Result:
        record = self.artifact.record
        partitions = {
            name: Partition(self.artifact.read(name), self.memberships(name), axis)
            for name, axis in record["partitions"].items()
        }
        arrays = {name: self.artifact.read(name) for name in record.get("arrays", ())}
        return Result(self.objective, partitions, record["figures"], arrays=arrays)

    def table(self, name: str) -> list[dict[str, Any]] | None:
        rows: list[dict[str, Any]] | None = self.artifact.record.get("tables", {}).get(name)
        return rows


@dataclass(frozen=True)
class StoredRun(StoredResult):
    run: Run

    @property
    def batches(self) -> list[float]:
        """Of a held-out refit: the mean gain of each batch of rows."""
        return list(self.artifact.record["batches"])


RunsByK = dict[int, list[StoredRun]]


class RunCollections:
    """Restarts and the runs derived from them, as they were when it was made."""

    def __init__(self, store: Store) -> None:
        self._url = store.url
        self.runs = store.collection("runs")
        self.derived = store.collection("derived")

    def artifact(self, key: str) -> Artifact:
        if artifact := self.runs.find(key, verify=False) or self.derived.find(key, verify=False):
            return artifact
        missing = DamageError(f"{self._url} lacks the run {key}")
        raise (self.runs.damage | self.derived.damage).get(key, missing)


def _stamp() -> dict[str, Any]:
    return {"narrows": __version__, "finished": now()}


def _describe(run: Run) -> dict[str, Any]:
    fields = {name: getattr(run, name) for name in ("fingerprint", "k", "restart", "seed")}
    return {"run": fields | {"recipe": run.config.record()}, **_stamp()}


def save_run(store: Store, run: Run, result: Result, seconds: float) -> None:
    _save(store.draft("runs", run.key), _describe(run), result, seconds)


def save_refit(store: Store, run: Run, batches: list[float], seconds: float) -> None:
    store.draft("refits", run.key).commit(_describe(run) | {"batches": batches, "seconds": seconds})


def save_derived(store: Store, key: str, step: object, result: Result, seconds: float) -> None:
    _save(store.draft("derived", key), {"step": step, **_stamp()}, result, seconds)


def _save(draft: Draft, origin: dict[str, Any], result: Result, seconds: float) -> None:
    for name, partition in result.partitions.items():
        draft.array(name, partition.labels, [partition.axis])
        if partition.memberships is not None:
            draft.array(f"{name}_soft", partition.memberships, [partition.axis, f"{name}_cluster"])
    for name, values in result.arrays.items():
        draft.array(name, values, [f"{name}_{axis}" for axis in range(values.ndim)])
    draft.commit(
        {
            **origin,
            "arrays": list(result.arrays),
            "objective": result.objective,
            "figures": result.metrics,
            "tables": result.tables,
            "partitions": {name: partition.axis for name, partition in result.partitions.items()},
            "seconds": seconds,
        }
    )


def save_failure(store: Store, run: Run, error: str) -> None:
    store.draft("failures", run.key).commit({**_describe(run), "error": error})


@dataclass
class RunStatus:
    """What the store says of some runs. Those that are not done are all in `missing`."""

    done: list[StoredRun] = field(default_factory=list)  # restarts
    refits: list[StoredRun] = field(default_factory=list)
    missing: list[Run] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # by key: the error
    damaged: dict[str, DamageError] = field(default_factory=dict)  # by key: the fault


def scan_runs(store: Store, runs: list[Run]) -> RunStatus:
    """Check every object of the runs against its checksum."""
    restarts, refits, failures = map(store.collection, ("runs", "refits", "failures"))
    run_status = RunStatus()
    for run in runs:
        collection, done = (
            (refits, run_status.refits) if run.is_refit else (restarts, run_status.done)
        )
        if artifact := collection.find(run.key):
            done.append(StoredRun(artifact, run))
            continue
        if run.key in collection.damage:
            run_status.damaged[run.key] = collection.damage[run.key]
        run_status.missing.append(run)
        if failure := failures.find(run.key):
            run_status.failed[run.key] = failure.record["error"]
    return run_status


def by_method_and_k(runs: list[StoredRun]) -> dict[str, RunsByK]:
    groups: dict[str, RunsByK] = defaultdict(lambda: defaultdict(list))
    for stored in runs:
        groups[stored.run.config.name][stored.run.k].append(stored)
    return groups

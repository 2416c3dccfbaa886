"""Saving and reading runs, and finding out which of them are done."""

from collections import defaultdict
from collections.abc import Mapping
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
    """Return the current UTC time in ISO 8601 format."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class StoredResult:
    """The stored result of a restart or a derived run. Its rows are in stored order."""

    artifact: Artifact

    @property
    def objective(self) -> float:
        return float(self.artifact.record["objective"])

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.artifact.record["figures"])

    def labels(self, rows: slice = slice(None)) -> Labels:
        return self.artifact.read(ROWS, rows)

    def memberships(self, name: str = ROWS) -> Float32Array | None:
        """Return a partition's p(cluster | row), or None if the partition is hard."""
        return self.artifact.read(f"{name}_soft") if self.artifact.has(f"{name}_soft") else None

    def hard(self, axis: str) -> dict[str, Labels]:
        """Return the labels of every partition along one axis (rows or columns), by name."""
        axes = self.artifact.record["partitions"]
        return {name: self.artifact.read(name) for name in axes if axes[name] == axis}

    def result(self) -> Result:
        """Read all the partitions and arrays into memory."""
        record = self.artifact.record
        partitions = {
            name: Partition(self.artifact.read(name), self.memberships(name), axis)
            for name, axis in record["partitions"].items()
        }
        arrays = {name: self.artifact.read(name) for name in record.get("arrays", ())}
        return Result(
            self.objective, partitions, record["figures"], record.get("tables", {}), arrays
        )

    def table(self, name: str) -> list[dict[str, Any]] | None:
        """Return the rows of a table that the method recorded, or None if it has no such table."""
        rows: list[dict[str, Any]] | None = self.artifact.record.get("tables", {}).get(name)
        return rows


@dataclass(frozen=True)
class StoredRun(StoredResult):
    """A finished restart or held-out refit, together with the planned run that it belongs to."""

    run: Run

    @property
    def batches(self) -> list[float]:
        """The mean gain of each batch of held-out rows. Only a refit has these."""
        return list(self.artifact.record["batches"])


RunsByK = dict[int, list[StoredRun]]


class RunCollections:
    """The restarts and the derived runs, as they were listed when this object was created."""

    def __init__(self, store: Store) -> None:
        self._url = store.url
        self.runs = store.collection("runs")
        self.derived = store.collection("derived")

    def artifact(self, key: str) -> Artifact:
        """Open a restart or a derived run. Raise `DamageError` if it is missing or damaged."""
        if artifact := self.runs.find(key, verify=False) or self.derived.find(key, verify=False):
            return artifact
        missing = DamageError(f"{self._url} lacks the run {key}")
        raise (self.runs.damage | self.derived.damage).get(key, missing)


Kept = dict[str, dict[int, StoredResult]]  # the kept run, by method and k


def kept_runs(store: Store, keys: Mapping[str, Mapping[int, str]]) -> Kept:
    collections = RunCollections(store)
    return {
        method: {k: StoredResult(collections.artifact(key)) for k, key in by_k.items()}
        for method, by_k in keys.items()
    }


def _stamp() -> dict[str, Any]:
    return {"narrows": __version__, "finished": now()}


def _describe(run: Run) -> dict[str, Any]:
    fields = {name: getattr(run, name) for name in ("fingerprint", "k", "restart", "seed")}
    return {"run": fields | {"recipe": run.config.record()}, **_stamp()}


def save_run(store: Store, run: Run, result: Result, seconds: float) -> StoredRun:
    return StoredRun(_save(store.draft("runs", run.key), _describe(run), result, seconds), run)


def save_refit(store: Store, run: Run, batches: list[float], seconds: float) -> None:
    store.draft("refits", run.key).commit(_describe(run) | {"batches": batches, "seconds": seconds})


def save_derived(
    store: Store, key: str, step: object, result: Result, seconds: float
) -> StoredResult:
    """Save the result of one step of recombination."""
    origin = {"step": step, **_stamp()}
    return StoredResult(_save(store.draft("derived", key), origin, result, seconds))


def _save(draft: Draft, origin: dict[str, Any], result: Result, seconds: float) -> Artifact:
    for name, partition in result.partitions.items():
        draft.array(name, partition.labels, [partition.axis])
        if partition.memberships is not None:
            draft.array(f"{name}_soft", partition.memberships, [partition.axis, f"{name}_cluster"])
    for name, values in result.arrays.items():
        draft.array(name, values, [f"{name}_{axis}" for axis in range(values.ndim)])
    record = origin | {
        "arrays": list(result.arrays),
        "objective": result.objective,
        "figures": result.metrics,
        "tables": result.tables,
        "partitions": {name: partition.axis for name, partition in result.partitions.items()},
        "seconds": seconds,
    }
    return draft.commit(record)


def save_failure(store: Store, run: Run, error: str) -> None:
    store.draft("failures", run.key).commit({**_describe(run), "error": error})


@dataclass
class RunStatus:
    """The state of some runs in the store. `missing` includes the failed and the damaged ones."""

    done: list[StoredRun] = field(default_factory=list)  # restarts
    refits: list[StoredRun] = field(default_factory=list)
    missing: list[Run] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # error messages, by run key
    damaged: dict[str, DamageError] = field(default_factory=dict)  # by run key


def scan_runs(store: Store, runs: list[Run]) -> RunStatus:
    """Find the state of each run, checking every stored object against its checksum."""
    restarts, refits, failures = map(store.collection, ("runs", "refits", "failures"))
    found = restarts.find_all(run.key for run in runs if not run.is_refit)
    found |= refits.find_all(run.key for run in runs if run.is_refit)
    status = RunStatus()
    for run in runs:
        collection, done = (refits, status.refits) if run.is_refit else (restarts, status.done)
        if artifact := found[run.key]:
            done.append(StoredRun(artifact, run))
            continue
        if run.key in collection.damage:
            status.damaged[run.key] = collection.damage[run.key]
        status.missing.append(run)
        records = [a.record for a in failures.attempts(run.key) if isinstance(a, Artifact)]
        if records:
            status.failed[run.key] = max(records, key=lambda record: record["finished"])["error"]
    return status


def by_method_and_k(runs: list[StoredRun]) -> dict[str, RunsByK]:
    groups: dict[str, RunsByK] = defaultdict(lambda: defaultdict(list))
    for stored in runs:
        groups[stored.run.config.name][stored.run.k].append(stored)
    return groups

"""Runs in the store, and the account of which are done."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from narrows import __version__
from narrows.kernels.arrays import Labels, Singles
from narrows.model.errors import DamageError
from narrows.model.result import ROWS, Partition, Result
from narrows.model.sweep import Run
from narrows.store.entries import Draft, Entry
from narrows.store.root import Store


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class StoredResult:
    entry: Entry

    @property
    def objective(self) -> float:
        return float(self.entry.record["objective"])

    @property
    def figures(self) -> dict[str, Any]:
        return dict(self.entry.record["figures"])

    def labels(self) -> Labels:
        return self.entry.read(ROWS)

    def memberships(self, name: str = ROWS) -> Singles | None:
        return self.entry.read(f"{name}_soft") if self.entry.has(f"{name}_soft") else None

    def hard(self, axis: str) -> dict[str, Labels]:
        """The labels of every partition of the rows, or of the columns."""
        axes = self.entry.record["partitions"]
        return {name: self.entry.read(name) for name in axes if axes[name] == axis}

    def result(self) -> Result:
        record = self.entry.record
        partitions = {
            name: Partition(self.entry.read(name), self.memberships(name), axis)
            for name, axis in record["partitions"].items()
        }
        arrays = {name: self.entry.read(name) for name in record.get("arrays", ())}
        return Result(self.objective, partitions, record["figures"], arrays=arrays)

    def table(self, name: str) -> list[dict[str, Any]] | None:
        rows: list[dict[str, Any]] | None = self.entry.record.get("tables", {}).get(name)
        return rows


@dataclass(frozen=True)
class StoredRun(StoredResult):
    run: Run

    @property
    def batches(self) -> list[float]:
        """Of a held-out refit: the mean gain of each batch of rows."""
        return list(self.entry.record["batches"])


class RunShelves:
    """Restarts and the runs derived from them, as they were when it was made."""

    def __init__(self, store: Store) -> None:
        self._url = store.url
        self.runs = store.shelf("runs")
        self.derived = store.shelf("derived")

    def entry(self, key: str) -> Entry:
        if entry := self.runs.find(key, verify=False) or self.derived.find(key, verify=False):
            return entry
        missing = DamageError(f"{self._url} lacks the run {key}")
        raise (self.runs.damage | self.derived.damage).get(key, missing)


def _stamp() -> dict[str, Any]:
    return {"narrows": __version__, "finished": now()}


def _describe(run: Run) -> dict[str, Any]:
    return {"run": asdict(run), **_stamp()}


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
            "figures": result.figures,
            "tables": result.tables,
            "partitions": {name: partition.axis for name, partition in result.partitions.items()},
            "seconds": seconds,
        }
    )


def save_failure(store: Store, run: Run, error: str) -> None:
    store.draft("failures", run.key).commit({**_describe(run), "error": error})


@dataclass
class Ledger:
    """What the store says of some runs. Those that are not done are all in `missing`."""

    done: list[StoredRun] = field(default_factory=list)  # restarts
    refits: list[StoredRun] = field(default_factory=list)
    missing: list[Run] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # by key: the error
    damaged: dict[str, DamageError] = field(default_factory=dict)  # by key: the fault


def take_stock(store: Store, runs: list[Run]) -> Ledger:
    """Check every object of the runs against its checksum."""
    restarts, refits, failures = map(store.shelf, ("runs", "refits", "failures"))
    ledger = Ledger()
    for run in runs:
        shelf, done = (refits, ledger.refits) if run.is_refit else (restarts, ledger.done)
        if entry := shelf.find(run.key):
            done.append(StoredRun(entry, run))
            continue
        if run.key in shelf.damage:
            ledger.damaged[run.key] = shelf.damage[run.key]
        ledger.missing.append(run)
        if failure := failures.find(run.key):
            ledger.failed[run.key] = failure.record["error"]
    return ledger

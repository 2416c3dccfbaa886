"""Verification of a whole store: every checksum, and all that finished sweeps depend on."""

from dataclasses import dataclass, field

from narrows.errors import DamageError
from narrows.model.sweep import Sweep
from narrows.store.artifacts import METADATA, IncompleteError
from narrows.store.datasets import open_dataset
from narrows.store.legacy import read_history
from narrows.store.root import COLLECTIONS, Store
from narrows.store.runs import scan_runs
from narrows.store.selections import has_derived_runs
from narrows.store.summaries import find_summaries
from narrows.store.sweeps import list_sweeps
from narrows.store.taxonomy.history import HEADS, History
from narrows.store.taxonomy.mirrored import COPY, MAIN, Mirror
from narrows.store.taxonomy.tombstones import FORGOTTEN
from narrows.store.upkeep.soundness import Soundness, lost_log


@dataclass
class Verification:
    """The findings of `verify_store`. The field names are the keys of `narrows verify --json`."""

    entries: int = 0  # the number of intact artifacts
    files: int = 0  # the number of files in them
    damage: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # irregularities that lose no result


def verify_store(store: Store) -> Verification:
    """Check every artifact and every sweep of a store, without changing anything."""
    store.require()
    found = Verification()
    damaged = {key for name in COLLECTIONS for key in _check_collection(store, name, found)}
    sweeps = {stored.sweep.id: stored.sweep for stored in list_sweeps(store)}
    if (latest := store.attributes("sweeps").get("latest")) and latest not in {*sweeps, *damaged}:
        found.damage.append(f"{store.url} has lost the record of sweep {latest}")
    _check_revisions(read_history(store), found)
    for sweep in sweeps.values():
        _check_sweep(store, sweep, damaged, found)
    return found


def _check_collection(store: Store, name: str, found: Verification) -> set[str]:
    """Add a collection's findings to `found`, and return the damaged keys with no intact copy."""
    collection, damaged, cut_short = store.collection(name), set(), 0
    if collection.keys() and not store.is_group(name):
        found.damage.append(f"{store.url}/{name}/{METADATA} is missing or damaged")
    for key in collection:
        attempts = list(collection.attempts(key))
        intact = [artifact for artifact in attempts if not isinstance(artifact, DamageError)]
        found.entries += len(intact)
        found.files += sum(len(artifact.digests) + 1 for artifact in intact)
        for attempt in attempts:
            if isinstance(attempt, IncompleteError):
                cut_short += 1
            elif isinstance(attempt, DamageError) and intact:
                found.notes.append(f"{attempt}, but was computed again")
            elif isinstance(attempt, DamageError):
                found.damage.append(str(attempt))
                damaged.add(key)
    if cut_short:
        found.notes.append(f"Attempts in {name} that were cut short or are under way: {cut_short}")
    return damaged


def _check_revisions(history: History, found: Verification) -> None:
    for folder in HEADS, FORGOTTEN:
        for record, faults in Mirror(history.store.objects, folder).found.values():
            if record is None or MAIN in faults:
                found.damage.append(faults[MAIN] + (", but its copy is intact" if record else ""))
            elif faults:
                found.notes.append(f"{faults[COPY]}, but it is only a copy")
    soundness = Soundness(history, verify=True)
    if loss := lost_log(history):
        found.damage.append(loss)
    for revision in history.unpruned():
        if fault := soundness.fault(revision):
            lost = f"Sweep {revision.sweep} has lost revision {revision.number} of its themes"
            found.damage.append(f"{lost}: {fault}")


def _check_sweep(store: Store, sweep: Sweep, damaged: set[str], found: Verification) -> None:
    """Check that a finished sweep has lost nothing. The `damaged` keys were already reported."""
    subject, datasets = f"Sweep {sweep.id}", store.collection("datasets")
    if sweep.dataset not in damaged and not datasets.find(sweep.dataset, verify=False):
        found.damage.append(f"{subject} has lost its data set {store.url}/datasets/{sweep.dataset}")
    elif sweep.dataset not in damaged and open_dataset(store, sweep.dataset).forgotten:
        return  # Its runs were fitted to rows that are forgotten, and went with them.
    summary = find_summaries(store, sweep)
    report = any(
        record["sweep"] == sweep.id for record in store.collection("reports").records().values()
    )
    missing = scan_runs(store, sweep.planned).missing
    if not (report or summary):
        found.notes.append(f"{subject} is unfinished, with {len(missing):,} runs and refits to do")
        return
    found.damage += [f"{subject} has lost {run}" for run in missing if run.key not in damaged]
    if damaged:
        return  # The checks below would only report the same damage again.
    if not missing and not has_derived_runs(store, sweep, summary):
        found.damage.append(f"{subject} has lost a run from {store.url}/derived")
    if not summary:
        found.damage.append(f"{subject} has lost its summary")
    if not report:
        found.notes.append(f"{subject} has no report yet")

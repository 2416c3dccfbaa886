"""Checking a whole store: every checksum, and that finished sweeps have all that they rest on."""

from dataclasses import dataclass, field

from narrows.errors import DamageError
from narrows.model.sweep import Sweep
from narrows.store.artifacts import METADATA, IncompleteError
from narrows.store.root import COLLECTIONS, Store
from narrows.store.runs import scan_runs
from narrows.store.selections import has_derived_runs
from narrows.store.summaries import find_report, find_summaries
from narrows.store.sweeps import list_sweeps


@dataclass
class Verification:
    entries: int = 0  # that are intact
    files: int = 0  # of those entries
    damage: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is odd, but costs no result


def verify_store(store: Store) -> Verification:
    store.require()
    found = Verification()
    faulty = {key for name in COLLECTIONS for key in _check_collection(store, name, found)}
    sweeps = {stored.sweep.id: stored.sweep for stored in list_sweeps(store)}
    if (latest := store.attributes("sweeps").get("latest")) and latest not in {*sweeps, *faulty}:
        found.damage.append(f"{store.url} has lost the record of sweep {latest}")
    for sweep in sweeps.values():
        _check_sweep(store, sweep, faulty, found)
    return found


def _check_collection(store: Store, name: str, found: Verification) -> set[str]:
    """Returns the keys that are damaged and have no intact copy."""
    collection, faulty, cut_short = store.collection(name), set(), 0
    if collection.keys() and not store.is_group(name):
        found.damage.append(f"{store.url}/{name}/{METADATA} is missing or damaged")
    for key in collection.keys():  # noqa: SIM118  It is not a dict.
        attempts = list(collection.attempts(key))
        intact = [artifact for artifact in attempts if not isinstance(artifact, DamageError)]
        found.entries += len(intact)
        found.files += sum(len(artifact.digests) + 1 for artifact in intact)
        for fault in attempts:
            if isinstance(fault, IncompleteError):
                cut_short += 1
            elif isinstance(fault, DamageError) and intact:
                found.notes.append(f"{fault}, but was computed again")
            elif isinstance(fault, DamageError):
                found.damage.append(str(fault))
                faulty.add(key)
    if cut_short:
        found.notes.append(f"Attempts in {name} that were cut short or are under way: {cut_short}")
    return faulty


def _check_sweep(store: Store, sweep: Sweep, faulty: set[str], found: Verification) -> None:
    """Check that a finished sweep has lost nothing. The `faulty` keys are reported already."""
    lead, datasets = f"Sweep {sweep.id}", store.collection("datasets")
    if sweep.dataset not in faulty and not datasets.find(sweep.dataset, verify=False):
        found.damage.append(f"{lead} has lost its data set {store.url}/datasets/{sweep.dataset}")
    summary, report = find_summaries(store, sweep), find_report(store, sweep)
    missing = scan_runs(store, sweep.planned).missing
    if not (report or summary):
        found.notes.append(f"{lead} is unfinished, with {len(missing):,} runs and refits to do")
        return
    found.damage += [f"{lead} has lost {run}" for run in missing if run.key not in faulty]
    if faulty:
        return  # The checks below would only report the same damage again.
    if not missing and not has_derived_runs(store, sweep, summary):
        found.damage.append(f"{lead} has lost a run from {store.url}/derived")
    if not summary:
        found.damage.append(f"{lead} has lost its summary")
    if not report:
        found.notes.append(f"{lead} has no report yet")

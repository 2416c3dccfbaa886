"""Checking a whole store: every checksum, and that finished sweeps have all that they rest on."""

from dataclasses import dataclass, field

from narrows.analysis.tables import SweepTables
from narrows.model.errors import DamageError
from narrows.store.entries import METADATA, CutShortError
from narrows.store.reports import find_report
from narrows.store.root import Store
from narrows.store.shelves import SHELVES
from narrows.store.sweeps import list_sweeps


@dataclass
class Audit:
    entries: int = 0  # that are intact
    files: int = 0  # of those entries
    damage: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is odd, but costs no result


def audit(store: Store) -> Audit:
    store.require()
    found = Audit()
    faulty = {key for name in SHELVES for key in _check_shelf(store, name, found)}
    sweeps = [stored.sweep.id for stored in list_sweeps(store)]
    if (latest := store.attributes("sweeps").get("latest")) and latest not in {*sweeps, *faulty}:
        found.damage.append(f"{store.url} has lost the record of sweep {latest}")
    for sweep in sweeps:
        _check_sweep(SweepTables(store.url, sweep), faulty, found)
    return found


def _check_shelf(store: Store, name: str, found: Audit) -> set[str]:
    """Returns the keys that are damaged and have no intact copy."""
    shelf, faulty, cut_short = store.shelf(name), set(), 0
    if shelf.keys() and not store.is_group(name):
        found.damage.append(f"{store.url}/{name}/{METADATA} is missing or damaged")
    for key in shelf.keys():  # noqa: SIM118  It is not a dict.
        attempts = list(shelf.attempts(key))
        intact = [entry for entry in attempts if not isinstance(entry, DamageError)]
        found.entries += len(intact)
        found.files += sum(len(entry.digests) + 1 for entry in intact)
        for fault in attempts:
            if isinstance(fault, CutShortError):
                cut_short += 1
            elif isinstance(fault, DamageError) and intact:
                found.notes.append(f"{fault}, but was computed again")
            elif isinstance(fault, DamageError):
                found.damage.append(str(fault))
                faulty.add(key)
    if cut_short:
        found.notes.append(f"Attempts in {name} that were cut short or are under way: {cut_short}")
    return faulty


def _check_sweep(tables: SweepTables, faulty: set[str], found: Audit) -> None:
    store, sweep = tables.store, tables.sweep
    lead, datasets = f"Sweep {sweep.id}", store.shelf("datasets")
    if sweep.dataset not in faulty and not datasets.find(sweep.dataset, verify=False):
        found.damage.append(f"{lead} has lost its data set {store.url}/datasets/{sweep.dataset}")
    report, missing = find_report(store, sweep), tables.ledger.missing
    if not (report or tables.saved_summaries):
        found.notes.append(f"{lead} is unfinished, with {len(missing):,} runs and refits to do")
        return
    found.damage += [f"{lead} has lost {run}" for run in missing if run.key not in faulty]
    if faulty:
        return  # What follows would only say it again.
    if not missing and not tables.recombined:
        found.damage.append(f"{lead} has lost a run from {store.url}/derived")
    if not tables.saved_summaries:
        found.damage.append(f"{lead} has lost its summary")
    if not report:
        found.notes.append(f"{lead} has no report yet")

"""The record of which runs a sweep kept. Readers follow it, and never repeat the selection."""

from narrows.model.sweep import Selection, Sweep
from narrows.store.artifacts import Artifact
from narrows.store.root import Store
from narrows.store.runs import RunCollections
from narrows.store.summaries import find_summaries


def find_selection(store: Store, sweep: Sweep) -> Selection | None:
    artifact = store.collection("selections").find(sweep.id)
    if artifact is None:
        return None
    kept = {method: dict(pairs) for method, pairs in artifact.record["kept"].items()}
    return Selection(kept, artifact.record["steps"])


def save_selection(store: Store, sweep: Sweep, selection: Selection) -> None:
    """Save a selection, unless one is stored already or the sweep was finished without one."""
    stored = store.collection("selections")
    if stored.find(sweep.id) or (not stored.faults() and find_summaries(store, sweep)):
        return
    kept = {method: list(by_k.items()) for method, by_k in selection.kept.items()}
    store.draft("selections", sweep.id).commit({"kept": kept, "steps": selection.steps})


def has_derived_runs(store: Store, sweep: Sweep, summary: Artifact | None) -> bool:
    """Return whether the store still has every derived run that a sweep is known to have made.

    Release 1 recorded no selection. For its sweeps, the known runs are those that the summary
    names, and their ancestors.
    """
    collections, seen, pending = RunCollections(store), set(), []
    if selection := find_selection(store, sweep):
        pending = list(selection.steps)
    elif summary:
        pending = [key for method in sweep.methods for key in summary.read(f"{method}/run")]
    while pending:
        key = pending.pop()
        if key not in seen and not collections.runs.paths(key):
            seen.add(key)
            artifact = collections.derived.find(key, verify=False)
            if artifact is None:
                return False
            pending += artifact.record["step"]["parents"]
    return True

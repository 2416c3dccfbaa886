"""The record of which runs a sweep kept. Readers follow it, and never repeat the selection."""

from narrows.model.sweep import Selection, Sweep
from narrows.store.artifacts import Artifact
from narrows.store.legacy import selection_of
from narrows.store.root import Store


def find_selection(store: Store, sweep: Sweep) -> Selection | None:
    artifact = store.collection("selections").find(sweep.id)
    if artifact is None:
        return None
    kept = {method: dict(pairs) for method, pairs in artifact.record["kept"].items()}
    return Selection(kept, artifact.record["steps"])


def save_selection(store: Store, sweep: Sweep, selection: Selection) -> None:
    if find_selection(store, sweep):
        return
    kept = {method: list(by_k.items()) for method, by_k in selection.kept.items()}
    store.draft("selections", sweep.id).commit({"kept": kept, "steps": selection.steps})


def has_derived_runs(store: Store, sweep: Sweep, summary: Artifact | None) -> bool:
    """Return whether the store still has every derived run that a sweep is known to have made."""
    selection = find_selection(store, sweep) or (summary and selection_of(store, sweep, summary))
    derived = store.collection("derived")
    return all(derived.find(key, verify=False) for key in (selection.steps if selection else ()))

"""Making a fit the store's current themes, without displacing a team's work on earlier ones."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from narrows import __version__
from narrows.errors import InputError, TransientError
from narrows.flows.config.rerun import StoredInput
from narrows.flows.config.sweep import PATHS
from narrows.flows.stages.ingest import InputLoader
from narrows.flows.stages.workspace import Workspace
from narrows.io.options import AUTO
from narrows.model.taxonomy import State
from narrows.store.sweeps import StoredSweep, open_sweep, set_latest
from narrows.store.taxonomy.history import FIT, REFIT, RETURN, History, Revision
from narrows.store.taxonomy.layers import TAXONOMIES
from narrows.store.upkeep.soundness import Soundness
from narrows.store.upkeep.verify import verify_store
from narrows.taxonomy.changes.refit import carried_over
from narrows.taxonomy.taxonomy import Taxonomy

SEARCH = "restarts", "params"  # The preset of each release has its own.


def _has_forgotten(history: History, head: Revision) -> bool:
    artifact = history.store.collection("datasets").find(
        history.state(head).parts[0].dataset, verify=False
    )
    return bool(artifact and artifact.record.get("forgotten"))


def _holds_work(history: History, head: Revision) -> bool:
    return head.number > 0 or (not head.damage and _has_forgotten(history, head))


def _changed(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    """Yield the settings that differ. One that only a later release has is no difference."""
    return (name for name in old if name in new and old[name] != new[name])


def _difference(workspace: Workspace, stored: StoredSweep) -> str | None:
    """Say in what a request differs from the one that a sweep was made for, if it does."""
    source = workspace.source
    if isinstance(source, StoredInput):
        return None if source.dataset == stored.sweep.dataset else "another input"
    loader = InputLoader(workspace.store, source)
    identity = loader.record["identity"] if loader.record else loader.identity
    if identity is None:
        is_same = loader.read()[0].key == stored.sweep.dataset
    else:
        is_same = identity["sha256"] == stored.provenance["input"]["sha256"]
    if not is_same:
        return f"other content than {source.name} has now"
    if workspace.codebook != stored.sweep.codebook:
        return "another `codebook`"
    # A file may have moved. The identity has a digest of each.
    configs = stored.provenance["config"], workspace.config.recorded()
    placeless = [
        {n: bool(v) if n in (*PATHS, "more_inputs") else v for n, v in c.items()} for c in configs
    ]
    reading = stored.provenance["input"].get("settings", {}), (identity or {}).get("settings", {})
    changed = [*_changed(*placeless), *_changed(*reading)]
    if stored.provenance["versions"]["narrows"] != __version__:
        presets = (*SEARCH, "language") if workspace.config.language == AUTO else SEARCH
        changed = [name for name in changed if name not in presets]
    return f"another `{changed[0]}`" if changed else None


def _require_same_request(workspace: Workspace, head: Revision) -> None:
    if difference := _difference(workspace, open_sweep(workspace.store, head.sweep)):
        raise InputError(
            f"The themes in {workspace.store.url} hold edits or updates, and were fitted with "
            f"{difference}. They stay as they are. To add new rows to them, use `narrows update`. "
            "To fit again and keep their ids and names, run `narrows themes` with `refit=True`."
        )


def _return_to_earlier_work(workspace: Workspace, history: History) -> None:
    """If other themes of the store were fitted as asked and then edited, make them current."""
    for head in reversed(history.heads()[:-1]):
        if _holds_work(history, head) and not _difference(
            workspace, open_sweep(history.store, head.sweep)
        ):
            revision = history.restoring(head, head, "Made these the store's current themes again.")
            if not history.append(revision._replace(kind=RETURN, undoes=head.undoes)):
                raise TransientError(f"{history.store.url} was changed meanwhile. Run again.")
            return


def standing_themes(workspace: Workspace) -> str | None:
    """Return the sweep of themes that hold a team's work, if the request would only repeat it.

    Any other request is refused before its input is stored, unless it is for a refit.
    """
    store = workspace.store
    history = History(store)
    head = history.head()
    if head is None or workspace.config.refit:
        return None
    if not _holds_work(history, head):
        _return_to_earlier_work(workspace, history)
        head = history.heads()[-1]
    if not _holds_work(history, head):
        return None
    if not store.collection("sweeps").find(head.sweep):
        return None  # The same request records it again, and `adopt` refuses any other.
    _require_same_request(workspace, head)
    history.repair()
    if not _has_forgotten(history, head) and verify_store(store).damage:
        return None  # The stages compute again what they can.
    set_latest(store, head.sweep)
    return head.sweep


def _successor(workspace: Workspace, history: History, fitted: State) -> Revision | None:
    """Return the revision that makes a fit the current themes, or None if they stay as they are."""
    head = history.head()
    first = history.following(None, fitted, f"Found the themes of {fitted.parts[0].name}.")
    if head is None or (head.damage and not head.number):
        return first
    current = history.state(head)
    if head.kind in (FIT, REFIT) and current.layers[0].key == fitted.layers[0].key:
        return None
    if workspace.config.refit:
        taxonomies = Taxonomy(workspace.store, current), Taxonomy(workspace.store, fitted)
        [change] = workspace.executor.each("Matching themes", [partial(carried_over, *taxonomies)])
        revision = history.following(head, change.state, change.sentence)
        return revision._replace(kind=REFIT, details=change.details)
    if _holds_work(history, head):
        _require_same_request(workspace, head)  # The work may have come during the fit.
        return None
    return first


def adopt(workspace: Workspace, taxonomy: str) -> str:
    """Make a stored fit the current themes if it may be, and return the sweep of those."""
    store = workspace.store
    fitted = State.parse(store.require_artifact(TAXONOMIES, taxonomy).record["state"])
    while True:
        history = History(store)
        revision = _successor(workspace, history, fitted)
        if revision is None or history.append(revision):
            break
    history.repair()
    head = history.heads()[-1]
    Soundness(history, verify=False).require(head)
    set_latest(store, head.sweep)
    workspace.reopen()
    return head.sweep

"""Adding a revision to a store's themes: an edit, or the return to an earlier revision."""

import logging
from collections.abc import Callable

from narrows.errors import ConflictError, InputError
from narrows.store.legacy import upgrade
from narrows.store.root import Store
from narrows.store.sweeps import open_sweep, set_latest
from narrows.store.taxonomy.history import CHANGE, History, Revision
from narrows.store.upkeep.soundness import Soundness
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.taxonomy import Taxonomy

log = logging.getLogger(__name__)

Successor = Callable[[History, Revision], Revision | None]


def require_head(history: History, sweep: str | None) -> Revision:
    """Return the head of the current themes, or of those in whose history a sweep is."""
    store = history.store
    store.require()
    # A schedule may name a sweep that was pruned after a refit, which the log still knows.
    head = history.head(sweep) or (
        history.head(open_sweep(store, sweep).sweep.id) if sweep else None
    )
    if head is None:
        owner = f"Sweep {sweep}" if sweep else store.url
        raise InputError(f"{owner} has no named themes. `narrows themes` finds them.")
    return head


def _commit(
    store: Store, sweep: str | None, successor: Successor, seen: int | None
) -> Revision | None:
    """Add the revision that follows the head.

    If another writer was first, follow that one's, unless the head must be the entry `seen`.
    """
    store.require()
    with store.writing():
        upgrade(store)
        while True:
            history = History(store)
            head = require_head(history, sweep)
            if seen not in (None, head.entry):
                raise ConflictError(f"The themes were changed meanwhile. {head.change}")
            revision = successor(history, head)
            if revision is None:
                return None
            if history.append(revision):
                break
    if revision != history.head():
        log.warning(
            "Warning: these are no longer the store's current themes. `sweep=%r` reads them.",
            revision.sweep,
        )
    elif revision.sweep != head.sweep:
        set_latest(store, revision.sweep)
    return revision


def revise(
    store: Store,
    sweep: str | None,
    change: Callable[[Taxonomy], Change | None],
    kind: str = CHANGE,
    seen: int | None = None,
) -> Revision | None:
    """Apply a change to the latest state, and return the revision, or None if there is none."""

    def successor(history: History, head: Revision) -> Revision | None:
        changed = change(Taxonomy(store, history.state(head)))
        if changed is None:
            return None
        return history.following(head, changed.state, changed.sentence)._replace(kind=kind)

    return _commit(store, sweep, successor, seen)


def _undoing(history: History, head: Revision) -> Revision:
    if head.undoes is None:
        raise InputError("The themes are as they were found, so there is nothing to undo.")
    undone = history.entries[head.undoes]
    earlier = history.entries[undone.parents[-1]]
    if earlier.is_pruned:
        raise InputError(f"What came before revision {undone.number} was pruned, so it stays.")
    sentence = f"Undid revision {undone.number}. {undone.change}"
    return history.restoring(head, earlier, sentence)._replace(undoes=earlier.undoes)


def undo(store: Store, sweep: str | None, seen: int | None = None) -> Revision | None:
    """Add a revision that has the state before the last change that still stands."""
    return _commit(store, sweep, _undoing, seen)


def restore(
    store: Store, sweep: str | None, number: int, seen: int | None = None
) -> Revision | None:
    """Add a revision that has the state of an earlier one. `undo` takes it back."""

    def successor(history: History, head: Revision) -> Revision:
        earlier = history.numbered(head, number)
        soundness = Soundness(history, verify=True)
        soundness.require(earlier)
        revision = history.restoring(head, earlier, f"Restored revision {number}.")
        if soundness.fault(head):  # There is no way back to it.
            return revision._replace(undoes=earlier.undoes)
        return revision._replace(parents=[earlier.entry, head.entry])

    return _commit(store, sweep, successor, seen)

"""The edits and updates of a sweep's themes, as a chain of states that are never changed.

Revision n is the artifact whose key is in the object `revisions/head_<sweep>_<n>`. That object is
written last, and only if it does not exist. So a writer that is killed leaves the chain as it was,
and of two that start from the same state, one learns that it must start again from the other's.
"""

import secrets
from collections.abc import Callable
from typing import Any

from narrows.errors import DamageError, InputError
from narrows.model.keys import content_key
from narrows.model.sweep import Sweep
from narrows.model.themes import ThemeState
from narrows.store.artifacts import Artifact
from narrows.store.root import Store
from narrows.store.runs import now
from narrows.store.themes import find_themes, read_state, save_state

COLLECTION = "revisions"
# It returns the next state with a description of the change, or None if there is nothing to do.
Change = Callable[[ThemeState], tuple[ThemeState, str] | None]


class History:
    """The revisions of a sweep's themes, as listed when this was made. Revision 0 is the fit."""

    def __init__(self, store: Store, sweep: Sweep) -> None:
        self._store, self._sweep, self._prefix = store, sweep, f"head_{sweep.id}_"
        numbers = (name.removeprefix(self._prefix) for name in store.objects.children(COLLECTION))
        self.latest = max((int(number) for number in numbers if number.isdecimal()), default=0)

    def head(self, number: int) -> str:
        return f"{COLLECTION}/{self._prefix}{number}"

    def key(self, number: int) -> str:
        return (self._store.objects.get(self.head(number)) or b"").decode(errors="replace")

    def artifact(self, number: int) -> Artifact | None:
        """Return a revision's artifact, or None for a fit whose themes are not stored."""
        if not 0 <= number <= self.latest:
            raise InputError(f"There is no revision {number}. Give `revision` 0 to {self.latest}.")
        if number == 0:
            return find_themes(self._store, self._sweep)
        if not (key := self.key(number)):
            raise DamageError(f"{self._store.url}/{self.head(number)} is missing")
        return self._store.require_artifact(COLLECTION, key)

    def state(self, number: int) -> ThemeState:
        if (artifact := self.artifact(number)) is None:
            raise InputError(
                f"Sweep {self._sweep.id} has no themes yet. `narrows themes` finds them."
            )
        return read_state(self._store, artifact)

    def record(self, number: int) -> dict[str, Any]:
        """Return a revision's `change`, when it was `made`, and the revision that undo restores."""
        artifact = self.artifact(number) if number else None
        return artifact.record if artifact else {"undo": None}

    def append(self, state: ThemeState, change: str, undo: int | None) -> bool:
        """Add a revision, and return whether it was the first to follow the latest."""
        key, head = content_key(self._sweep.id, secrets.token_hex()), self.head(self.latest + 1)
        record = {"sweep": self._sweep.id, "change": change, "made": now(), "undo": undo}
        save_state(self._store, COLLECTION, key, state, record)
        self._store.objects.put_new(head, key.encode())
        return self.key(self.latest + 1) == key


def revise(store: Store, sweep: Sweep, change: Change) -> str | None:
    """Apply a change to the latest state, and return its description, or None if it did nothing."""
    with store.writing():
        while True:
            history = History(store, sweep)
            if (changed := change(history.state(history.latest))) is None:
                return None
            if history.append(*changed, undo=history.latest):
                return changed[1]


def undo(store: Store, sweep: Sweep) -> str:
    """Add a revision that restores the state before the last change that still stands."""
    with store.writing():
        while True:
            history = History(store, sweep)
            if (earlier := history.record(history.latest)["undo"]) is None:
                raise InputError("The themes are as they were found, so there is nothing to undo.")
            state = history.state(earlier)._replace(next_id=history.state(history.latest).next_id)
            change = f"Undid revision {earlier + 1}. {history.record(earlier + 1)['change']}"
            if history.append(state, change, history.record(earlier)["undo"]):
                return change

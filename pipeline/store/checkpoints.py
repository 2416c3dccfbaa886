"""The checkpoints of one task. They are the only entries that a sweep removes."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from narrows import __version__
from narrows.errors import DamageError, StoreAccessError
from narrows.model.checkpoint import State
from narrows.model.keys import content_key
from narrows.store.artifacts import Artifact, ArtifactCollection, remove_artifact
from narrows.store.root import Store

COLLECTION = "checkpoints"


def checkpoint_paths(collection: ArtifactCollection, tasks: set[str]) -> list[str]:
    keys = (key for key in collection.keys() if key.partition(".")[0] in tasks)  # noqa: SIM118
    return [path for key in keys for path in collection.paths(key)]


class StoredCheckpoints:
    """Losing one costs only time, so no fault of theirs stops a fit."""

    def __init__(self, store: Store, task: str, seconds: float) -> None:
        self._store, self._task, self._seconds = store, task, seconds
        self._collection = store.collection(COLLECTION)
        self._last = time.monotonic()
        self._is_long = bool(checkpoint_paths(self._collection, {task}))

    def _key(self, name: tuple[object, ...]) -> str:
        return f"{self._task}.{content_key(__version__, name)[:12]}"

    def load(self, name: tuple[object, ...]) -> State | None:
        found = [
            e for e in self._collection.attempts(self._key(name), False) if isinstance(e, Artifact)
        ]
        for artifact in sorted(found, key=lambda artifact: -artifact.record["saved"]):
            with suppress(DamageError):
                arrays = {name: artifact.read(name) for name in artifact.record["arrays"]}
                return arrays | dict(artifact.record["values"])
        return None

    def save_if_due(
        self, name: tuple[object, ...], state: Callable[[], State], is_end: bool
    ) -> None:
        if time.monotonic() - self._last < self._seconds and not (is_end and self._is_long):
            return
        self._is_long = True
        with suppress(OSError, StoreAccessError):
            self._save(self._key(name), state())
        self._last = time.monotonic()

    def _save(self, key: str, state: State) -> None:
        older = self._store.collection(COLLECTION).paths(key)
        draft = self._store.draft(COLLECTION, key)
        arrays = [name for name, value in state.items() if isinstance(value, np.ndarray)]
        for name in arrays:
            draft.array(name, state[name], [f"{name}_{axis}" for axis in range(state[name].ndim)])
        values = {name: value for name, value in state.items() if name not in arrays}
        draft.commit({"arrays": arrays, "values": values, "saved": time.time()})
        for path in older:
            remove_artifact(self._store.objects, path)

    def discard(self) -> None:
        """Once the task's results are stored."""
        if self._is_long:
            with suppress(OSError, StoreAccessError):  # A policy may forbid deleting.
                for path in checkpoint_paths(self._store.collection(COLLECTION), {self._task}):
                    remove_artifact(self._store.objects, path)

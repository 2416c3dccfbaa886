"""Checkpoints of long fits. They are the only artifacts that a sweep removes."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from narrows import __version__
from narrows.errors import DamageError, StoreAccessError
from narrows.model.checkpoint import State
from narrows.model.keys import content_key
from narrows.store.artifacts import Artifact, ArtifactCollection, remove_artifact
from narrows.store.root import Store

COLLECTION = "checkpoints"
Name = tuple[object, ...]  # identifies a loop within a task


def checkpoint_paths(collection: ArtifactCollection, tasks: set[str]) -> list[str]:
    """Return the paths of all the checkpoints of some tasks."""
    keys = (key for key in collection if key.partition(".")[0] in tasks)
    return [path for key in keys for path in collection.paths(key)]


class StoredCheckpoints:
    """The checkpoints of one task, saved at intervals of `seconds`.

    Losing a checkpoint costs only time, so a damaged checkpoint or a failed save never stops a fit.
    """

    def __init__(self, store: Store, task: str, seconds: float, may_exist: bool = True) -> None:
        """Without `may_exist`, the caller knows that the task has none. That saves a request."""
        self._store, self._task, self._seconds = store, task, seconds
        listed: list[str] | None = None if may_exist else []
        self._collection = ArtifactCollection(store.objects, COLLECTION, listed)
        self._last = time.monotonic()
        self._is_long = bool(checkpoint_paths(self._collection, {task}))

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to a worker as a URL. There the checkpoints are listed afresh."""
        return _reopened, (self._store.url, self._task, self._seconds)

    def _key(self, name: Name) -> str:
        return f"{self._task}.{content_key(__version__, name)[:12]}"

    def load(self, name: Name) -> State | None:
        """Return the newest intact state that was saved under a name, or None."""
        attempts = self._collection.attempts(self._key(name), verify=False)
        found = [attempt for attempt in attempts if isinstance(attempt, Artifact)]
        for artifact in sorted(found, key=lambda artifact: -artifact.record["saved"]):
            with suppress(DamageError):
                arrays = {name: artifact.read(name) for name in artifact.record["arrays"]}
                return arrays | dict(artifact.record["values"])
        return None

    def save_if_due(self, name: Name, state: Callable[[], State], is_end: bool) -> None:
        """Save `state()` if the interval has passed.

        The end of a loop is also saved, if the task has run long enough to have any checkpoint.
        """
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
        """Remove the task's checkpoints. Call this once its results are stored."""
        if self._is_long:
            with suppress(OSError, StoreAccessError):  # A bucket policy may forbid deleting.
                for path in checkpoint_paths(self._store.collection(COLLECTION), {self._task}):
                    remove_artifact(self._store.objects, path)


def _reopened(url: str, task: str, seconds: float) -> StoredCheckpoints:
    return StoredCheckpoints(Store(url), task, seconds)

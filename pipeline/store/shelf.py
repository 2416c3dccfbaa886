"""The arrays that the tasks of a shared fit hand to each other through the store.

They are among the fit's checkpoints, so another attempt goes on from them, and they end with it.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import call
from typing import Any

from narrows import __version__
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.staging import Job, Load, Output
from narrows.model.keys import content_key
from narrows.store.artifacts import ArtifactCollection, open_artifact
from narrows.store.checkpoints import COLLECTION, checkpoint_paths
from narrows.store.ingest.staged import output_of, run_job
from narrows.store.root import Store
from narrows.store.storage.objects import Objects


def _load(objects: Objects, path: str, number: int) -> Arrays:
    return output_of(open_artifact(objects, path)).groups[number]()


class _Groups(Sequence[Load]):
    """The loaders of a job's groups of arrays. However many they are, they travel as one path."""

    def __init__(self, objects: Objects, path: str, length: int) -> None:
        self._objects = objects
        self._path = path
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, number: Any) -> Any:
        return partial(_load, self._objects, self._path, range(self._length)[number])


class StoredShelf:
    """The `Shelf` of one fit, whose key is `task`."""

    def __init__(self, store: Store, task: str) -> None:
        self._objects = store.objects
        self._task = task
        paths = checkpoint_paths(store.collection(COLLECTION), {task})
        names = [path.partition("/")[2] for path in paths]
        self._earlier = ArtifactCollection(store.objects, COLLECTION, names)

    def keep(self, name: tuple[object, ...], job: Job) -> Output:
        key = f"{self._task}.{content_key(__version__, 'shelf', name)[:12]}"
        artifact = run_job(self._objects, key, self._earlier.paths(key), job)
        facts, groups = output_of(artifact)
        return Output(facts, _Groups(self._objects, artifact.path, len(groups)))

    def read(self, loads: Sequence[Load]) -> Iterator[Arrays]:
        at_once = self._objects.concurrency
        if at_once == 1:
            yield from map(call, loads)
            return
        with ThreadPoolExecutor(at_once) as threads:
            for start in range(0, len(loads), at_once):
                yield from threads.map(call, loads[start : start + at_once])

"""The outputs of the jobs that read a large input. They are checkpoints, until it is stored."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from numpy.lib.format import read_array, write_array

from narrows.errors import TransientError
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.folders import is_full
from narrows.matrix.scratch.staging import Job, Output
from narrows.store.artifacts import (
    Artifact,
    ArtifactCollection,
    Draft,
    first_intact,
    remove_artifact,
)
from narrows.store.checkpoints import COLLECTION
from narrows.store.root import Store
from narrows.store.storage.objects import Objects

PREFIX = "ingest"  # the start of their keys


@contextmanager
def _naming_store(objects: Objects) -> Iterator[None]:
    """Name the store if it is full. A reader would otherwise blame the temporary folder."""
    try:
        yield
    except OSError as error:
        if is_full(error):
            raise TransientError(f"The store {objects.url} is full ({error.strerror}).") from None
        raise


def run_job(objects: Objects, key: str, attempts: Sequence[str], job: Job) -> Artifact:
    """Run a job and store its output, unless one of the earlier `attempts` is intact."""
    if artifact := first_intact(objects, attempts):
        return artifact
    draft, groups = Draft(objects, COLLECTION, key), list[int]()

    def put(arrays: Arrays) -> int:
        content = io.BytesIO()
        for array in arrays:
            write_array(content, array, allow_pickle=False)
        with _naming_store(objects):
            draft.put(f"{len(groups)}.npy", content.getvalue())
        groups.append(len(arrays))
        return len(groups) - 1

    facts = job(put)
    with _naming_store(objects):
        return draft.commit({"facts": facts, "groups": groups})


def _load(artifact: Artifact, name: str, arrays: int) -> Arrays:
    content = io.BytesIO(artifact.get(name))
    return [read_array(content, allow_pickle=False) for _ in range(arrays)]


def output_of(artifact: Artifact) -> Output:
    """Return a stored output. Each loader takes only its own digest along to a worker."""
    groups = []
    for number, arrays in enumerate(artifact.record["groups"]):
        name = f"{number}.npy"
        alone = replace(artifact, record={}, digests={name: artifact.digests[name]})
        groups.append(partial(_load, alone, name, arrays))
    return Output(artifact.record["facts"], groups)


def staged_paths(checkpoints: ArtifactCollection, prefix: str = PREFIX) -> list[str]:
    keys = (key for key in checkpoints if key.startswith(prefix))
    return [path for key in keys for path in checkpoints.paths(key)]


def removals(store: Store, source: str) -> list[Callable[[], None]]:
    """Return the calls that remove an input's outputs, unless another command may be using them."""
    paths = staged_paths(store.collection(COLLECTION), f"{PREFIX}{source}.")
    if not paths or store.is_being_filled():
        return []
    return [partial(remove_artifact, store.objects, path) for path in paths]

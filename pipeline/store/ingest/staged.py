"""The outputs of the jobs that read a large input. They are checkpoints, until it is stored."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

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

# The type and the length of each array of a group. The headers of NumPy's own files are
# parsed by `ast`, which in Python 3.11 can fail if two threads use it at once.
Layout = list[tuple[str, int]]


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
    draft, groups = Draft(objects, COLLECTION, key), list[Layout]()

    def put(arrays: Arrays) -> int:
        content = b"".join(np.ascontiguousarray(array).view(np.uint8).data for array in arrays)
        with _naming_store(objects):
            draft.put(f"{len(groups)}.bin", content)
        groups.append([(array.dtype.str, len(array)) for array in arrays])
        return len(groups) - 1

    facts = job(put)
    with _naming_store(objects):
        return draft.commit({"facts": facts, "groups": groups})


@dataclass(frozen=True, slots=True)
class _StoredGroup:
    """The loader of a group. It is small, since the main process holds many thousands."""

    objects: Objects
    path: str
    name: str
    digest: str
    kinds: str  # the arrays' types, with spaces between them
    lengths: tuple[int, ...]

    def __call__(self) -> Arrays:
        content = Artifact(self.objects, self.path, {}, {self.name: self.digest}).get(self.name)
        arrays = []
        offset = 0
        for kind, length in zip(self.kinds.split(), self.lengths, strict=True):
            arrays.append(np.frombuffer(content, kind, length, offset).copy())
            offset += arrays[-1].nbytes
        return arrays


def output_of(artifact: Artifact) -> Output:
    """Return a stored output. Each loader takes only its own digest along to a worker."""
    groups = []
    for number, layout in enumerate(artifact.record["groups"]):
        name = sys.intern(f"{number}.bin")
        kinds = sys.intern(" ".join(kind for kind, _ in layout))
        lengths = tuple(length for _, length in layout)
        digest = artifact.digests[name]
        groups.append(_StoredGroup(artifact.objects, artifact.path, name, digest, kinds, lengths))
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

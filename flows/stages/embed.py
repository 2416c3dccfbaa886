"""The part of ingest that computes embeddings, with a task for each part that the store lacks.

A part is keyed by its own texts and by the model, with its revision, precision and way of reading.
So other settings of the words reuse every part, as does a longer input with the same first rows.
"""

from collections.abc import Iterator
from functools import partial
from typing import Self

from narrows.errors import InputError
from narrows.flows.executors.executor import Executor
from narrows.flows.executors.progress import progress
from narrows.io.embeddings.embedder import Part
from narrows.io.embeddings.encoder import Model, encode
from narrows.io.embeddings.hub import current_revision
from narrows.model.keys import content_key
from narrows.store.artifacts import Artifact, first_intact, remove_artifact
from narrows.store.ingest.embeddings import COLLECTION, read_vectors, save_vectors
from narrows.store.root import Store
from narrows.store.storage.objects import Objects


def _part_key(model: Model, texts: list[str]) -> str:
    """The usual precision is left out, so that the parts in older stores are still found."""
    precision = [] if model.precision == "float32" else [model.precision]
    return content_key(model.identity, model.revision, model.way, *precision, texts)


def embed_part(
    objects: Objects, key: str, attempts: list[str], model: Model, texts: list[str]
) -> Artifact:
    """On a worker, embed some texts and store them, unless an earlier attempt is intact."""
    return first_intact(objects, attempts) or save_vectors(objects, key, encode(model, texts))


class StoredEmbedder:
    """An `Embedder` whose parts stay in the store. `keys` lists those that it has returned."""

    def __init__(self, store: Store, executor: Executor) -> None:
        self._store, self._executor, self.keys = store, executor, list[str]()
        self._made: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """If the input is refused, remove the parts that were made for it."""
        if isinstance(error, InputError):
            for path in self._made:
                remove_artifact(self._store.objects, path)

    def revision(self, name: str) -> str | None:
        [revision] = self._executor.in_order([partial(current_revision, name)])
        return revision

    def embed(self, model: Model, parts: Iterator[list[str]], expected: int) -> Iterator[Part]:
        store = self._store
        store.create()
        store.create_collection(COLLECTION)
        stored = store.collection(COLLECTION)
        calls = (
            partial(embed_part, store.objects, key, stored.paths(key), model, texts)
            for texts in parts
            for key in [_part_key(model, texts)]
        )
        with progress("Embedding", [1.0] * expected) as advance:
            for artifact in self._executor.in_order(calls):
                self.keys.append(artifact.key)
                if artifact.path not in stored.paths(artifact.key):
                    self._made.append(artifact.path)
                advance(1)
                yield Part(artifact.record["shape"], partial(read_vectors, artifact))

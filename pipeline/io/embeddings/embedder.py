"""Where embeddings are computed, and the parts in which they wait to become columns."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from narrows.io.embeddings.encoder import Model, encode
from narrows.io.embeddings.hub import current_revision
from narrows.kernels.arrays import Float32Array, Ints
from narrows.matrix.scratch.staging import Load, Put, Staging


class Part(NamedTuple):
    """The embeddings of some consecutive rows."""

    shape: Sequence[int]
    load: Load  # It gives them as one flat array.

    def read(self) -> Float32Array:
        return self.load()[0].reshape(self.shape)


def rows_of_parts(parts: Iterable[Part], rows: Ints) -> Iterator[tuple[Ints, Float32Array]]:
    """Yield the vectors of some rows a part at a time, each with its places among `rows`."""
    by_row = np.argsort(rows)
    ascending = rows[by_row]
    start = 0
    for part in parts:
        stop = start + part.shape[0]
        places = by_row[slice(*np.searchsorted(ascending, [start, stop]))]
        if len(places):
            yield places, part.read()[rows[places] - start]
        start = stop


class Embedder(Protocol):
    """Runs a model, possibly on other machines."""

    def revision(self, name: str) -> str | None:
        """Return the model's current revision, as the machines that will load it find it."""

    def embed(self, model: Model, parts: Iterator[list[str]], expected: int) -> Iterable[Part]:
        """Compute the embeddings of the texts of about `expected` parts."""


def _keep(vectors: Float32Array, put: Put) -> tuple[int, ...]:
    put([vectors.ravel()])
    return vectors.shape


def _embed(model: Model, texts: list[str], put: Put) -> tuple[int, ...]:
    return _keep(encode(model, texts), put)


def staged_parts(arrays: Iterable[Float32Array], staging: Staging) -> list[Part]:
    """Keep the embeddings that a user brought, so that they can be read more than once."""
    jobs = (partial(_keep, array) for array in arrays)
    outputs = staging.run("Reading embeddings", jobs, here=True)
    return [Part(output.facts, output.groups[0]) for output in outputs]


class StagedEmbedder:
    """An `Embedder` whose parts last only as long as a staging."""

    def __init__(self, staging: Staging) -> None:
        self._staging = staging

    def revision(self, name: str) -> str | None:
        [revision] = self._staging.map("Finding the model", [partial(current_revision, name)])
        return revision

    def embed(self, model: Model, parts: Iterator[list[str]], expected: int) -> list[Part]:
        jobs = (partial(_embed, model, texts) for texts in parts)
        outputs = self._staging.run("Embedding", jobs, expected)
        return [Part(output.facts, output.groups[0]) for output in outputs]

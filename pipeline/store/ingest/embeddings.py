"""The embeddings that narrows has computed, in parts of consecutive rows of an input."""

from narrows.kernels.arrays import Float32Array
from narrows.store.artifacts import Artifact, Draft
from narrows.store.storage.objects import Objects

COLLECTION = "embeddings"


def save_vectors(objects: Objects, key: str, vectors: Float32Array) -> Artifact:
    draft = Draft(objects, COLLECTION, key)
    draft.array("vectors", vectors, ["row", "dimension"])
    return draft.commit({"shape": vectors.shape})


def read_vectors(artifact: Artifact) -> list[Float32Array]:
    """Return a part's vectors as one flat array, as a loader of a staging does."""
    return [artifact.read("vectors").ravel()]

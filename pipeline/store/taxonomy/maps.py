"""The layout of the map: a point for each of a fitted data set's first rows."""

from narrows.kernels.arrays import Float32Array
from narrows.model.keys import content_key
from narrows.model.versions import VERSIONS
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store

MAPS = "maps"


def map_key(fitted: StoredDataset) -> str:
    return content_key(fitted.key, fitted.forgotten, VERSIONS["map"])


def find_map(store: Store, fitted: StoredDataset) -> Float32Array | None:
    artifact = store.collection(MAPS).find(map_key(fitted))
    return artifact.read("points") if artifact else None


def save_map(store: Store, fitted: StoredDataset, points: Float32Array) -> None:
    draft = store.draft(MAPS, map_key(fitted))
    draft.array("points", points, ["row", "axis"])
    draft.commit({"dataset": fitted.key})

"""Writing a data set again without some of its rows, which keep their places but hold nothing."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import SKETCH_BYTES, Block
from narrows.matrix.blocked import Matrix, repeat_per_nonzero
from narrows.matrix.kinds import FIELDS
from narrows.model.result import to_input_order
from narrows.store.artifacts import Artifact, remove_artifact
from narrows.store.datasets import SKETCHES, StoredDataset, matrix_path
from narrows.store.ingest.dataset_writing import encoding, write_sketches, write_texts
from narrows.store.matrices import write_matrix
from narrows.store.root import Store


def keep_only(store: Store, artifact: Artifact) -> None:
    """Remove every other attempt at an artifact's key."""
    for path in store.collection(artifact.path.partition("/")[0]).paths(artifact.key):
        if path != artifact.path:
            remove_artifact(store.objects, path)


def _emptied(matrix: Matrix, is_kept: NDArray[np.bool_]) -> Matrix:
    def read(number: int) -> Block:
        block = matrix.read(number)
        rows_kept = is_kept[matrix.span(number)]
        cells_kept = repeat_per_nonzero(block, rows_kept)
        indptr = np.append(0, np.cumsum(np.diff(block.indptr) * rows_kept))
        return Block(indptr, block.indices[cells_kept], block.data[cells_kept])

    indptr = np.append(0, np.cumsum(np.diff(matrix.indptr) * is_kept))
    return replace(matrix, pointers=indptr, read=read, name=f"{matrix.name}/{is_kept.sum()} rows")


def _blanked(dataset: StoredDataset, name: str, is_kept: NDArray[np.bool_]) -> Iterator[Any]:
    done = 0
    for chunk in dataset.annotation_chunks(name):
        kept = is_kept[done : done + len(chunk)]
        yield np.where(kept, np.array(chunk, object), "{}" if name == FIELDS else "")
        done += len(chunk)


def _blanked_sketches(dataset: StoredDataset, is_kept: NDArray[np.bool_]) -> Iterator[Any]:
    stays = to_input_order(is_kept, dataset.position)
    done = 0
    for load in dataset.sketches:
        sketches = load()[0].reshape(-1, SKETCH_BYTES)
        yield (sketches * stays[done : done + len(sketches), None]).ravel()
        done += len(sketches)


def scrub_dataset(
    store: Store,
    dataset: StoredDataset,
    rows: Collection[int],
    columns: Collection[int],
    landmarks: Collection[int],
    heirs: Collection[int],
) -> None:
    """Replace a data set with one in which some rows, column names and landmarks are blank.

    `heirs` are the repeats that count in the place of those rows.
    """
    old, draft = dataset.artifact, store.draft("datasets", dataset.key)
    is_kept = np.ones(len(dataset.position), bool)
    is_kept[list(rows)] = False
    matrices = {
        name: write_matrix(
            draft, matrix_path(name), _emptied(dataset.whole_matrices[name], is_kept)
        )
        for name in old.record["matrices"]
    }
    annotations = {name.split("/")[1] for name in old.digests if name.startswith("obs/")}
    annotations -= {"position", "zarr.json"}
    for name in annotations:
        write_texts(draft, f"obs/{name}", len(is_kept), _blanked(dataset, name, is_kept))
    names = dataset.columns.copy()
    names[list(columns)] = ""
    write_texts(draft, "var/name", len(names), [names.tolist()])
    if dataset.landmarks:
        points = dataset.landmarks.points.copy()
        points[list(landmarks)] = 0
        draft.array("uns/landmarks", points, ["landmark", "dimension"], encoding("array", "0.2.0"))
    if dataset.sketches:
        write_sketches(draft, len(is_kept), _blanked_sketches(dataset, is_kept))
    written = SKETCHES, *map(matrix_path, matrices), *(f"obs/{name}" for name in annotations)
    prefixes = tuple(f"{path}/" for path in (*written, "var/name", "uns/landmarks"))
    for name in old.digests:
        if not name.startswith(prefixes):
            draft.put(name, old.get(name))
    record = old.record | {"matrices": matrices, "forgotten": sorted({*dataset.forgotten, *rows})}
    if heirs:
        record["heirs"] = sorted({*dataset.heirs, *heirs})
    keep_only(store, draft.commit(record, encoding("anndata", "0.1.0")))

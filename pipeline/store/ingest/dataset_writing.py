"""Writing a data set to the store, in the layout of AnnData."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import SKETCH_BYTES
from narrows.matrix.kinds import SECOND
from narrows.matrix.scratch.exchange import scattered
from narrows.model.dataset import Dataset
from narrows.store.artifacts import Draft
from narrows.store.datasets import (
    BOILERPLATE,
    FACTORS,
    LOG_PROFILES,
    ORIGINALS,
    SKETCHES,
    StoredDataset,
    matrix_path,
)
from narrows.store.ingest.columns import column_writes
from narrows.store.matrices import write_matrix, write_staged
from narrows.store.root import Store


def encoding(kind: str, version: str) -> dict[str, Any]:
    """Return the attributes by which AnnData recognises the type of an element."""
    return {"encoding-type": kind, "encoding-version": version}


def write_texts(draft: Draft, name: str, length: int, pieces: Iterable[list[str]]) -> None:
    arrays = (np.array(piece, dtype=object) for piece in pieces)
    draft.stream(name, length, arrays, name.split("/")[-2], encoding("string-array", "0.2.0"))


def _write_frame(draft: Draft, name: str, columns: list[str]) -> None:
    index, *others = columns
    draft.group(name, {**encoding("dataframe", "0.2.0"), "_index": index, "column-order": others})


def _write_annotations(draft: Draft, dataset: Dataset) -> None:
    numbers = encoding("array", "0.2.0")
    _write_frame(draft, "obs", [*dataset.rows, "position"])
    _write_frame(draft, "var", ["name"])
    write_texts(draft, "var/name", len(dataset.columns), [dataset.columns])
    is_cleaned = dataset.boilerplate is not None
    extras = dataset.classes, dataset.second_columns, dataset.landmarks, dataset.correction
    if any(extras) or is_cleaned:
        draft.group("uns", encoding("dict", "0.1.0"))
    if correction := dataset.correction:
        draft.array(LOG_PROFILES, correction.log_profiles, ["group", "fitted_column"], numbers)
        draft.array(FACTORS, correction.factors, ["group", "fitted_column"], numbers)
    if dataset.boilerplate is not None and len(dataset.boilerplate):
        draft.array(BOILERPLATE, dataset.boilerplate, ["passage"], numbers)
    if names := dataset.second_columns:
        write_texts(draft, f"uns/{SECOND}_name", len(names), [names])
    if landmarks := dataset.landmarks:
        draft.array("uns/landmarks", landmarks.points, ["landmark", "dimension"], numbers)
        draft.array("uns/landmark_centre", landmarks.centre, ["dimension"], numbers)
    if classes := dataset.classes:
        write_texts(draft, "uns/word", len(classes), [list(classes)])
        draft.array("uns/word_class", np.array(list(classes.values())), ["uns"], numbers)


def _write_rows(draft: Draft, dataset: Dataset) -> None:
    """Write every array that has a value for each row."""
    numbers = encoding("array", "0.2.0")
    calls = column_writes(draft, "obs/position", dataset.position, "obs", numbers)
    for name, column in dataset.rows.items():
        calls += column_writes(
            draft, f"obs/{name}", column, "obs", encoding("string-array", "0.2.0")
        )
    if repeats := dataset.repeats:
        originals = scattered("Sorting repeats", repeats.originals, repeats.places, dataset.staging)
        calls += column_writes(draft, ORIGINALS, originals, "obs", numbers)
        calls += column_writes(draft, SKETCHES, dataset.sketches, "byte", numbers)
    for branch in dataset.staging.map("Writing the rows", calls):
        draft.merge(branch)


def write_sketches(draft: Draft, rows: int, pieces: Iterable[NDArray[np.uint8]]) -> None:
    draft.stream(SKETCHES, rows * SKETCH_BYTES, pieces, "byte", encoding("array", "0.2.0"))


def save_dataset(store: Store, dataset: Dataset) -> StoredDataset:
    """Write a data set, unless the store holds an intact copy."""
    if artifact := store.collection("datasets").find(dataset.key):
        return StoredDataset(artifact)
    draft = store.draft("datasets", dataset.key)
    matrices = {
        name: write_staged(draft, matrix_path(name), dataset.staged[name], m, dataset.staging)
        if name in dataset.staged
        else write_matrix(draft, matrix_path(name), m)
        for name, m in dataset.matrices.items()
    }
    for group in {matrix_path(name).rpartition("/")[0] for name in matrices} - {""}:
        draft.group(group, encoding("dict", "0.1.0"))
    _write_annotations(draft, dataset)
    _write_rows(draft, dataset)
    identity = {"key": dataset.key, "fingerprint": dataset.fingerprint, "digests": dataset.digests}
    record: dict[str, Any] = identity | {"matrices": matrices, "tokeniser": dataset.tokeniser}
    if dataset.is_numbered:
        record["is_numbered"] = True
    if dataset.repeats:
        record["distinct"] = dataset.repeats.distinct
    if landmarks := dataset.landmarks:
        record["landmarks"] = landmarks.record()
    if correction := dataset.correction:
        record["across"] = {"column": correction.column, "groups": list(correction.groups)}
    return StoredDataset(draft.commit(record, encoding("anndata", "0.1.0")))


def copy_dataset(store: Store, original: StoredDataset) -> StoredDataset:
    """Copy a data set from another store, unless this store holds an intact copy."""
    if artifact := store.collection("datasets").find(original.key):
        return StoredDataset(artifact)
    draft = store.draft("datasets", original.key)
    for name in original.artifact.digests:
        draft.put(name, original.artifact.get(name))
    return StoredDataset(draft.commit(original.artifact.record, encoding("anndata", "0.1.0")))

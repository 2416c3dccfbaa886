"""Data sets in the store. Each is also an AnnData object, with its rows in stored order."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Ints
from narrows.model.dataset import MAIN, Dataset
from narrows.model.errors import DamageError
from narrows.model.matrix import Matrix, to_input_order
from narrows.store.entries import Draft, Entry
from narrows.store.matrices import read_matrix, write_matrix
from narrows.store.root import Store


def _encoding(kind: str, version: str) -> dict[str, Any]:
    return {"encoding-type": kind, "encoding-version": version}


def _write_frame(draft: Draft, name: str, columns: dict[str, NDArray[Any]]) -> None:
    index, *others = columns
    draft.group(name, {**_encoding("dataframe", "0.2.0"), "_index": index, "column-order": others})
    for column, values in columns.items():
        kind = "string-array" if values.dtype == object else "array"
        draft.array(f"{name}/{column}", values, [name], _encoding(kind, "0.2.0"))


class StoredDataset:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.key: str = entry.record["key"]
        self.fingerprint: str = entry.record["fingerprint"]
        self.facts: dict[str, Any] = entry.record["matrices"][MAIN]

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        return {
            name: read_matrix(self.entry, name, facts)
            for name, facts in self.entry.record["matrices"].items()
        }

    @cached_property
    def position(self) -> Ints:
        return self.entry.read("obs/position")

    @cached_property
    def columns(self) -> NDArray[Any]:
        return self.entry.read("var/name")

    def text_settings(self) -> dict[str, Any]:
        """The settings that would cut other text into words as this was cut. None for a matrix."""
        tokeniser = self.entry.record["tokeniser"]
        return {"stop_words": tokeniser["stop_words"]} if tokeniser else {}

    def annotation(self, name: str) -> NDArray[Any] | None:
        """A row annotation in input order, or None if the input had none."""
        if not self.entry.has(f"obs/{name}"):
            return None
        values: NDArray[Any] = to_input_order(self.entry.read(f"obs/{name}"), self.position)
        return values

    @cached_property
    def ids(self) -> NDArray[Any]:
        ids = self.annotation("id")
        assert ids is not None
        return ids


def save_dataset(store: Store, dataset: Dataset) -> StoredDataset:
    """Write a data set, unless the store holds an intact copy."""
    entry = store.shelf("datasets").find(dataset.key)
    if entry is None:
        draft = store.draft("datasets", dataset.key)
        matrices = {name: write_matrix(draft, name, m) for name, m in dataset.matrices.items()}
        rows = {name: np.array(values, dtype=object) for name, values in dataset.rows.items()}
        _write_frame(draft, "obs", {**rows, "position": dataset.position})
        _write_frame(draft, "var", {"name": np.array(dataset.columns, dtype=object)})
        record = {
            "key": dataset.key,
            "fingerprint": dataset.fingerprint,
            "matrices": matrices,
            "tokeniser": dataset.tokeniser,
        }
        entry = draft.commit(record, _encoding("anndata", "0.1.0"))
    return StoredDataset(entry)


def copy_dataset(store: Store, original: StoredDataset) -> StoredDataset:
    entry = store.shelf("datasets").find(original.key)
    if entry is None:
        draft = store.draft("datasets", original.key)
        for name, content in original.entry.contents():
            draft.put(name, content)
        entry = draft.commit(original.entry.record, _encoding("anndata", "0.1.0"))
    return StoredDataset(entry)


def open_dataset(store: Store, key: str) -> StoredDataset:
    shelf = store.shelf("datasets")
    entry = shelf.find(key, verify=False)
    if entry is None:
        raise shelf.damage.get(key, DamageError(f"{store.url}/datasets/{key} is missing"))
    return StoredDataset(entry)

"""The ingest stage, which reads an input and stores it as a data set unless the store has it."""

import logging
from typing import Any

from narrows.errors import InputError
from narrows.flows.config.rerun import StoredInput
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.workspace import Workspace
from narrows.io.source import Source
from narrows.io.text.corpus import Mapper
from narrows.matrix.kinds import MAIN, REDUCED
from narrows.matrix.scratch.folders import naming_temporary_folder
from narrows.model.dataset import Dataset, build_dataset
from narrows.model.keys import content_key
from narrows.preprocess.reduction import reduced
from narrows.query.word_classes import load_word_classes, with_word_classes
from narrows.store.dataset_writing import copy_dataset, save_dataset
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.root import Store
from narrows.wording import log_notes, matrix_size

log = logging.getLogger(__name__)


class InputLoader:
    """Loads an input, either from the data set that the store has for it or by reading it.

    `identity` holds the input's digest and read settings, and is None for data in memory. `record`
    is what the store recorded when it last read an input with that identity, if it has.
    """

    def __init__(self, store: Store, source: Source) -> None:
        self._store, self._source = store, source
        self._classes = load_word_classes(source.options)
        self.identity = source.identity()
        if self.identity and self._classes:
            self.identity["settings"]["word_classes"] = content_key(self._classes)
        self.key = content_key(self.identity)
        known = store.collection("sources").find(self.key)
        self.record = known.record if known else None

    def stored(self) -> StoredDataset | None:
        """Return the data set that was stored for this input, or None if no intact one exists."""
        datasets = self._store.collection("datasets")
        if self.record and (artifact := datasets.find(self.record["dataset"])):
            return StoredDataset(artifact)
        for fault in datasets.damage.values():
            log.warning("%s; reading the input again.", fault)
        return None

    def read(self, mapper: Mapper) -> tuple[Dataset, list[str]]:
        """Read the input, and return the data set with the reader's notes for the user."""
        name, reading = self._source.name, self._source.read(mapper)
        with naming_temporary_folder():
            if self._classes:
                reading = with_word_classes(reading, self._classes, name)
            dataset = build_dataset(reading, name)
        if rank := self._source.options.reduce:
            dataset.matrices[REDUCED] = reduced(dataset.matrices[MAIN], rank)
        if self._source.has_changed():
            raise InputError(f"{name} changed while it was read. Run again when it is complete.")
        return dataset, reading.notes


def store_input(store: Store, source: Source, executor: Executor) -> tuple[str, dict[str, Any]]:
    """Store an input unless it is stored. Return the data set's key and the input's identity."""
    loader = InputLoader(store, source)
    if loader.record and (stored := loader.stored()):
        store.create()
        _announce(f"Already stored {source.name}", stored, loader.record["notes"])
        return stored.key, loader.record["identity"]
    dataset, notes = loader.read(executor.map)
    store.create()
    stored = save_dataset(store, dataset)
    identity = loader.identity or {"sha256": None}
    record = {"identity": identity, "dataset": dataset.key, "notes": notes}
    if loader.identity and loader.record != record:
        store.draft("sources", loader.key).commit(record)
    _announce(f"Read {source.name}", stored, notes)
    return stored.key, identity


def ingest(workspace: Workspace) -> tuple[str, dict[str, Any]]:
    """Store the workspace's input. Return the data set's key and the input's identity."""
    assert isinstance(workspace.source, Source)
    return store_input(workspace.store, workspace.source, workspace.executor)


def copy(workspace: Workspace) -> tuple[str, dict[str, Any]]:
    """Copy the data set of another store. This replaces `ingest` in a rerun on stored data."""
    assert isinstance(workspace.source, StoredInput)
    url, key, identity = workspace.source
    original = open_dataset(Store(url), key)
    workspace.store.create()
    _announce("Took the stored data", copy_dataset(workspace.store, original), [])
    return key, identity


def _announce(action: str, dataset: StoredDataset, notes: list[str]) -> None:
    """Log the size of a data set, the reader's notes and the number of empty rows."""
    metadata = dataset.metadata
    rows, columns = metadata["shape"]
    kind = "" if metadata["kind"] == "counts" else f", as {metadata['kind']}"
    log.info(f"{action}: {matrix_size(rows, columns, metadata['nonzeros'])}{kind}.")
    log_notes(log, notes)
    if rows > metadata["filled_rows"] and metadata["kind"] != "vectors":
        log.info(f"Empty rows: {rows - metadata['filled_rows']:,}. They get cluster -1.")

"""The ingest stage: an input becomes a stored data set, unless it already has."""

import logging
from typing import Any

from narrows.errors import InputError
from narrows.flows.config.rerun import StoredInput
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.workspace import Workspace
from narrows.io.source import Source
from narrows.io.text.corpus import Mapper
from narrows.matrix.kinds import MAIN, REDUCED
from narrows.model.dataset import Dataset, build_dataset
from narrows.model.keys import content_key
from narrows.preprocess.reduction import reduced
from narrows.query.word_classes import load_word_classes, with_word_classes
from narrows.store.datasets import StoredDataset, copy_dataset, open_dataset, save_dataset
from narrows.store.root import Store
from narrows.wording import extent

log = logging.getLogger(__name__)


class Intake:
    """An input, as the store knows it or else as it is read."""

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
        datasets = self._store.collection("datasets")
        if self.record and (artifact := datasets.find(self.record["dataset"])):
            return StoredDataset(artifact)
        for fault in datasets.damage.values():
            log.warning("%s; reading the input again.", fault)
        return None

    def read(self, mapper: Mapper) -> tuple[Dataset, list[str]]:
        """Also the reader's notes."""
        name, reading = self._source.name, self._source.read(mapper)
        if self._classes:
            reading = with_word_classes(reading, self._classes, name)
        dataset = build_dataset(reading, name)
        if rank := self._source.options.reduce:
            dataset.matrices[REDUCED] = reduced(dataset.matrices[MAIN], rank)
        if self._source.has_changed():
            raise InputError(f"{name} changed while it was read. Run again when it is complete.")
        return dataset, reading.notes


def store_input(store: Store, source: Source, executor: Executor) -> tuple[str, dict[str, Any]]:
    """Store an input unless the store has it. Return the data set's key and the input's identity."""
    intake = Intake(store, source)
    if intake.record and (stored := intake.stored()):
        store.create()
        _announce(f"Already stored {source.name}", stored, intake.record["notes"])
        return stored.key, intake.record["identity"]
    dataset, notes = intake.read(executor.map)
    store.create()
    stored = save_dataset(store, dataset)
    identity = intake.identity or {"sha256": None}
    record = {"identity": identity, "dataset": dataset.key, "notes": notes}
    if intake.identity and intake.record != record:
        store.draft("sources", intake.key).commit(record)
    _announce(f"Read {source.name}", stored, notes)
    return stored.key, identity


def ingest(workspace: Workspace) -> tuple[str, dict[str, Any]]:
    """Store the workspace's input. Return the data set's key and the input's identity."""
    assert isinstance(workspace.source, Source)
    return store_input(workspace.store, workspace.source, workspace.executor)


def copy(workspace: Workspace) -> tuple[str, dict[str, Any]]:
    """Take the place of `ingest` in a sweep that is repeated on the data of another store."""
    assert isinstance(workspace.source, StoredInput)
    url, key, identity = workspace.source
    original = open_dataset(Store(url), key)
    workspace.store.create()
    _announce("Took the stored data", copy_dataset(workspace.store, original), [])
    return key, identity


def _announce(lead: str, dataset: StoredDataset, notes: list[str]) -> None:
    metadata = dataset.metadata
    rows, columns = metadata["shape"]
    kind = "" if metadata["kind"] == "counts" else f", as {metadata['kind']}"
    log.info(f"{lead}: {extent(rows, columns, metadata['nonzeros'])}{kind}.")
    for note in notes:
        log.info(note)
    if rows > metadata["filled_rows"] and metadata["kind"] != "vectors":
        log.info(f"Empty rows: {rows - metadata['filled_rows']:,}. They get cluster -1.")

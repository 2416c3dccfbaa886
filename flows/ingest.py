"""The ingest stage: an input becomes a stored data set, unless it already has."""

import logging
from typing import Any, NamedTuple

from narrows.analysis.word_classes import load_word_classes, with_word_classes
from narrows.flows.clusters.cluster import Cluster
from narrows.io.corpus import Mapper
from narrows.io.source import Source
from narrows.model.dataset import Dataset, build_dataset
from narrows.model.errors import InputError
from narrows.model.keys import content_key
from narrows.model.kinds import MAIN, REDUCED
from narrows.model.words import extent
from narrows.proximity.points import reduced
from narrows.store.datasets import StoredDataset, copy_dataset, save_dataset
from narrows.store.root import Store

log = logging.getLogger(__name__)


class Ingested(NamedTuple):
    dataset: StoredDataset
    identity: dict[str, Any]


class Intake:
    """An input, as the store knows it or else as it is read."""

    def __init__(self, store: Store, source: Source) -> None:
        self._store, self._source = store, source
        self._classes = load_word_classes(source.options)
        self.identity = source.identity()
        if self.identity and self._classes:
            self.identity["settings"]["word_classes"] = content_key(self._classes)
        self.key = content_key(self.identity)
        known = store.shelf("sources").find(self.key)
        self.record = known.record if known else None

    def stored(self) -> StoredDataset | None:
        datasets = self._store.shelf("datasets")
        if self.record and (entry := datasets.find(self.record["dataset"])):
            return StoredDataset(entry)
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


def ingest(store: Store, source: Source, cluster: Cluster) -> Ingested:
    intake = Intake(store, source)
    if intake.record and (stored := intake.stored()):
        store.create()
        return _announce(f"Already stored {source.name}", stored, intake.record)
    dataset, notes = intake.read(cluster.map)
    store.create()
    stored = save_dataset(store, dataset)
    record = {
        "identity": intake.identity or {"sha256": None},
        "dataset": dataset.key,
        "notes": notes,
    }
    if intake.identity and intake.record != record:
        store.draft("sources", intake.key).commit(record)
    return _announce(f"Read {source.name}", stored, record)


def copy(store: Store, original: Ingested) -> Ingested:
    """In place of ingest, for a sweep that is repeated on the data of another store."""
    store.create()
    dataset = copy_dataset(store, original.dataset)
    record = {"identity": original.identity}
    return _announce("Took the stored data", dataset, record | {"notes": []})


def _announce(lead: str, dataset: StoredDataset, record: dict[str, Any]) -> Ingested:
    facts = dataset.facts
    rows, columns = facts["shape"]
    kind = f", as {facts['kind']}" * (facts["kind"] != "counts")
    log.info(f"{lead}: {extent(rows, columns, facts['nonzeros'])}{kind}.")
    for note in record["notes"]:
        log.info(note)
    if (empty := rows - facts["filled_rows"]) and facts["kind"] != "vectors":
        log.info(f"Empty rows: {empty:,}. They get cluster -1 in `narrows export`.")
    return Ingested(dataset, record["identity"])

"""The ingest stage: an input becomes a stored data set, unless it already has."""

import logging
from typing import Any, NamedTuple

from narrows.analysis.word_classes import load_word_classes, with_word_classes
from narrows.flows.cluster import Cluster
from narrows.io.source import Source
from narrows.model.dataset import build_dataset
from narrows.model.errors import InputError
from narrows.model.keys import content_key
from narrows.store.datasets import StoredDataset, copy_dataset, save_dataset
from narrows.store.root import Store

log = logging.getLogger(__name__)


class Ingested(NamedTuple):
    dataset: StoredDataset
    identity: dict[str, Any]


def ingest(store: Store, source: Source, cluster: Cluster) -> Ingested:
    classes, identity = load_word_classes(source.options), source.identity()
    if identity and classes:
        identity["settings"]["word_classes"] = content_key(classes)
    key = content_key(identity)
    if known := store.shelf("sources").find(key):
        datasets = store.shelf("datasets")
        if entry := datasets.find(known.record["dataset"]):
            store.create()
            return _announce(f"Already stored {source.name}", StoredDataset(entry), known.record)
        for fault in datasets.damage.values():
            log.warning("%s; reading the input again.", fault)

    reading = source.read(cluster.map)
    if classes:
        reading = with_word_classes(reading, classes, source.name)
    dataset = build_dataset(reading, source.name)
    if source.has_changed():
        raise InputError(f"{source.name} changed while it was read. Run again when it is complete.")
    store.create()
    stored = save_dataset(store, dataset)
    record = {
        "identity": identity or {"sha256": None},
        "dataset": dataset.key,
        "notes": reading.notes,
    }
    if identity and (not known or known.record != record):
        store.draft("sources", key).commit(record)
    return _announce(f"Read {source.name}", stored, record)


def copy(store: Store, original: Ingested) -> Ingested:
    """In place of ingest, for a sweep that is repeated on the data of another store."""
    store.create()
    dataset, record = copy_dataset(store, original.dataset), {"identity": original.identity}
    return _announce("Took the stored data", dataset, record | {"notes": []})


def _announce(lead: str, dataset: StoredDataset, record: dict[str, Any]) -> Ingested:
    facts = dataset.facts
    rows, columns = facts["shape"]
    log.info(f"{lead}: {rows:,} rows, {columns:,} columns, {facts['nonzeros']:,} nonzeros.")
    for note in record["notes"]:
        log.info(note)
    if (empty := rows - facts["filled_rows"]) and facts["kind"] != "vectors":
        log.info(f"Empty rows: {empty:,}. They get cluster -1 in `narrows export`.")
    return Ingested(dataset, record["identity"])

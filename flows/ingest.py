"""The ingest stage: an input becomes a stored data set, unless it already has."""

import logging
from typing import Any, NamedTuple

from narrows.flows.cluster import Cluster
from narrows.io.formats import Source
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
    identity = source.identity()
    key = content_key(identity)
    if known := store.shelf("sources").find(key):
        datasets = store.shelf("datasets")
        if entry := datasets.find(known.record["dataset"]):
            store.create()
            return _announce(f"Already stored {source.path}", StoredDataset(entry), known.record)
        for fault in datasets.damage.values():
            log.warning("%s; reading the input again.", fault)

    reading = source.read(cluster.map)
    dataset = build_dataset(reading, str(source.path))
    if source.identity() != identity:
        raise InputError(f"{source.path} changed while it was read. Run again when it is complete.")
    store.create()
    stored = save_dataset(store, dataset)
    record = {"identity": identity, "dataset": dataset.key, "notes": reading.notes}
    if not known or known.record != record:
        store.draft("sources", key).commit(record)
    return _announce(f"Read {source.path}", stored, record)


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

"""The ingest stage, which reads an input and stores it as a data set unless the store has it."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any

from scipy.sparse import csr_array

from narrows.errors import InputError, StoreAccessError
from narrows.flows.config.rerun import StoredInput
from narrows.flows.executors.executor import SMALL_SECONDS, Executor
from narrows.flows.stages.across import across_column, with_correction
from narrows.flows.stages.embed import StoredEmbedder
from narrows.flows.stages.workers.staging import WorkerStaging
from narrows.flows.stages.workspace import Workspace
from narrows.io.cleaning.repeats import with_repeats_found
from narrows.io.embeddings.columns import with_landmarks
from narrows.io.embeddings.embedder import Embedder
from narrows.io.locate.files import uncompressed
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.matrix.blocked import Matrix, in_memory
from narrows.matrix.kinds import GROUP, LANGUAGE, MAIN, REDUCED
from narrows.matrix.scratch.folders import naming_temporary_folder
from narrows.matrix.scratch.staging import HERE, Staging
from narrows.matrix.staged_rows import StagedRows
from narrows.model.dataset import Dataset, InputData, build_dataset
from narrows.model.keys import content_key
from narrows.preprocess.reduction import reduced
from narrows.query.reader import SweepReader
from narrows.query.word_classes import load_word_classes, with_word_classes
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.ingest.dataset_writing import copy_dataset, save_dataset
from narrows.store.ingest.staged import removals
from narrows.store.legacy import read_history
from narrows.store.root import Store
from narrows.store.taxonomy.tombstones import read_tombstones
from narrows.taxonomy.changes.overlap import without_forgotten
from narrows.wording import log_notes, matrix_size

log = logging.getLogger(__name__)

SECONDS_PER_BYTE = 4e-8  # to read and store plain text, on the machine of docs/speed.md
EMBEDDING_COST = 300  # how many times longer a small model takes to embed that text


def _landmark_dataset(options: ReadOptions) -> StoredDataset | None:
    """Return the data set of the store that `landmarks` names, or None if it is unset."""
    if options.landmarks is None:
        return None
    dataset = SweepReader(options.landmarks, options.landmarks_sweep).dataset
    if dataset.landmarks:
        return dataset
    raise InputError(f"`landmarks` names {options.landmarks}, whose sweep had no embeddings.")


class InputLoader:
    """Loads an input, either from the data set that the store has for it or by reading it.

    `identity` holds the input's digest and read settings, and is None for data in memory. `record`
    is what the store recorded when it last read an input with that identity, if it has.
    """

    def __init__(self, store: Store, source: Source) -> None:
        self._store, self._source = store, source
        self._classes = load_word_classes(source.options)
        self._fitted = _landmark_dataset(source.options)
        self._landmarks = self._fitted.landmarks if self._fitted else None
        self._sources, self._listed_key = store.collection("sources"), self._listing_key()
        listed = self._listed_key and self._sources.find(self._listed_key)
        known = listed or self._sources.find(self.key)
        self.record = known.record if known else None

    def _listing_key(self) -> str | None:
        """Return the key of the ETags and the settings, if the input is on S3."""
        listing = self._source.listing()
        added = [self._landmarks.key] if self._landmarks else []
        return content_key(listing, self._classes, *added) if listing else None

    @cached_property
    def identity(self) -> dict[str, Any] | None:
        identity = self._source.identity()
        if identity and self._classes:
            identity["settings"]["word_classes"] = content_key(self._classes)
        if identity and self._landmarks:
            identity["settings"] |= {"landmarks": self._landmarks.key, "landmarks_sweep": None}
        return identity

    @property
    def key(self) -> str:
        return content_key(self.identity)

    def remember(self, record: dict[str, Any]) -> None:
        """Record which data set the input became, under its content and under any ETags."""
        if record != self.record and self.identity:
            self._store.draft("sources", self.key).commit(record)
        key = self._listed_key
        # ETags that have changed since they were listed may not be those of what was read.
        if key and not self._sources.find(key) and key == self._listing_key():
            self._store.draft("sources", key).commit(record)

    def stored(self) -> StoredDataset | None:
        """Return the data set that was stored for this input, or None if no intact one exists."""
        datasets = self._store.collection("datasets")
        if self.record and (artifact := datasets.find(self.record["dataset"])):
            return StoredDataset(artifact)
        for fault in datasets.damage.values():
            log.warning("%s; reading the input again.", fault)
        return None

    def read(
        self, staging: Staging = HERE, embedder: Embedder | None = None
    ) -> tuple[Dataset, list[str]]:
        """Read the input, and return the data set with the reader's notes for the user."""
        reading = self._source.read(staging)
        if self._classes:
            reading = with_word_classes(reading, self._classes, self._source.name)
        tombstones = read_tombstones(self._store)
        if tombstones.places:
            history = read_history(self._store)
            head = history.head()
            fitted = head and open_dataset(self._store, history.state(head).parts[0].dataset)
            reading = without_forgotten(reading, tombstones, fitted)
        across = across_column(reading, self._source.options.across)
        groups = None if across is None else reading.rows[GROUP if across else LANGUAGE]
        dataset, notes = build_input(self._source, reading, self._fitted, staging, embedder, groups)
        if across is None:
            return dataset, notes
        dataset, further_notes = with_correction(dataset, across)
        return dataset, notes + further_notes


def build_input(
    source: Source,
    reading: InputData,
    fitted: StoredDataset | None,
    staging: Staging,
    embedder: Embedder | None,
    groups: Sequence[str] | None = None,
) -> tuple[Dataset, list[str]]:
    """Make a data set of what was read from a source, and return it with the notes for the user."""
    with naming_temporary_folder():
        reading = with_repeats_found(reading, staging)
        reading = with_landmarks(reading, fitted, staging, embedder, groups)
        dataset = build_dataset(reading, source.name, staging)
    if rank := source.options.reduce:
        dataset.matrices[REDUCED] = _reduction(dataset, rank)
    if source.has_changed():
        raise InputError(f"{source.name} changed while it was read. Run again when it is complete.")
    return dataset, reading.notes


def _reduced_rows(rows: StagedRows, rank: int) -> csr_array:
    return reduced(rows.nearby().matrix(), rank).whole()


def _reduction(dataset: Dataset, rank: int) -> Matrix:
    if dataset.staging is HERE or MAIN not in dataset.staged:
        return reduced(dataset.matrices[MAIN], rank)
    [rows] = dataset.staging.map("Reducing", [partial(_reduced_rows, dataset.staged[MAIN], rank)])
    return in_memory(rows, "vectors")


def _reading_seconds(source: Source) -> float:
    """Estimate the CPU time of reading an input and storing it."""
    options, size = source.options, 0
    for file in source.files():
        size += file.stat().st_size * (1 if uncompressed(file) == file else 4)
    if options.token_pattern or options.ngrams != (1, 1) or options.rows == "words":
        return 8 * size * SECONDS_PER_BYTE
    return size * SECONDS_PER_BYTE * (4 if options.clean else 1)


def staging_for(
    store: Store, source: Source, key: str, executor: Executor
) -> AbstractContextManager[Staging]:
    """Return the staging for an input. A small one is read before workers would have started."""
    seconds = _reading_seconds(source)
    if source.options.embed:
        executor.expect(seconds * EMBEDDING_COST)
    if seconds <= SMALL_SECONDS:
        return nullcontext(HERE)
    executor.expect(seconds)
    store.create()
    return WorkerStaging(store, executor, key, source)


def store_input(store: Store, source: Source, executor: Executor) -> tuple[str, dict[str, Any]]:
    """Store an input unless it is stored. Return the data set's key and the input's identity."""
    loader = InputLoader(store, source)
    if loader.record and (stored := loader.stored()):
        store.create()
        loader.remember(loader.record)
        with suppress(OSError, StoreAccessError):  # Another command may have had to leave these.
            for remove in removals(store, content_key(loader.record["identity"])):
                remove()
        announce(f"Already stored {source.name}", stored, loader.record["notes"])
        return stored.key, loader.record["identity"]
    embedder = StoredEmbedder(store, executor)
    with staging_for(store, source, loader.key, executor) as staging:
        dataset, notes = loader.read(staging, embedder)
        store.create()
        stored = save_dataset(store, dataset)
        identity = loader.identity or {"sha256": None}
        record = {"identity": identity, "dataset": dataset.key, "notes": notes}
        loader.remember(record | {"embeddings": embedder.keys} if embedder.keys else record)
    announce(f"Read {source.name}", stored, notes)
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
    announce("Took the stored data", copy_dataset(workspace.store, original), [])
    return key, identity


def announce(action: str, dataset: StoredDataset, notes: list[str]) -> None:
    """Log the size of a data set, the reader's notes and the number of empty rows."""
    metadata = dataset.metadata
    rows, columns = metadata["shape"]
    kind = "" if metadata["kind"] == "counts" else f", as {metadata['kind']}"
    log.info(f"{action}: {matrix_size(rows, columns, metadata['nonzeros'])}{kind}.")
    log_notes(log, notes)
    if rows > metadata["filled_rows"] and metadata["kind"] != "vectors" and not dataset.is_cleaned:
        log.info(f"Empty rows: {rows - metadata['filled_rows']:,}. They get cluster -1.")

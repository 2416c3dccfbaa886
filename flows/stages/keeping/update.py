"""The stages of an update: store an input's new rows, search them for themes, and add them."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from glob import glob, has_magic
from os import PathLike, fspath
from pathlib import Path, PurePath
from typing import Any

from narrows.errors import InputError
from narrows.flows.config.themes import KEEPING
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.across import with_later_correction
from narrows.flows.stages.embed import StoredEmbedder
from narrows.flows.stages.ingest import announce, build_input, staging_for
from narrows.flows.stages.keeping.revising import require_head, revise
from narrows.flows.stages.order import Wrapper
from narrows.io.cleaning.repeats import find_repeats
from narrows.io.locate.downloads import matching_urls
from narrows.io.locate.urls import is_url
from narrows.io.single_cell.normalisation import check_scale
from narrows.io.source import Source
from narrows.kernels.arrays import Labels
from narrows.matrix.alignment import places_among
from narrows.model.dataset import InputData
from narrows.model.keys import content_key
from narrows.model.taxonomy import Part
from narrows.query.new_rows import check_embeddings, new_source
from narrows.query.reader import SweepReader
from narrows.report.theme_lines import update_lines
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.ingest.dataset_writing import save_dataset
from narrows.store.legacy import upgrade
from narrows.store.root import Store
from narrows.store.taxonomy.history import History
from narrows.store.taxonomy.tombstones import read_tombstones
from narrows.taxonomy.changes import update as updating
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.changes.overlap import new_rows
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import log_notes

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Batch:
    """What the stages share while they add one input to the themes of `reader`."""

    store: Store
    executor: Executor
    reader: SweepReader
    source: Source
    candidates: dict[str, Labels] = field(default_factory=dict)  # by data set, for a later attempt


def _inputs(new: Any, anonymous: bool) -> list[Any]:
    """Return each file of a pattern as an input of its own, so that more can arrive."""
    if not isinstance(new, str | PathLike):
        return [new]
    name = fspath(new).removeprefix("file://")
    if is_url(name):
        return matching_urls(name, anonymous)
    if has_magic(name) and not Path(name).exists():
        return sorted(glob(str(Path(name).expanduser()), recursive=True)) or [name]  # noqa: PTH207
    return [name]


def _input_keys(source: Source) -> Iterator[str]:
    """Yield what identifies a file and how it is read. On S3 the first needs no download."""
    given = source.options.model_dump(mode="json", exclude_unset=True)
    if listing := source.listing():
        yield content_key(listing)
    if identity := source.identity():
        yield content_key(identity["sha256"], given)


def _check_columns(fitted: StoredDataset, reading: InputData, name: str) -> None:
    if fitted.tokeniser:
        return
    known = fitted.columns[: fitted.own_columns]
    width = reading.values.shape[1] - (len(reading.landmarks.points) if reading.landmarks else 0)
    if not (fitted.has_column_names or reading.columns) and width != len(known):
        raise InputError(
            f"{name} has {width:,} columns and the store {len(known):,}. Give the same."
        )
    if (places_among(reading.columns or map(str, range(width)), known) < 0).all():
        raise InputError(
            f"{name} has none of the store's columns, such as {known[0]!r}. Check the names."
        )


def ingest_new_rows(batch: Batch) -> Part | None:
    """Store the rows of an input that the themes lack, if any. A refused input leaves nothing."""
    store, source, executor = batch.store, batch.source, batch.executor
    taxonomy = batch.reader.taxonomy()
    known = {key for part in taxonomy.state.parts for key in part.inputs}
    keys = []
    for key in _input_keys(source):
        if key in known:
            return None
        keys.append(key)
    name = PurePath(source.name).name
    with staging_for(
        store, source, content_key(keys, taxonomy.state.document()), executor
    ) as staging:
        reading = source.read(staging)
        check_embeddings(taxonomy.fitted, bool(reading.vectors or reading.landmarks))
        _check_columns(taxonomy.fitted, reading, name)
        check_scale(taxonomy.fitted, reading, name)
        new = new_rows(taxonomy, reading, name, read_tombstones(store), executor.each)
        log_notes(log, new.notes)
        if new.reading is None:
            return None
        if fingerprints := new.reading.fingerprints:
            earlier = taxonomy.sketches, taxonomy.starts[-1]
            new.reading.repeats = find_repeats(fingerprints, staging, *earlier)
        with StoredEmbedder(store, executor) as embedder:
            dataset, notes = build_input(source, new.reading, taxonomy.fitted, staging, embedder)
        dataset, further_notes = with_later_correction(dataset, taxonomy)
        stored = save_dataset(store, dataset)
    announce(f"Read {source.name}", stored, notes + further_notes)
    return Part(stored.key, name, stored.rows, new.first_id, tuple(keys))


def search_for_themes(batch: Batch, dataset: str) -> None:
    """Find the candidates for new themes. This is the only stage that fits anything."""
    if dataset not in batch.candidates:
        rows = open_dataset(batch.store, dataset)
        taxonomy = batch.reader.taxonomy()
        batch.candidates[dataset] = updating.find_candidates(taxonomy, rows, batch.executor.each)


def add_rows(batch: Batch, part: Part) -> list[str] | None:
    """Place the rows and say what changed, or return None if others were added meanwhile."""
    rows = open_dataset(batch.store, part.dataset)
    min_size = batch.reader.min_size
    lines: list[str] = []

    def change(taxonomy: Taxonomy) -> Change | None:
        if taxonomy.state.parts != batch.reader.taxonomy().state.parts:
            return None
        candidates = batch.candidates[part.dataset]
        changed = updating.update(taxonomy, rows, part, candidates, min_size, batch.executor.each)
        lines[:] = [changed.sentence, *update_lines(taxonomy, Taxonomy(batch.store, changed.state))]
        return changed

    return lines if revise(batch.store, batch.reader.sweep.id, change) else None


def update_themes(
    store: Store,
    sweep: str | None,
    new: Any,
    given: Mapping[str, Any],
    executor: Executor,
    wrap: Wrapper = lambda stage: stage,
) -> Iterator[str]:
    """Add new rows to a store's themes, and yield the lines that say what changed."""
    store.require()
    with store.writing():  # Until a revision names the rows, `prune` would take them for leftovers.
        upgrade(store)
        for one in _inputs(new, bool(given.get("anonymous"))):
            candidates: dict[str, Labels] = {}
            lines = None
            while lines is None:
                reader = SweepReader(store, require_head(History(store), sweep).sweep)
                config = reader.provenance["config"]
                kept = {name: config[name] for name in KEEPING}
                kept["snippets"] &= kept["keep_text"]
                source = new_source(reader, one, given, kept, is_stored=True)
                batch = Batch(store, executor, reader, source, candidates)
                if part := wrap(ingest_new_rows)(batch):
                    wrap(search_for_themes)(batch, part.dataset)
                    lines = wrap(add_rows)(batch, part)
                else:
                    lines = [f"{batch.source.name} has no new rows. Nothing was changed."]
            yield from lines

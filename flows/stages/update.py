"""The stages of an update: each input is stored as ingest stores it, and then joins the themes."""

from collections.abc import Iterator, Mapping
from functools import partial
from glob import glob, has_magic
from os import PathLike, fspath
from pathlib import Path, PurePath
from typing import Any

from narrows.errors import InputError
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.ingest import store_input
from narrows.io.source import Source
from narrows.model.problem import MIN_SIZE
from narrows.query.new_rows import check_embeddings, new_source
from narrows.query.reader import SweepReader
from narrows.report.theme_lines import update_lines
from narrows.store.datasets import open_dataset
from narrows.store.revisions import revise
from narrows.themes.update import update


def require_themes(reader: SweepReader) -> None:
    if not reader.sweep.themes:
        raise InputError(
            f"Sweep {reader.sweep.id} has no named themes. `narrows themes` finds them."
        )


def _batches(new: Any) -> list[Any]:
    """Return an input's batches. Each file of a pattern is one, so that more can arrive."""
    if isinstance(new, str | PathLike) and has_magic(new := fspath(new)) and not Path(new).exists():
        return sorted(glob(str(Path(new).expanduser()), recursive=True)) or [new]  # noqa: PTH207
    return [new]


def _add(reader: SweepReader, source: Source, executor: Executor) -> str | None:
    store, own = reader.store, reader.provenance["input"]["sha256"]
    if own and (source.identity() or {}).get("sha256") == own:
        return None
    with store.writing():  # Until a revision names the rows, `prune` would take them for leftovers.
        batch = open_dataset(store, store_input(store, source, executor, reader)[0])
        check_embeddings(reader.dataset, bool(batch.landmarks))
        name, min_size = PurePath(source.name).name, reader.sweep.configs[0].params[MIN_SIZE]
        return revise(
            store, reader.sweep, partial(update, store, batch=batch, name=name, min_size=min_size)
        )


def update_themes(
    reader: SweepReader, new: Any, given: Mapping[str, Any], executor: Executor
) -> Iterator[str]:
    """Add new rows to a sweep's themes, and yield the lines that say what changed."""
    require_themes(reader)
    config = reader.provenance["config"]
    kept = {name: config[name] for name in ("snippets", "keep_text", "keep_columns")}
    for batch in _batches(new):
        source = new_source(reader, batch, given, kept)
        before = SweepReader(reader.store, reader.sweep.id).state.next_id
        if change := _add(reader, source, executor):
            yield change
            yield from update_lines(SweepReader(reader.store, reader.sweep.id), before)
        else:
            yield f"The themes already have the rows of {source.name}. Nothing was changed."

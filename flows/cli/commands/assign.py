"""`narrows assign`: label new rows with a sweep's clusters."""

import logging
import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from narrows.flows.cli.commands.export import announce_k, open_reader
from narrows.flows.cli.output import write_table
from narrows.flows.cli.settings import given_settings
from narrows.flows.config.compute import ExecutorOptions
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.matrix.classes import encode_classes
from narrows.matrix.scratch.staging import HERE, Staging
from narrows.metrics.label_scores import label_scores
from narrows.model.dataset import InputData
from narrows.model.keys import content_key
from narrows.query.assign import Assignment, assign, assigned_table
from narrows.query.new_rows import new_source
from narrows.query.reader import SweepReader
from narrows.wording import log_notes

log = logging.getLogger(__name__)


@contextmanager
def _staging(
    reader: SweepReader, source: Source, given: dict[str, Any], what: str
) -> Iterator[Staging]:
    """Yield the workers if a flag asks for any. Only then is the store written to, for a while."""
    if not given:
        yield HERE
        return
    from narrows.flows.executors.executor import Executor
    from narrows.flows.stages.workers.staging import WorkerStaging

    # The sweep's own settings decide how the text is read, and so they are part of the key.
    store, key = reader.store, content_key(source.identity(), reader.sweep.id, what)
    with (
        Executor(ExecutorOptions.parse(given)) as executor,
        store.writing(),
        WorkerStaging(store, executor, key, source) as staging,
    ):
        yield staging


def execute(arguments: Namespace) -> None:
    reader = open_reader(arguments, of_themes=arguments.what != "labels")
    kept = {"keep_text": arguments.what != "labels", "keep_columns": arguments.what == "rows"}
    source = new_source(reader, arguments.input, given_settings(arguments, ReadOptions), kept)
    k = announce_k(reader, arguments.method, arguments.k)
    with _staging(
        reader, source, given_settings(arguments, ExecutorOptions), arguments.what
    ) as staging:
        reading = source.read(staging)
        assigned = assign(reader, arguments.method, k, reading, source.name, staging)
        _write(arguments, reader, reading, assigned)  # The staging holds the ids and the labels.


def _write(
    arguments: Namespace, reader: SweepReader, reading: InputData, assigned: Assignment
) -> None:
    log_notes(log, assigned.notes)
    if unassigned := np.count_nonzero(assigned.labels < 0):
        log.info(f"Rows with nothing to go on: {unassigned:,}. They get cluster -1.")
    if "label" in reading.rows and unassigned < len(assigned.labels):
        scores = label_scores(encode_classes(reading.rows["label"])[0], assigned.labels)
        log.info("AMI {ami:.3f}, ARI {ari:.3f}, accuracy {accuracy:.3f}.".format(**scores))
    elif "label" not in reading.rows and (column := reader.provenance["config"]["label_column"]):
        flag = shlex.join(["--label-column", column])
        log.info("If these rows have true labels too, %s scores them.", flag)
    columns = assigned_table(reader, assigned, reading, arguments.what, unseen=arguments.unseen)
    write_table(columns, arguments.output, arguments.export_format, arguments.overwrite)

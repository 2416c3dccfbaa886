"""`narrows assign`."""

import logging
import shlex
from argparse import Namespace

import numpy as np

from narrows.analysis.assignment import assign, new_source
from narrows.analysis.tables import SweepTables
from narrows.analysis.truth import as_classes, truth_scores
from narrows.flows.commands.export import announce_k
from narrows.flows.config import given_settings
from narrows.flows.output import write_table
from narrows.io.options import ReadOptions

log = logging.getLogger(__name__)


def execute(arguments: Namespace) -> None:
    tables = SweepTables(arguments.store, arguments.sweep)
    source = new_source(tables, arguments.input, given_settings(arguments, ReadOptions))
    k = announce_k(tables, arguments.method, arguments.k)
    reading = source.read()
    placed = assign(tables, arguments.method, k, reading, source.name)
    for note in placed.notes:
        log.info(note)
    if lost := np.count_nonzero(placed.labels < 0):
        log.info(f"Rows with nothing to go on: {lost:,}. They get cluster -1.")
    if "label" in reading.rows and lost < len(placed.labels):
        scores = truth_scores(as_classes(reading.rows["label"]), placed.labels)
        log.info("AMI {ami:.3f}, ARI {ari:.3f}, accuracy {accuracy:.3f}.".format(**scores))
    elif "label" not in reading.rows and (column := tables.provenance["config"]["label_column"]):
        log.info(
            "If these rows have true labels too, %s scores them.",
            shlex.join(["--label-column", column]),
        )
    columns = {
        "id": np.array([*placed.ids], dtype=object),
        "cluster": placed.labels,
    } | placed.others
    if arguments.unseen:
        columns["unseen"] = placed.unseen
    write_table(columns, arguments.output, arguments.export_format, arguments.overwrite)

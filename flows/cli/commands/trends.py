"""`narrows trends`: write each theme's share by period or by group, and say what changed."""

import logging
from argparse import Namespace
from itertools import islice

from narrows.errors import InputError
from narrows.flows.cli.commands.export import open_reader, trend_options
from narrows.flows.cli.output import write_table
from narrows.flows.cli.terminal import show
from narrows.query.theme_rows import ThemeRows
from narrows.query.trends import trends
from narrows.report.sparklines import sparklines
from narrows.wording import log_notes

log = logging.getLogger(__name__)

MOST_LINES = 40


def execute(arguments: Namespace) -> None:
    rows = ThemeRows(open_reader(arguments, of_themes=True).placed())
    found = trends(rows, trend_options(arguments), by_tags=arguments.tags)
    if arguments.chart:
        if arguments.output not in (None, "-"):
            raise InputError(
                "--chart prints its lines. For a figure in a file, use `narrows plot`."
            )
        show(sparklines(found))
        log_notes(log, found.notes)
        return
    write_table(found.table, arguments.output, arguments.format, arguments.overwrite)
    marked = (found.table["change"] != "").sum()
    log_notes(
        log,
        [*found.notes, f"Changes by {found.title} that are more than chance: {marked or 'none'}"],
    )
    log_notes(log, islice(found.sentences(), MOST_LINES))
    if marked > MOST_LINES:
        log.info("The column change marks the others.")

"""`narrows report`."""

from argparse import Namespace
from pathlib import Path

from narrows.analysis.tables import SweepTables
from narrows.flows.output import write_result
from narrows.flows.terminal import show
from narrows.io.urls import is_url
from narrows.report.page import render_report
from narrows.store.reports import find_report, report_path


def execute(arguments: Namespace) -> None:
    tables = SweepTables(arguments.store, arguments.sweep)
    file = arguments.output
    stored = find_report(tables.store, tables.sweep)
    if file is None and stored and not is_url(tables.store.url):
        show([report_path(stored)])
        return
    page = render_report(tables)
    if file is None:  # A reader writes nothing into a store.
        done = f"-unfinished-{len(tables.ledger.done)}" if tables.gaps else ""
        file = f"narrows-{tables.sweep.id}{done}.html"
    write_result(page, file, arguments.overwrite)
    if file != "-":
        show([str(Path(file).absolute())])

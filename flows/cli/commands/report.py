"""`narrows report`: write a sweep's HTML report, and print its path."""

from argparse import Namespace
from pathlib import Path

from narrows.flows.cli.output import write_result
from narrows.flows.cli.terminal import show
from narrows.io.locate.urls import is_url
from narrows.query.reader import SweepReader
from narrows.report.page import render_report
from narrows.store.summaries import find_report, report_path


def execute(arguments: Namespace) -> None:
    reader = SweepReader(arguments.store, arguments.sweep)
    file = arguments.output
    stored = find_report(reader.store, reader.sweep)
    if file is None and stored and not is_url(reader.store.url):
        show([report_path(stored)])
        return
    page = render_report(reader)
    if file is None:  # Use the current folder, since reading must not write into a store.
        done = f"-unfinished-{len(reader.run_status.done)}" if reader.gaps else ""
        file = f"narrows-{reader.sweep.id}{done}.html"
    write_result(page, file, arguments.overwrite)
    if file != "-":
        show([str(Path(file).absolute())])

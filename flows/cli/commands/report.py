"""`narrows report`: write a sweep's HTML report, and print its path."""

from argparse import Namespace
from pathlib import Path

from narrows.flows.cli.commands.export import open_reader, trend_options
from narrows.flows.cli.output import write_result
from narrows.flows.cli.terminal import show
from narrows.io.locate.urls import is_url
from narrows.report.page import render_report
from narrows.store.summaries import report_path


def execute(arguments: Namespace) -> None:
    reader = open_reader(arguments)
    file = arguments.output
    stored = None if any(trend_options(arguments)) else reader.report
    if file is None and stored and not is_url(reader.store.url):
        show([report_path(stored)])
        return
    page = render_report(reader, trend_options(arguments))
    if file is None:  # Use the current folder, since reading must not write into a store.
        done = f"-unfinished-{len(reader.run_status.done)}" if reader.gaps else ""
        done += f"-revision-{reader.revision.number}" if reader.revision else ""
        file = f"narrows-{reader.sweep.id}{done}.html"
    write_result(page, file, arguments.overwrite)
    if file != "-":
        show([str(Path(file).absolute())])

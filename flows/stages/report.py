"""The report stage, which renders a sweep's summary as an HTML page and stores it."""

from narrows.flows.stages.workspace import Workspace
from narrows.report.page import render_report
from narrows.store.summaries import report_keys, save_report


def report(workspace: Workspace, sweep: str) -> str:
    """Render and store the report unless the store has it, and return its key."""
    store, reader = workspace.store, workspace.reader(sweep)
    key = report_keys(reader.sweep)[0]
    if not store.collection("reports").find(key):
        save_report(store, reader.sweep, render_report(reader.as_found()))
    return key

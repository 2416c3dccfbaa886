"""The report stage, which renders a sweep's result as an HTML page and stores it."""

from narrows.flows.stages.workspace import Workspace
from narrows.report.page import render_report
from narrows.store.summaries import report_key, save_report


def report(workspace: Workspace, sweep: str) -> str:
    """Render and store the report unless the store has it, and return its key."""
    store, reader = workspace.store, workspace.reader(sweep)
    made = reader.revision and reader.revision.made
    key = report_key(reader.sweep, made)
    if not store.collection("reports").find(key):
        save_report(store, reader.sweep, made, render_report(reader))
    return key

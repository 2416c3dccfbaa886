"""The report stage, which renders a sweep's result as an HTML page and stores it."""

from functools import partial

from narrows.flows.stages.workers.trimming import trimming
from narrows.flows.stages.workspace import Workspace
from narrows.query.reader import SweepReader
from narrows.report.page import render_report
from narrows.store.root import Store
from narrows.store.summaries import report_key, save_report


def _render_stored(store: Store, sweep: str, revision: int | None) -> bytes:
    return render_report(SweepReader(store, sweep, revision=revision))


def report(workspace: Workspace, sweep: str) -> str:
    """Render and store the report unless the store has it, and return its key."""
    store, reader = workspace.store, workspace.reader(sweep)
    made = reader.revision and reader.revision.made
    key = report_key(reader.sweep, made)
    if store.collection("reports").find(key):
        return key
    if reader.sweep.sample:
        rendering = partial(
            _render_stored, store, sweep, reader.revision and reader.revision.number
        )
        [page] = trimming(workspace.executor.each)("Drawing the report", [rendering])
    else:
        page = render_report(reader)
    save_report(store, reader.sweep, made, page)
    return key

"""The aggregate stage, which summarises the kept runs of a sweep and stores the summary."""

from narrows.flows.stages.workspace import Workspace
from narrows.store.summaries import save_summaries, summary_keys
from narrows.summary.aggregate import summarise


def aggregate(workspace: Workspace, sweep: str, kept: dict[str, dict[int, str]]) -> str:
    """Summarise the runs whose keys are `kept`, and return the summary's key."""
    store, reader = workspace.store, workspace.reader(sweep)
    key = summary_keys(reader.sweep)[0]
    if not store.collection("summaries").find(key):
        summaries = summarise(store, reader.dataset, reader.sweep, reader.run_status, kept)
        save_summaries(store, reader.sweep, summaries, reader.dataset.packed_ids())
    return key

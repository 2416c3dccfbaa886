"""The stage that selects the run to keep at each k. Users and Prefect know it as "recombine".

The fit stage has already started the steps whose restarts ended early.
"""

from narrows.flows.stages.workspace import Workspace
from narrows.store.selections import save_selection


def recombine(
    workspace: Workspace, sweep: str, graphs: dict[str, str]
) -> dict[str, dict[int, str]]:
    """Select a run for each method and k, and return the keys of those runs."""
    reader, selector = workspace.reader(sweep), workspace.selector(sweep, graphs)
    selector.enter(reader.run_status.done)
    selection = selector.finish()
    save_selection(workspace.store, reader.sweep, selection)
    return selection.kept

"""The stage that groups the leaves of a tree into themes, and gives them terms and names."""

from narrows.flows.executors.executor import Call
from narrows.flows.stages.context import TaskContext, open_stored
from narrows.flows.stages.workspace import Workspace
from narrows.model.sweep import Sweep
from narrows.store.artifacts import Artifact
from narrows.store.summaries import read_summary, summary_keys
from narrows.store.themes import COLLECTION, save_state, theme_keys
from narrows.themes.description import describe_themes


def name_themes(workspace: Workspace, sweep: str) -> str:
    """Store a sweep's themes unless the store has them, and return their key."""
    store, reader = workspace.store, workspace.reader(sweep)
    key = theme_keys(reader.sweep)[0]
    if not store.collection(COLLECTION).find(key):
        summary = store.require_artifact("summaries", summary_keys(reader.sweep)[0])
        context = workspace.task_context(reader.dataset, reader.sweep, {})
        call = Call(
            store_themes, (context, reader.sweep, summary, reader.provenance["config"]["input"]), 1
        )
        workspace.executor.outcomes("Naming themes", [call])
    return key


def store_themes(context: TaskContext, sweep: Sweep, summary: Artifact, input: str) -> None:
    store, dataset = open_stored(context)
    state = describe_themes(dataset, read_summary(summary, sweep.methods[0]), input)
    save_state(store, COLLECTION, theme_keys(sweep)[0], state, {"sweep": sweep.id})

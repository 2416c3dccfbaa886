"""The aggregate stage: a task describes each method and k, and one more stores the summary."""

from collections.abc import Sequence

from narrows.flows.executors.executor import Call
from narrows.flows.resources.memory import summary_fits
from narrows.flows.stages.context import TaskContext, open_stored
from narrows.flows.stages.workspace import Workspace
from narrows.model.sweep import Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import kept_runs
from narrows.store.summaries import save_summaries, summary_keys
from narrows.taxonomy.sweep.aggregate import Described, Subject, describe, subjects, summarise


def aggregate(workspace: Workspace, sweep: str, kept: dict[str, dict[int, str]]) -> str:
    """Summarise the runs whose keys are `kept`, and return the summary's key."""
    store, reader, executor = workspace.store, workspace.reader(sweep), workspace.executor
    key = summary_keys(reader.sweep)[0]
    if reader.saved_summaries and reader.saved_summaries.key == key:
        return key
    del reader.saved_summaries  # Later stages must find the one that is made here.
    found = subjects(reader.sweep, reader.run_status, kept_runs(store, kept))
    context = workspace.task_context(reader.dataset, reader.sweep, {})
    fits = summary_fits(reader.dataset.metadata, reader.sweep, context.memory, executor.capacity)
    described = []
    if fits or not any(config.is_tree for config in reader.sweep.configs):
        calls = [Call(describe_subject, (context, reader.sweep, s), 16 + s.k) for s in found]
        described = executor.outcomes("Describing clusters", calls)
    if fits and not executor.is_in_process:
        call = Call(store_summary, (context, reader.sweep, found, described), 1)
        executor.outcomes("Joining the summary", [call])
    else:
        _save(store, reader.dataset, reader.sweep, found, described)
    return key


def _save(
    store: Store, dataset: StoredDataset, sweep: Sweep, found: list[Subject],
    described: Sequence[Described],
) -> None:  # fmt: skip
    save_summaries(store, sweep, summarise(dataset, sweep, found, described), dataset.packed_ids())


def describe_subject(context: TaskContext, sweep: Sweep, subject: Subject) -> Described:
    return describe(open_stored(context)[1], sweep, subject)


def store_summary(
    context: TaskContext, sweep: Sweep, found: list[Subject], described: list[Described]
) -> None:
    _save(*open_stored(context), sweep, found, described)

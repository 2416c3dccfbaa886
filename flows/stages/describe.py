"""The stage that makes a taxonomy of each method's kept partition, by blocks of rows."""

from narrows.flows.resources.memory import memory_for, summary_fits
from narrows.flows.stages.workers.trimming import trimming
from narrows.flows.stages.workspace import Workspace
from narrows.query.reader import SweepReader
from narrows.store.root import Store
from narrows.store.summaries import taxonomy_key
from narrows.store.taxonomy.layers import Uses, find_taxonomy, save_taxonomy
from narrows.taxonomy import description
from narrows.taxonomy.digests import store_digests
from narrows.taxonomy.tasks import Tasks, in_this_thread


def _is_stored(store: Store, key: str) -> bool:
    state = find_taxonomy(store, key)
    if state is None:
        return False
    layers = Uses(store).of_layers(state)
    listed = {name: store.collection(name) for name in dict(layers)}
    return all(listed[name].find(key) for name, key in layers)


def _tasks_for(workspace: Workspace, reader: SweepReader) -> Tasks:
    """The passes over a sampled data set are most of the work, so they always go to the workers."""
    executor = workspace.executor
    if reader.sweep.sample:
        return trimming(executor.each)
    memory = memory_for(workspace.config, reader.dataset, reader.sweep, executor)
    has_room = summary_fits(reader.dataset.metadata, reader.sweep, memory, executor.capacity)
    return executor.each if has_room else in_this_thread


def describe(workspace: Workspace, sweep: str) -> dict[str, str]:
    """Store what is missing of a sweep's taxonomies, and return the key of each method's."""
    store = workspace.store
    reader = workspace.reader(sweep)
    keys = {method: taxonomy_key(reader.sweep, method) for method in reader.sweep.methods}
    for method, key in keys.items():
        if _is_stored(store, key):
            continue
        tasks = _tasks_for(workspace, reader)
        fit = reader.fit(method, reader.summary(method).leaf_k)
        taxonomy = description.describe(store, key, fit, tasks, are_themes=reader.sweep.themes)
        if reader.sweep.themes:
            store_digests(taxonomy, tasks)
        if find_taxonomy(store, key) is None:
            save_taxonomy(store, key, taxonomy.state)
    return keys

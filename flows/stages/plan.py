"""The plan stage: a config and a stored data set become a stored sweep."""

from typing import Any

from narrows.flows.config.resolve import sweep_of
from narrows.flows.resources.memory import check_fit, memory_for
from narrows.flows.stages.workspace import Workspace
from narrows.store.datasets import open_dataset
from narrows.store.summaries import find_report
from narrows.store.sweeps import save_sweep


def plan(workspace: Workspace, dataset: str, identity: dict[str, Any]) -> str:
    """Record the sweep unless it cannot fit in memory, and return its id."""
    store, config, executor = workspace.store, workspace.config, workspace.executor
    data = open_dataset(store, dataset)
    sweep = sweep_of(config, data)
    if not (config.prepare_only or find_report(store, sweep)):
        check_fit(memory_for(config, data, sweep, executor), executor.capacity, sweep)
    provenance = {"config": config.recorded(), "input": identity}
    save_sweep(store, sweep, provenance, workspace.graphs.values())
    return sweep.id

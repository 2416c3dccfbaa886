"""The plan stage, which resolves a config and a stored data set into a stored sweep."""

import logging
from dataclasses import asdict
from typing import Any

from narrows.flows.config.resolve import sweep_of
from narrows.flows.config.sampling import sample_note, sampling_of
from narrows.flows.resources.memory import check_memory, memory_for
from narrows.flows.resources.tasks import sweep_seconds
from narrows.flows.stages.search_k import search_k
from narrows.flows.stages.workspace import Workspace
from narrows.store.datasets import open_dataset
from narrows.store.summaries import find_summaries
from narrows.store.sweeps import save_sweep
from narrows.store.taxonomy.samples import sample_of
from narrows.taxonomy.steering.labelled import require_column

log = logging.getLogger(__name__)


def plan(workspace: Workspace, dataset: str, identity: dict[str, Any]) -> str:
    """Store the sweep and return its id. Raise InputError if it would not fit in memory."""
    store, config, executor = workspace.store, workspace.config, workspace.executor
    whole = open_dataset(store, dataset)
    if workspace.codebook and workspace.codebook["column"]:
        require_column(whole, workspace.codebook["column"])
    sampling = sampling_of(config, whole)
    data = sample_of(whole, sampling["rows"] if sampling else None)
    if sampling:
        log.info(sample_note(sampling))
    sweep = sweep_of(config, data, sampling)
    if sweep.ladders:
        sweep = search_k(workspace, data, sweep)
    executor.expect(sweep_seconds(sweep, data.metadata))
    if not (config.prepare_only or find_summaries(store, sweep)):
        check_memory(memory_for(config, data, sweep, executor), executor.capacity, sweep)
    provenance = {"config": config.recorded(), "input": identity}
    save_sweep(store, sweep, provenance, [*map(asdict, workspace.graphs.values())])
    return sweep.id

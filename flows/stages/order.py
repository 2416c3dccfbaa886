"""The order of the stages, written once for plain Dask and for Prefect.

Each stage takes the workspace and the keys that earlier stages returned, does only what the store
lacks, and returns keys.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Protocol, TypeVar

from narrows.flows.config.rerun import StoredInput
from narrows.flows.stages.aggregate import aggregate
from narrows.flows.stages.describe import describe
from narrows.flows.stages.fit import fit
from narrows.flows.stages.ingest import copy, ingest
from narrows.flows.stages.keeping.adoption import adopt, standing_themes
from narrows.flows.stages.plan import plan
from narrows.flows.stages.report import report
from narrows.flows.stages.select import recombine
from narrows.flows.stages.similarity import similarity
from narrows.flows.stages.workspace import Workspace
from narrows.matrix.scratch.folders import remove_abandoned_folders
from narrows.store.leases import Lease
from narrows.store.legacy import upgrade

Stage = TypeVar("Stage", bound=Callable[..., Any])


class Wrapper(Protocol):
    """A decorator for stages, which keeps their signatures."""

    def __call__(self, stage: Stage, /) -> Stage: ...


def run_sweep(workspace: Workspace, wrap: Wrapper = lambda stage: stage) -> str:
    """Run the stages and return the sweep's id. `wrap` can turn each stage into a Prefect task."""
    remove_abandoned_folders()
    store = workspace.store
    with store.writing() as lease, nullcontext() if workspace.config.shard else store.bundling():
        upgrade(store)
        if workspace.config.themes and (standing := standing_themes(workspace)):
            return standing
        return _run_stages(workspace, wrap, lease)


def _run_stages(workspace: Workspace, wrap: Wrapper, lease: Lease) -> str:
    config = workspace.config
    with workspace.executor:
        first = copy if isinstance(workspace.source, StoredInput) else ingest
        dataset, identity = wrap(first)(workspace)
        sweep = wrap(plan)(workspace, dataset, identity)
        lease.record(sweep)
        graphs = wrap(similarity)(workspace, sweep) if workspace.graphs else {}
        if config.prepare_only:
            return sweep
        wrap(fit)(workspace, sweep, graphs)
        if config.shard:
            return sweep
        kept = wrap(recombine)(workspace, sweep, graphs)
        wrap(aggregate)(workspace, sweep, kept)
        taxonomies = wrap(describe)(workspace, sweep)
        if config.themes:
            sweep = wrap(adopt)(workspace, *taxonomies.values())
            if workspace.has_report:
                wrap(report)(workspace, sweep)  # That of a large corpus is drawn on a worker.
            return sweep
    if workspace.has_report:
        wrap(report)(workspace, sweep)
    return sweep

"""The search for k, which completes the plan of a sweep with `k="auto"`.

Its only tasks are held-out refits. They are stored under the keys that the finished sweep gives
them, so a search that is repeated or resumed finds them again.
"""

import logging
from bisect import bisect_left
from dataclasses import replace

from narrows.errors import InputError
from narrows.flows.config.resolve import with_ladders
from narrows.flows.config.sweep import MAX_K
from narrows.flows.resources.memory import check_memory, memory_for
from narrows.flows.resources.tasks import sweep_seconds
from narrows.flows.stages.fit import complete
from narrows.flows.stages.similarity import store_graphs
from narrows.flows.stages.workspace import Workspace
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.model.problem import Problem, rows_to_cluster
from narrows.model.sweep import Ladder, MethodConfig, Sweep
from narrows.selection.choice_of_k import recommend
from narrows.selection.ladder import LOWEST, next_rungs
from narrows.store.datasets import StoredDataset
from narrows.store.runs import scan_runs
from narrows.wording import k_ranges

log = logging.getLogger(__name__)


def _largest_k(data: StoredDataset, config: MethodConfig) -> int:
    """Return the largest k that a method accepts and that leaves a few rows for each cluster."""
    method = find_method(config.method)
    matrices = data.with_inputs(config.inputs)

    def is_refused(k: int) -> bool:
        try:
            method.inputs.check(Problem(matrices, method.params.parse(config.params), k, 0))
        except InputError:
            return True
        return False

    most = max(LOWEST, min(MAX_K, rows_to_cluster(matrices[MAIN]) // 3))
    return bisect_left(range(most), True, LOWEST, key=is_refused) - 1 if is_refused(most) else most


def search_k(workspace: Workspace, data: StoredDataset, sweep: Sweep) -> Sweep:
    """Climb each method's ladder, and return the sweep that spends its restarts at the peaks."""
    searching = tuple(config for config in sweep.configs if config.has_refits)
    most = {config.name: _largest_k(data, config) for config in searching}
    scores: dict[str, dict[int, list[float]]] = {name: {} for name in most}
    graphs, executor = store_graphs(workspace, data), workspace.executor
    while any((rungs := {name: next_rungs(scores[name], most[name]) for name in most}).values()):
        ladders = {name: Ladder(tried=ks, chosen=None) for name, ks in rungs.items()}
        refits = with_ladders(replace(sweep, configs=searching, restarts=0), ladders)
        status = scan_runs(workspace.store, refits.planned)
        if status.missing:
            log.info("Searching for k: trying %s.", k_ranges(run.k for run in status.missing))
            executor.expect(sweep_seconds(refits, data.metadata))
            memory = memory_for(workspace.config, data, refits, executor)
            check_memory(memory, executor.capacity, refits)
            context = workspace.task_context(data, refits, graphs)
            status = complete(workspace, context, refits.planned, status, data)
        for refit in status.refits:
            scores[refit.run.config.name][refit.run.k] = refit.batches
    ladders = {
        name: Ladder(tried=sorted(tried), chosen=recommend(dict(sorted(tried.items()))).k)
        for name, tried in scores.items()
    }
    return with_ladders(sweep, ladders)

"""The stage that selects the run to keep at each k. Users and Prefect know it as "recombine".

Each run that recombination derives from others is a task of its own.
"""

import logging
import time
from functools import partial
from typing import Any

from narrows.errors import FailedRunsError
from narrows.flows.executors.executor import Call, failure_reason
from narrows.flows.stages.context import TaskContext, open_problem
from narrows.flows.stages.workspace import Workspace
from narrows.model.sweep import MethodConfig
from narrows.selection.consensus import consensus_result
from narrows.selection.kept import select
from narrows.selection.recombination import Step, take_step
from narrows.store.artifacts import open_artifact
from narrows.store.runs import RunCollections, StoredResult, save_derived
from narrows.store.selections import save_selection

log = logging.getLogger(__name__)


def recombine(
    workspace: Workspace, sweep: str, graphs: dict[str, str]
) -> dict[str, dict[int, str]]:
    """Select a run for each method and k, and return the keys of those runs."""
    reader = workspace.reader(sweep)
    derive = partial(
        _derive, workspace, workspace.task_context(reader.dataset, reader.sweep, graphs)
    )
    selection = select(reader.sweep, reader.run_status.done, derive)
    save_selection(workspace.store, reader.sweep, selection)
    return selection.kept


def _derive(
    workspace: Workspace, context: TaskContext, config: MethodConfig, steps: list[Step]
) -> list[float]:
    """Compute the derived runs of one round that the store lacks. Return every step's objective."""
    collections, missing, calls = RunCollections(workspace.store), [], []
    outcomes: dict[Step, Any] = {}
    for step in steps:
        if artifact := collections.derived.find(step.key):
            outcomes[step] = StoredResult(artifact).objective
            continue
        if fault := collections.derived.damage.get(step.key):
            log.warning("%s; computing it again.", fault)
        parents = [collections.artifact(parent.key).path for parent in step.parents]
        missing.append(step)
        calls.append(Call(derive_run, (context, config, step, parents), cost=16 + step.k))
    operations = " and ".join(dict.fromkeys(step.operation for step in steps))
    title = f"Recombining {config.name} ({operations})"
    outcomes |= {missing[n]: outcome for n, outcome in workspace.executor.perform(title, calls)}
    for step, outcome in outcomes.items():
        if isinstance(outcome, Exception):
            raise FailedRunsError(
                f"Recombining {config.name} at k={step.k} failed: {failure_reason(outcome)}\n"
                "The restarts are stored, and running the sweep again tries it again."
            )
    return [outcomes[step] for step in steps]


def derive_run(context: TaskContext, config: MethodConfig, step: Step, parents: list[str]) -> float:
    """Take one step of recombination on a worker, store the run and return its objective.

    `parents` holds the paths of the parents' artifacts.
    """
    with open_problem(context, step.key, config, step.k, step.seed) as (store, method, problem):
        stored = [StoredResult(open_artifact(store.objects, path)) for path in parents]
        labels, started = [parent.labels() for parent in stored], time.perf_counter()
        if step.operation == "consensus":
            result = consensus_result(method, problem, labels, lambda n: stored[n].result())
        else:
            result = take_step(method, problem, step, labels)
        origin = {"method": config.method, "operation": step.operation, "k": step.k}
        origin["parents"] = [parent.key for parent in step.parents]
        save_derived(store, step.key, origin, result, time.perf_counter() - started)
    return result.objective

"""The fit stage: every run that the store lacks, as Dask tasks.

A task is one run or, where a restart serves every k, all the missing runs of that restart.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping

from distributed import as_completed

from narrows.flows.cluster import Cluster
from narrows.flows.progress import progress
from narrows.flows.worker import fit_runs
from narrows.methods.registry import find_method
from narrows.model.errors import FailedRunsError, InputError
from narrows.model.sweep import Run, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import save_failure, take_stock

log = logging.getLogger(__name__)

Task = list[Run]  # in ascending k


def _tasks(runs: list[Run]) -> list[Task]:
    grouped: dict[object, Task] = defaultdict(list)
    for run in runs:
        grouped[(run.recipe.method, run.seed) if run.recipe.path else run.key].append(run)
    return list(grouped.values())


def _cost(task: Task) -> float:
    """Relative time, for the bar: a pass has a part per row and a part per cluster."""
    last = task[-1]
    fits = last.k if last.recipe.path else 1
    return find_method(last.recipe.method).effort * (16 + last.k) * fits


def fit(
    store: Store, dataset: StoredDataset, sweep: Sweep, graphs: Mapping[str, str], cluster: Cluster
) -> None:
    """`graphs` has the entry of each method that asked for one."""
    ledger = take_stock(store, sweep.runs)
    for run in ledger.missing:
        if run.key in ledger.damaged:
            log.warning("%s: %s; computing it again.", run, ledger.damaged[run.key])
    log.info(
        "Sweep %s: %d runs, %d already done, %d to do.",
        sweep.id, len(sweep.runs), len(ledger.done), len(ledger.missing),
    )  # fmt: skip
    if not ledger.missing:
        return
    # The longest go first, so that the sweep does not end with one worker busy.
    tasks = sorted(_tasks(ledger.missing), key=_cost, reverse=True)
    waiting = {
        cluster.client.submit(
            fit_runs, store.url, dataset.entry.path, graphs.get(task[0].recipe.method), task,
            pure=False, priority=_cost(task),
        ): task
        for task in tasks
    }  # fmt: skip
    failures: list[tuple[Run, Exception]] = []
    with progress("Runs", [_cost(task) / len(task) for task in tasks for _ in task]) as advance:
        for future in as_completed(waiting, loop=cluster.client.loop):
            task = waiting.pop(future)
            try:
                future.result()
            except Exception as error:  # One run's failure must not stop the others.
                for run in take_stock(store, task).missing if len(task) > 1 else task:
                    save_failure(store, run, _reason(error))
                    failures.append((run, error))
            advance(_cost(task), len(task))
    if not failures:
        return
    run, first = failures[0]
    if all(isinstance(error, InputError) for _, error in failures):
        raise InputError(f"{run}: {first}")
    raise FailedRunsError(
        f"{len(failures)} of {len(sweep.runs)} runs failed, the first being {run}: "
        f"{_reason(first)}\nThe others are stored. `narrows status` lists the failures, and the "
        "same command tries them again."
    )


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"

"""The fit stage: every restart and held-out refit that the store lacks, as Dask tasks.

A task is one run or, where a restart serves every k, all the missing runs of that restart.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping

from narrows.flows.cluster import Cluster, Job
from narrows.flows.worker import fit_runs, refit_runs
from narrows.methods.registry import find_method
from narrows.model.errors import DamageError, FailedRunsError, InputError
from narrows.model.sweep import Run, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import Ledger, save_failure, take_stock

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
) -> Ledger:
    """`graphs` has the entry of each method that asked for one. Returns a ledger with no gap."""
    ledger = take_stock(store, sweep.planned)
    for run in ledger.missing:
        if run.key in ledger.damaged:
            log.warning("%s: %s; computing it again.", run, ledger.damaged[run.key])
    restarts = [run for run in ledger.missing if not run.is_refit]
    refits = [run for run in ledger.missing if run.is_refit]
    log.info(
        "Sweep %s: %d runs, %d already done, %d to do.",
        sweep.id, len(sweep.runs), len(ledger.done), len(restarts),
    )  # fmt: skip
    if not ledger.missing:
        return ledger

    failures: list[tuple[Run, Exception]] = []
    place = store.url, dataset.entry.path
    for title, work, runs in ("Runs", fit_runs, restarts), ("Held-out refits", refit_runs, refits):
        tasks = _tasks(runs)
        jobs = [
            Job(work, (*place, graphs.get(task[0].recipe.method), task), _cost(task), len(task))
            for task in tasks
        ]
        for number, future in cluster.perform(title, jobs):
            try:
                future.result()
            except Exception as error:  # One run's failure must not stop the others.
                task = tasks[number]
                for run in take_stock(store, task).missing if len(task) > 1 else task:
                    save_failure(store, run, _reason(error))
                    failures.append((run, error))
        if failures and all(isinstance(error, InputError) for _, error in failures):
            raise InputError(f"{failures[0][0]}: {failures[0][1]}")
    if failures:
        run, first = failures[0]
        raise FailedRunsError(
            f"{len(failures)} of {len(sweep.planned)} runs failed, the first being {run}: "
            f"{_reason(first)}\nThe others are stored. `narrows status` lists the failures, and "
            "the same command tries them again."
        )
    ledger = take_stock(store, sweep.planned)
    if ledger.missing:
        raise DamageError(f"{ledger.missing[0]} was finished, but {store.url} does not hold it")
    return ledger


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"

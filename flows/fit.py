"""The fit stage: every restart and held-out refit that the store lacks.

A task is one run or, where a restart serves every k, all the missing runs of that restart.
"""

import logging
from collections.abc import Iterator
from typing import Any

from distributed import KilledWorker

from narrows.flows.clusters.cluster import FATAL, Cluster, Job
from narrows.flows.clusters.crew import ClusterCrew
from narrows.flows.compute import ComputeOptions
from narrows.flows.estimate import Task, task_cost, tasks_of
from narrows.flows.progress import progress
from narrows.flows.worker import Site, fit_runs, refit_runs
from narrows.methods.registry import find_method
from narrows.model.errors import DamageError, FailedRunsError, InputError
from narrows.model.sweep import Run, Sweep
from narrows.model.words import counted
from narrows.store.root import Store
from narrows.store.runs import Ledger, save_failure, take_stock

log = logging.getLogger(__name__)


def share_of(sweep: Sweep, rows: int, options: ComputeOptions) -> list[Run]:
    """A shard's runs. They follow from the sweep alone, so shards agree whenever they start."""
    if not options.shard:
        return sweep.planned
    by_cost = sorted(tasks_of(sweep.planned), key=lambda task: -task_cost(task, rows))
    return [run for task in by_cost[options.part] for run in task]


def fit(
    store: Store, site: Site, sweep: Sweep, rows: int, options: ComputeOptions, cluster: Cluster
) -> Ledger:
    """Returns a ledger of the sweep or of the shard, with no gap."""
    wanted = share_of(sweep, rows, options)
    ledger = take_stock(store, wanted)
    for run in ledger.missing:
        if run.key in ledger.damaged:
            log.warning("%s: %s; computing it again.", run, ledger.damaged[run.key])
    restarts = sum(not run.is_refit for run in wanted)
    log.info(
        "Sweep %s%s: %s, %d already done, %d to do.",
        sweep.id, f", shard {options.shard}" * bool(options.shard),
        counted(restarts, "run"), len(ledger.done), restarts - len(ledger.done),
    )  # fmt: skip
    if not ledger.missing:
        return ledger

    failures: list[tuple[Run, Exception]] = []
    for task, error in _attempts(tasks_of(ledger.missing), site, rows, options, cluster):
        for run in take_stock(store, task).missing if error else ():
            save_failure(store, run, reason(error))
            failures.append((run, error))
    if failures:
        raise _verdict(failures, len(wanted))
    ledger = take_stock(store, wanted)
    if ledger.missing:
        raise DamageError(f"{ledger.missing[0]} was finished, but {store.url} does not hold it")
    return ledger


def _attempts(
    tasks: list[Task], site: Site, rows: int, options: ComputeOptions, cluster: Cluster
) -> Iterator[tuple[Task, Any]]:
    """Each task and its error, if any. One run's failure does not stop the others."""

    def is_split(task: Task) -> bool:
        method = find_method(task[0].recipe.method)
        return options.split_fits and method.splits and not task[0].is_refit

    whole = [task for task in tasks if not is_split(task)]
    jobs = [
        Job(
            refit_runs if task[0].is_refit else fit_runs,
            (site, task),
            task_cost(task, rows),
            len(task),
        )
        for task in whole
    ]
    title = "Runs and held-out refits" if any(task[0].is_refit for task in whole) else "Runs"
    for number, error in cluster.perform(title, jobs):
        yield whole[number], error
    if split := list(filter(is_split, tasks)):
        with progress("Split fits", [task_cost(task, rows) for task in split]) as advance:
            for task in split:
                try:
                    fit_runs(site, task, ClusterCrew(cluster, site))
                except FATAL:
                    raise
                except Exception as error:
                    yield task, error
                advance(task_cost(task, rows))


def _verdict(failures: list[tuple[Run, Exception]], planned: int) -> Exception:
    run, first = min(
        failures, key=lambda failure: (failure[0].is_refit, failure[0].k, failure[0].restart)
    )
    if all(isinstance(error, InputError) for _, error in failures):
        return InputError(f"{run}: {first}")
    return FailedRunsError(
        f"{len(failures)} of {planned} runs failed, the first being {run}: {reason(first)}\n"
        "The others are stored. `narrows status` lists the failures, and the same command tries "
        "them again."
    )


def reason(error: Exception) -> str:
    if isinstance(error, KilledWorker):
        return "each worker that tried it died, perhaps for lack of memory (--memory-limit)"
    return f"{type(error).__name__}: {error}"

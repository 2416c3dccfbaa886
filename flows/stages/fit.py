"""The fit stage, which computes every restart and held-out refit that the store lacks.

A task is one run or, where a restart serves every k, all the missing runs of that restart.
"""

import logging
import time
from collections.abc import Iterator

from narrows.errors import DamageError, FailedRunsError, InputError
from narrows.flows.config.compute import ComputeOptions
from narrows.flows.executors.executor import FATAL, Call, Executor, failure_reason
from narrows.flows.executors.progress import progress
from narrows.flows.resources.tasks import Task, shard_runs, task_cost, tasks_of
from narrows.flows.stages.context import TaskContext, open_problem
from narrows.flows.stages.worker_pool import ExecutorPool
from narrows.flows.stages.workspace import Workspace
from narrows.methods.registry import find_method
from narrows.model.problem import WorkerPool
from narrows.model.sweep import Run
from narrows.selection.cross_validation import held_out_scores
from narrows.store.runs import save_failure, save_refit, save_run, scan_runs
from narrows.wording import counted

log = logging.getLogger(__name__)


def fit(workspace: Workspace, sweep: str, graphs: dict[str, str]) -> None:
    """Compute every run of the sweep, or of the shard, that the store lacks."""
    store, options, reader = workspace.store, workspace.config, workspace.reader(sweep)
    rows = reader.dataset.metadata["shape"][0]
    wanted = shard_runs(reader.sweep, rows, options)
    status = scan_runs(store, wanted)
    for run in status.missing:
        if run.key in status.damaged:
            log.warning("%s: %s; computing it again.", run, status.damaged[run.key])
    restarts, done = sum(not run.is_refit for run in wanted), len(status.done)
    name = f"Sweep {sweep}, shard {options.shard}" if options.shard else f"Sweep {sweep}"
    log.info(f"{name}: {counted(restarts, 'run')}, {done} already done, {restarts - done} to do.")
    if status.missing:
        failures: list[tuple[Run, Exception]] = []
        context, tasks = workspace.task_context(sweep, graphs), tasks_of(status.missing)
        for task, error in _run_tasks(tasks, context, rows, options, workspace.executor):
            for run in scan_runs(store, task).missing:
                save_failure(store, run, failure_reason(error))
                failures.append((run, error))
        if failures:
            raise _combined_error(failures, len(wanted))
        status = scan_runs(store, wanted)
    if status.missing:
        raise DamageError(f"{status.missing[0]} was finished, but {store.url} does not hold it")
    if not options.shard:
        reader.run_status = status  # This spares the later stages another scan.


def _run_tasks(
    tasks: list[Task], context: TaskContext, rows: int, options: ComputeOptions, executor: Executor
) -> Iterator[tuple[Task, Exception]]:
    """Run the tasks, and yield each that fails with its error. A failure stops no other task."""

    def is_split(task: Task) -> bool:
        method = find_method(task[0].config.method)
        return options.split_fits and method.cost.splits and not task[0].is_refit

    whole, calls = [task for task in tasks if not is_split(task)], []
    for task in whole:
        function = refit_runs if task[0].is_refit else fit_runs
        calls.append(Call(function, (context, task), task_cost(task, rows), len(task)))
    title = "Runs and held-out refits" if any(task[0].is_refit for task in whole) else "Runs"
    for number, error in executor.perform(title, calls):
        if error:
            yield whole[number], error
    if split := list(filter(is_split, tasks)):
        with progress("Split fits", [task_cost(task, rows) for task in split]) as advance:
            for task in split:
                try:
                    fit_runs(context, task, ExecutorPool(executor, context))
                except FATAL:
                    raise
                except Exception as error:
                    yield task, error
                advance(task_cost(task, rows))


def _combined_error(failures: list[tuple[Run, Exception]], planned: int) -> Exception:
    """Return one error for all the failed runs. It is an InputError if all of theirs are."""
    run, first = min(failures, key=lambda pair: (pair[0].is_refit, pair[0].k, pair[0].restart))
    if all(isinstance(error, InputError) for _, error in failures):
        return InputError(f"{run}: {first}")
    return FailedRunsError(
        f"{len(failures)} of {planned} runs failed, the first being {run}: "
        f"{failure_reason(first)}\nThe others are stored. `narrows status` lists the failures, "
        "and the same command tries them again."
    )


def fit_runs(context: TaskContext, runs: list[Run], pool: WorkerPool | None = None) -> None:
    """Fit runs that differ only in k, and store each as it ends.

    Dask repeats a task that was lost with its worker, so runs that are already stored are skipped.
    """
    last = runs[-1]
    opened = open_problem(context, last.task, last.config, last.k, last.seed, pool)
    with opened as (store, method, problem):
        missing = scan_runs(store, runs).missing if len(runs) > 1 else runs
        by_k = {run.k: run for run in missing}
        started = time.perf_counter()
        for k, result in method.fit_each(problem, list(by_k)) if by_k else ():
            save_run(store, by_k[k], result.canonical(), time.perf_counter() - started)
            started = time.perf_counter()


def refit_runs(context: TaskContext, runs: list[Run]) -> None:
    """Compute held-out refits that differ only in k, and store their scores alone."""
    last, by_k = runs[-1], {run.k: run for run in runs}
    opened = open_problem(context, last.task, last.config, last.k, last.seed)
    with opened as (store, method, problem):
        started = time.perf_counter()
        for k, batches in held_out_scores(method, problem, list(by_k)).items():
            save_refit(store, by_k[k], batches, (time.perf_counter() - started) / len(runs))

"""The fit stage, which computes every restart and held-out refit that the store lacks.

A task is one run or, where a restart serves every k, all the missing runs of that restart.
"""

import logging
import time
from collections.abc import Iterator

from narrows.errors import DamageError, FailedRunsError, InputError
from narrows.flows.executors.executor import Call, Executor, failure_reason
from narrows.flows.resources.tasks import Task, shard_runs, task_cost, tasks_of
from narrows.flows.stages.context import TaskContext, open_problem
from narrows.flows.stages.selector import Selector
from narrows.flows.stages.workers.leading import are_few, are_quicker_in_turn, can_share, open_fit
from narrows.flows.stages.workspace import Workspace
from narrows.methods.registry import find_method
from narrows.model.sweep import Run
from narrows.selection.cross_validation import held_out_scores
from narrows.store.datasets import StoredDataset
from narrows.store.runs import RunStatus, StoredRun, save_failure, save_refit, save_run, scan_runs
from narrows.wording import counted

log = logging.getLogger(__name__)


def fit(workspace: Workspace, sweep: str, graphs: dict[str, str]) -> None:
    """Compute every run of the sweep, or of the shard, that the store lacks."""
    options, reader = workspace.config, workspace.reader(sweep)
    wanted = shard_runs(reader.sweep, reader.dataset.metadata["shape"][0], options)
    status = scan_runs(workspace.store, wanted)
    restarts, done = sum(not run.is_refit for run in wanted), len(status.done)
    name = f"Sweep {sweep}, shard {options.shard}" if options.shard else f"Sweep {sweep}"
    log.info(f"{name}: {counted(restarts, 'run')}, {done} already done, {restarts - done} to do.")
    if status.missing:
        selector = workspace.selector(sweep, graphs)
        follower = None if options.shard else selector
        status = complete(workspace, selector.context, wanted, status, reader.dataset, follower)
    if not options.shard:
        reader.run_status = status  # This spares the later stages another scan.


def complete(
    workspace: Workspace, context: TaskContext, wanted: list[Run], status: RunStatus,
    data: StoredDataset, selector: Selector | None = None,
) -> RunStatus:  # fmt: skip
    """Compute the runs that `status` lists as missing, and return the new status of `wanted`.

    `selector` is given each restart as it ends.
    """
    store, failures = workspace.store, []
    for run in status.missing:
        if run.key in status.damaged:
            log.warning("%s: %s; computing it again.", run, status.damaged[run.key])
    if selector:
        selector.enter(status.done)
    for task, outcome in _run_tasks(tasks_of(status.missing), context, data, workspace):
        if isinstance(outcome, Exception):
            for run in scan_runs(store, task).missing:
                save_failure(store, run, failure_reason(outcome))
                failures.append((run, outcome))
        elif selector and outcome:
            selector.enter(outcome)
    if failures:
        raise _combined_error(failures, len(wanted))
    status = scan_runs(store, wanted)
    if status.missing:
        raise DamageError(f"{status.missing[0]} was finished, but {store.url} does not hold it")
    return status


def _run_tasks(
    tasks: list[Task], context: TaskContext, data: StoredDataset, workspace: Workspace
) -> Iterator[tuple[Task, list[StoredRun] | Exception | None]]:
    """Run the tasks, and yield them with their outcomes. A failure stops no other task."""
    rows = data.metadata["shape"][0]
    executor = workspace.executor
    whole, split, led = list[Task](), list[Task](), list[Task]()
    for task in tasks:
        run = task[0]
        is_shared = not run.is_refit and can_share(run.config, run.k, data)
        if not run.is_refit and find_method(run.config.method).cost.splits:
            pays = is_shared and are_quicker_in_turn(len(tasks), data, executor)
            (split if pays or workspace.config.split_fits else whole).append(task)
        else:
            (led if is_shared and are_few(len(tasks), executor) else whole).append(task)

    def call(task: Task, is_led: bool = False) -> Call:
        arguments = (context, task, executor) if is_led else (context, task)
        function = refit_runs if task[0].is_refit else fit_runs
        return Call(function, arguments, task_cost(task, rows), len(task), is_led)

    titles = {False: "Runs", True: "Held-out refits"}
    kinds = {task[0].is_refit for task in whole + led}
    title = titles[kinds.pop()] if len(kinds) == 1 else "Runs and held-out refits"
    calls = [call(task) for task in whole] + [call(task, is_led=True) for task in led]
    together = whole + led
    for number, outcome in executor.perform(title, calls):
        yield together[number], outcome
    # These go one at a time, since the command gathers the memberships of each.
    calls = [call(task, is_led=True) for task in split]
    for number, outcome in executor.perform("Split fits", calls, at_once=1):
        yield split[number], outcome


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


def fit_runs(
    context: TaskContext, runs: list[Run], leader: Executor | None = None
) -> list[StoredRun]:
    """Fit runs that differ only in k, and store each as it ends.

    Dask repeats a task that was lost with its worker, so runs that are already stored are skipped.
    """
    last = runs[-1]
    opened = open_fit(context, last.task, last.config, last.k, last.seed, leader)
    with opened as (store, method, problem):
        status = scan_runs(store, runs) if len(runs) > 1 else RunStatus(missing=runs)
        by_k = {run.k: run for run in status.missing}
        started = time.perf_counter()
        for k, result in method.fit_each(problem, list(by_k)) if by_k else ():
            result, seconds = result.canonical(), time.perf_counter() - started
            status.done.append(save_run(store, by_k[k], result, seconds))
            started = time.perf_counter()
    return status.done


def refit_runs(context: TaskContext, runs: list[Run]) -> None:
    """Compute held-out refits that differ only in k, and store their scores alone."""
    last, by_k = runs[-1], {run.k: run for run in runs}
    opened = open_problem(context, last.task, last.config, last.k, last.seed)
    with opened as (store, method, problem):
        started = time.perf_counter()
        for k, batches in held_out_scores(method, problem, list(by_k)).items():
            save_refit(store, by_k[k], batches, (time.perf_counter() - started) / len(runs))

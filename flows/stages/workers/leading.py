"""Which fits the main process leads, handing their steps to the workers.

That never changes a result. The size of the matrix decides whether a fit goes by parts, and one
that is not led takes its parts in turn within its own task.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from narrows.errors import StoreAccessError
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.context import TaskContext, open_problem
from narrows.flows.stages.workers.pool import ExecutorPool
from narrows.matrix.blocked import Matrix
from narrows.methods.registry import find_method
from narrows.methods.shared.pools import OneTask, joined
from narrows.model.method import Method
from narrows.model.problem import Problem, Step, WorkerPool
from narrows.model.sweep import MethodConfig
from narrows.store.artifacts import remove_artifact
from narrows.store.checkpoints import COLLECTION, checkpoint_paths
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.shelf import StoredShelf
from narrows.store.storage.objects import Objects

REMOVED_AT_ONCE = 8  # the checkpoints that one task removes


def can_share(config: MethodConfig, k: int, data: StoredDataset) -> bool:
    return find_method(config.method).cost.shares(data.with_inputs(config.inputs), k)


def are_few(fits: int, executor: Executor) -> bool:
    """Say whether so many fits would leave workers idle for long, if each were one task."""
    return fits < 2 * executor.capacity.slots


def are_quicker_in_turn(fits: int, data: StoredDataset, executor: Executor) -> bool:
    """Say whether all the workers would finish so many fits sooner, if they shared each in turn."""
    return 2 * fits <= min(executor.capacity.slots, len(data.spans))


def remove_checkpoints(matrix: Matrix, objects: Objects, paths: list[str]) -> list[None]:
    with suppress(OSError, StoreAccessError):  # A bucket policy may forbid deleting.
        for path in paths:
            remove_artifact(objects, path)
    return []


@contextmanager
def open_fit(
    context: TaskContext,
    task: str,
    config: MethodConfig,
    k: int,
    seed: int,
    leader: Executor | None,
) -> Iterator[tuple[Store, Method[Any], Problem[Any]]]:
    """Do as `open_problem` does. With a `leader`, the problem has a pool of all its workers.

    Led or not, a fit by parts keeps its shelf in the store, so that another attempt can go on.
    """
    with open_problem(context, task, config, k, seed) as (store, method, problem):
        pool: WorkerPool
        if leader:
            pool = ExecutorPool(leader, context, StoredShelf(store, task))
        elif method.cost.shares(problem.matrices, k) and not method.cost.splits:
            pool = OneTask(problem.matrix, StoredShelf(store, task))
        else:
            yield store, method, problem
            return
        yield store, method, replace(problem, pool=pool)
        paths = checkpoint_paths(store.collection(COLLECTION), {task})
        starts = range(0, len(paths), REMOVED_AT_ONCE)
        if calls := [(paths[start : start + REMOVED_AT_ONCE],) for start in starts]:
            pool.total(Step(remove_checkpoints, store.objects, joined), calls)

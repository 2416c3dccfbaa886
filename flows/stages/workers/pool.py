"""The workers that compute a split fit or a large tree, which the main process leads."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from narrows.flows.executors.executor import Executor
from narrows.flows.stages.context import TaskContext, open_matrices
from narrows.matrix.kinds import MAIN


class ExecutorPool:
    """A `WorkerPool` that consists of all the threads of an executor's workers."""

    def __init__(self, executor: Executor, context: TaskContext) -> None:
        self._executor, self._context, self._slots = executor, context, [""]
        self._backend = executor.backend  # This starts it, before any thread can race to do so.

    def size(self) -> int:
        """Count the threads. Workers come and go, so this asks the back end on every call."""
        self._slots = self._backend.slots() or [""]
        return len(self._slots)

    def run(
        self, function: Callable[..., Any], calls: Mapping[int, tuple[Any, ...]], parts: int
    ) -> list[Any]:
        """Return `function(matrix, *arguments)` for each of `calls`, in the order of their parts.

        Each thread gets a single task with consecutive parts. If it had a queue of several, Dask
        would let an idle worker steal from it.
        """
        shares: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
        for part in sorted(calls):
            shares[part * len(self._slots) // parts].append(calls[part])
        submit = self._backend.submit
        futures = [
            submit(with_matrix, (self._context, function, share), worker=self._slots[slot])
            for slot, share in shares.items()
        ]
        return [result for future in futures for result in self._executor.result(future)]

    def each(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Return `function(matrix, *arguments)` for each of `calls`, from a task for each."""
        submit = self._backend.submit
        futures = [submit(with_matrix, (self._context, function, [call])) for call in calls]
        return [self._executor.result(future)[0] for future in futures]


def with_matrix(
    context: TaskContext, function: Callable[..., Any], calls: list[tuple[Any, ...]]
) -> list[Any]:
    """On a worker, open the main matrix and call `function` on it with each tuple of arguments."""
    matrix = open_matrices(context)[1][MAIN]
    return [function(matrix, *arguments) for arguments in calls]

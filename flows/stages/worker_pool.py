"""All the workers of a cluster, for one fit that the command itself leads."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from narrows.flows.executors.executor import Executor
from narrows.flows.stages.context import TaskContext, open_matrices
from narrows.matrix.kinds import MAIN


class ExecutorPool:
    def __init__(self, executor: Executor, context: TaskContext) -> None:
        self._executor, self._site, self._slots = executor, context, [""]

    def size(self) -> int:
        """Workers come and go, so each pass asks anew."""
        self._slots = self._executor.backend.slots() or [""]
        return len(self._slots)

    def run(
        self, function: Callable[..., Any], calls: Mapping[int, tuple[Any, ...]], parts: int
    ) -> list[Any]:
        # One task for each thread: Dask would let an idle worker steal from a queue of several.
        shares: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
        for part in sorted(calls):
            shares[part * len(self._slots) // parts].append(calls[part])
        futures = [
            self._executor.backend.submit(
                with_matrix, (self._site, function, share), home=self._slots[slot]
            )
            for slot, share in shares.items()
        ]
        return [result for future in futures for result in self._executor.result(future)]


def with_matrix(
    context: TaskContext, function: Callable[..., Any], calls: list[tuple[Any, ...]]
) -> list[Any]:
    matrix = open_matrices(context)[1][MAIN]
    return [function(matrix, *arguments) for arguments in calls]

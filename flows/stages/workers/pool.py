"""The workers that share a fit, which the main process leads."""

import heapq
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any, TypeVar

from narrows.flows.executors.backend import Node
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.context import TaskContext, open_matrices
from narrows.matrix.kinds import MAIN
from narrows.methods.shared.pools import branches
from narrows.model.problem import Shelf, Step

T = TypeVar("T")

_numbers = count()


def _on_matrix(context: TaskContext, function: Callable[..., T], *arguments: Any) -> T:
    return function(open_matrices(context)[1][MAIN], *arguments)


def _common(context: TaskContext, function: Callable[..., Any], common: Any) -> Any:
    return context, function, common


def relay(value: T) -> T:
    return value


def _part(shared: tuple[TaskContext, Callable[..., T], Any], *arguments: Any) -> T:
    return _on_matrix(*shared, *arguments)


def _add(add: Callable[[list[T]], T], *terms: T) -> T:
    return add([*terms])


def balanced(costs: Sequence[float], slots: int) -> list[int]:
    """Give each part a slot: the longest first, and each to the slot with the least work."""
    loads = [(0.0, slot) for slot in range(slots)]
    slot_of = [0] * len(costs)
    for part in sorted(range(len(costs)), key=lambda part: -costs[part]):
        load, slot_of[part] = loads[0]
        heapq.heapreplace(loads, (load + costs[part], slot_of[part]))
    return slot_of


def step_graph(
    context: TaskContext, step: Step[Any], calls: Sequence[tuple[Any, ...]], workers: list[str]
) -> list[Node]:
    """Return the tasks of a step, given the worker of each part.

    What is common goes down the tree by which the results come up. So no worker has to send it to
    more than a few others.
    """
    nodes = [Node(_common, (context, step.function, step.common), worker=workers[0])]

    def below(parts: range, source: int) -> int:
        worker = workers[parts[0]]
        if len(parts) == 1:
            nodes.append(Node(_part, calls[parts[0]], (source,), worker))
            return len(nodes) - 1
        if worker != nodes[source].worker:
            nodes.append(Node(relay, (), (source,), worker))
            source = len(nodes) - 1
        terms = tuple(below(branch, source) for branch in branches(parts, step.term_bytes))
        nodes.append(Node(partial(_add, step.add), (), terms, worker))
        return len(nodes) - 1

    below(range(len(calls)), 0)
    return nodes


def slots_of(step: Step[Any], parts: int, slots: int, fit: int = 0) -> list[int]:
    """Return the slot of each part. If there are slots to spare, each fit takes its own."""
    if step.costs:
        return [(slot + fit * parts) % slots for slot in balanced(step.costs, slots)]
    offset = fit % max(1, slots // parts)
    return [part * slots // parts + offset for part in range(parts)]


class ExecutorPool:
    """A `WorkerPool` that consists of all the threads of an executor's workers.

    A step is one graph of tasks, whose total comes back here. So nothing that a lost worker held is
    needed after the step, and Dask computes again only what that step lacks.
    """

    def __init__(self, executor: Executor, context: TaskContext, shelf: Shelf) -> None:
        self._executor = executor
        self._context = context
        self._backend = executor.backend
        self._number = next(_numbers)
        self.shelf = shelf

    def _slots(self) -> list[str]:
        """Workers come and go, so this asks the back end on every call."""
        return self._backend.slots() or [""]

    def size(self) -> int:
        return len(self._slots())

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        future = self._backend.submit(_on_matrix, (self._context, function, *arguments))
        result: T = self._executor.result(future)
        return result

    def total(self, step: Step[T], calls: Sequence[tuple[Any, ...]]) -> T:
        slots = self._slots()
        workers = [slots[slot] for slot in slots_of(step, len(calls), len(slots), self._number)]
        future = self._backend.submit_graph(step_graph(self._context, step, calls, workers))
        result: T = self._executor.result(future)
        return result

"""The cluster of a sweep, whatever its kind, and the ways to give it work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self, TypeVar

from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import KilledWorker
from distributed.system import MEMORY_LIMIT

from narrows.errors import DamageError, ExecutorError, InputError, StoreAccessError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.backend import Backend, Capacity, in_process
from narrows.flows.executors.dask_backend import DaskBackend
from narrows.flows.executors.embedded import embedded
from narrows.flows.executors.existing import existing
from narrows.flows.executors.job_queues import jobs
from narrows.flows.executors.progress import progress

A = TypeVar("A")
B = TypeVar("B")

MIN_MEMORY = 400 * 10**6  # A worker's imports alone take about half of this.
IN_FLIGHT = 8192  # tasks that the scheduler knows of
PATIENCE = 10  # seconds with no result, after which the workers are looked at
# Faults of the store or the cluster, which every other task would meet too.
FATAL = (OSError, DamageError, ExecutorError, StoreAccessError)


class Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    cost: float  # its time, relative to the others'
    items: int = 1  # what it counts for in the progress report


class Executor:
    """Starts or connects on first use, so that a sweep with nothing left to do needs neither.

    With `keep_all`, jobs are not scaled to the number of tasks.
    """

    def __init__(self, options: ExecutorOptions, keep_all: bool = False) -> None:
        self._options, self._keep_all = options, keep_all
        self._memory = _parse_memory(options.memory_limit) if options.memory_limit else None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    @property
    def capacity(self) -> Capacity:
        options = self._options
        if options.scheduler:
            assert isinstance(self.backend, DaskBackend)
            return self.backend.capacity()
        threads = options.threads or 1
        workers = (
            1 if options.backend == "none" else options.workers or max(1, CPU_COUNT // threads)
        )
        return Capacity(workers, threads, self._memory or MEMORY_LIMIT // workers)

    @cached_property
    def backend(self) -> Backend:
        return self._open.enter_context(self._opener())

    def _opener(self) -> AbstractContextManager[Backend]:
        match self._options.backend:
            case "scheduler":
                return existing(self._options)
            case "none":
                return in_process(self.capacity.threads)
            case "local":
                return embedded(self.capacity)
        return jobs(self._options, self.capacity, self._keep_all)

    def _next(self, ended: SimpleQueue[Any]) -> Any:
        while True:
            try:
                return ended.get(timeout=PATIENCE)
            except Empty:
                self.backend.check()

    def result(self, future: Any) -> Any:
        if not future.done():
            ended: SimpleQueue[Any] = SimpleQueue()
            future.add_done_callback(ended.put)
            self._next(ended)
        try:
            return self.backend.result(future)
        except Exception as error:
            self.backend.check(error)
            raise

    def perform(self, title: str, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Yield each job's number and its result or error as it ends, and show the progress."""
        if not jobs:
            return
        # The longest go first, so that the stage does not end with one worker busy.
        order = iter(sorted(range(len(jobs)), key=lambda number: -jobs[number].cost))
        ended: SimpleQueue[int] = SimpleQueue()
        flying = {}

        def submit(most: int) -> None:
            for number in islice(order, most):
                flying[number] = self.backend.submit(*jobs[number][:3])
                flying[number].add_done_callback(lambda _, number=number: ended.put(number))

        costs = [job.cost / job.items for job in jobs for _ in range(job.items)]
        submit(IN_FLIGHT)
        with progress(title, costs) as advance:
            while flying:
                number = self._next(ended)
                try:
                    outcome = self.result(flying.pop(number))
                except FATAL:
                    raise
                except Exception as error:
                    outcome = error
                yield number, outcome
                advance(jobs[number].cost, jobs[number].items)
                submit(1)

    def map(self, function: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
        """Like the built-in `map`, as tasks, with a bounded number of items in flight."""
        flying: deque[Any] = deque()
        limit = 0
        for item in items:
            limit = limit or 4 * max(1, len(self.backend.slots()))
            flying.append(self.backend.submit(function, (item,)))
            if len(flying) > limit:
                yield self.result(flying.popleft())
        while flying:
            yield self.result(flying.popleft())


def _parse_memory(text: str) -> int:
    try:
        size = int(parse_bytes(text))
    except ValueError:
        size = 0
    if size < MIN_MEMORY:
        raise InputError(f"memory_limit = {text!r}: give a size of at least 400MB, such as 4GB.")
    return size


def failure_reason(error: Exception) -> str:
    if isinstance(error, KilledWorker):
        return "each worker that tried it died, perhaps for lack of memory (`memory_limit`)"
    return f"{type(error).__name__}: {error}"

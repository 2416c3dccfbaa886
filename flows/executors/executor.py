"""The executor, which runs a sweep's tasks on whichever back end the settings choose."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import cached_property, partial
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

from dask.system import CPU_COUNT
from dask.utils import parse_bytes

from narrows.errors import DamageError, ExecutorError, FailedRunsError, InputError, StoreAccessError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.backend import Backend, Capacity, ThreadBackend, in_process
from narrows.flows.executors.fork_server import start_fork_server
from narrows.flows.executors.machine_memory import machine_memory
from narrows.flows.executors.progress import progress

if TYPE_CHECKING:
    from narrows.flows.executors.dask_backend import DaskBackend

A = TypeVar("A")

MIN_MEMORY = 400 * 10**6  # A worker's imports alone take about half of this.
MAX_PENDING = 8192  # the most tasks that are submitted and unfinished at one time
MOST_LED = 8  # the most fits that this process leads at one time
CHECK_AFTER = 10  # seconds without a result, after which the workers are checked
# Workers take a few seconds to start. Work that is estimated to take less CPU time than this runs
# on threads of the command, unless a setting asks for workers.
SMALL_SECONDS = 10
# These faults of the store or the executor end a stage, because every task would meet them.
FATAL = (OSError, DamageError, ExecutorError, StoreAccessError)


class Call(NamedTuple):
    """A function call to run on a worker."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    cost: float  # the estimated time, relative to the other calls
    items: int = 1  # the number of items that the progress report counts for this call
    is_led: bool = False  # whether it runs in this process, and hands its steps to the workers


class Executor:
    """Runs tasks in this process, on a Dask cluster, or on workers that are batch jobs.

    The back end starts or connects on first use, so a sweep with nothing left to do needs none.
    With `fixed_size`, the number of batch jobs is not scaled to the number of tasks.
    """

    def __init__(self, options: ExecutorOptions, fixed_size: bool = False) -> None:
        self._options, self._fixed_size = options, fixed_size
        self._memory = _parse_memory(options.memory_limit) if options.memory_limit else None
        self._is_small = options.may_skip_workers
        self._stack = ExitStack()
        self._checking = Lock()  # Several threads may be waiting for results.
        self._started: dict[Any, Callable[[Any], None]] = {}  # what follows each pending future
        self._ended: SimpleQueue[Any] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def expect(self, seconds: float) -> None:
        """Announce the CPU time of the next tasks. If it is not small, workers do all the rest."""
        self._is_small &= seconds <= SMALL_SECONDS

    @property
    def is_in_process(self) -> bool:
        """Whether the next tasks run on threads of this process."""
        return self._is_small or self._options.backend == "none"

    @property
    def capacity(self) -> Capacity:
        """The number and size of the workers. Only an existing scheduler has to be asked."""
        options = self._options
        if options.scheduler:
            return cast("DaskBackend", self.backend).capacity()
        if self._is_small:
            return Capacity(1, CPU_COUNT, machine_memory())
        threads = options.threads or 1
        default_workers = 1 if options.backend == "none" else max(1, CPU_COUNT // threads)
        workers = options.workers or default_workers
        return Capacity(workers, threads, self._memory or machine_memory() // workers)

    @property
    def backend(self) -> Backend:
        """The back end for the next tasks, which is started or connected on first access."""
        return self._threads if self.is_in_process else self._workers

    @cached_property
    def _threads(self) -> Backend:
        return self._stack.enter_context(in_process(self.capacity.threads))

    @cached_property
    def _leaders(self) -> Backend:
        return self._stack.enter_context(closing(ThreadBackend(min(MOST_LED, self.capacity.slots))))

    @cached_property
    def _workers(self) -> Backend:
        if self._options.backend == "local":
            start_fork_server()  # It makes its imports while this process imports Dask.
        import dask

        from narrows.flows.executors.embedded import SHORT_LOGS, embedded
        from narrows.flows.executors.existing import existing
        from narrows.flows.executors.job_queues import jobs

        enter = self._stack.enter_context
        enter(dask.config.set(SHORT_LOGS))
        match self._options.backend:
            case "scheduler":
                return enter(existing(self._options))
            case "local":
                return enter(embedded(self.capacity))
        return enter(jobs(self._options, self.capacity, self._fixed_size))

    def _wait(self, ended: SimpleQueue[Any]) -> Any:
        """Return the next item of a queue, checking the workers from time to time meanwhile."""
        while True:
            try:
                return ended.get(timeout=CHECK_AFTER)
            except Empty:
                with self._checking:
                    self.backend.check()

    def result(self, future: Any) -> Any:
        """Wait for a future, and return its result or raise its error."""
        if not future.done():
            ended: SimpleQueue[Any] = SimpleQueue()
            future.add_done_callback(ended.put)
            self._wait(ended)
        try:
            return future.result() if isinstance(future, Future) else self.backend.result(future)
        except Exception as error:
            with self._checking:
                self.backend.check(error)
            raise

    def start(self, call: Call, then: Callable[[Any], None]) -> None:
        """Submit a call. `settle` later calls `then` with its result or its error."""
        backend = self.backend  # This starts the workers, before any leaders can race to do so.
        if call.is_led:
            backend = self._leaders
        future = backend.submit(call.function, call.arguments, call.cost)
        self._started[future] = then
        future.add_done_callback(lambda _: self._ended.put(future))

    def settle(self) -> None:
        """Wait until any call has ended, and hand on its outcome. Raise an error in `FATAL`."""
        future = self._wait(self._ended)
        then = self._started.pop(future)
        try:
            outcome = self.result(future)
        except FATAL:
            raise
        except Exception as error:
            outcome = error
        then(outcome)

    def perform(
        self, title: str, calls: Sequence[Call], at_once: int = MAX_PENDING
    ) -> Iterator[tuple[int, Any]]:
        """Yield each call's index with its result or error as it ends, and show the progress.

        Calls that were started apart from these are settled meanwhile.
        """
        if not calls:
            return
        # The longest go first, so that the stage does not end with one worker busy.
        order = iter(sorted(range(len(calls)), key=lambda number: -calls[number].cost))
        outcomes: dict[int, Any] = {}

        def submit(count: int) -> None:
            for number in islice(order, count):
                self.start(calls[number], partial(outcomes.__setitem__, number))

        costs = [call.cost / call.items for call in calls for _ in range(call.items)]
        submit(at_once)
        with progress(title, costs) as advance:
            for _ in calls:
                while not outcomes:
                    self.settle()
                number, outcome = outcomes.popitem()
                yield number, outcome
                advance(calls[number].cost, calls[number].items)
                submit(1)

    def outcomes(self, title: str, calls: Sequence[Call]) -> list[Any]:
        """Return the results of calls that must all succeed, and show the progress."""
        results = {}
        for number, outcome in self.perform(title, calls):
            if isinstance(outcome, InputError):
                raise outcome
            if isinstance(outcome, Exception):
                raise FailedRunsError(f"{title} failed: {failure_reason(outcome)}") from outcome
            results[number] = outcome
        return [results[number] for number in range(len(calls))]

    def each(self, title: str, calls: Sequence[Callable[[], A]]) -> Iterator[A]:
        """Do as `in_order` does, and show the progress if there are several calls."""
        if len(calls) < 2:
            yield from self.in_order(calls)
            return
        with progress(title, [1.0] * len(calls)) as advance:
            for result in self.in_order(calls):
                advance(1)
                yield result

    def in_order(self, calls: Iterable[Callable[[], A]]) -> Iterator[A]:
        """Yield the result of each call in order, with a bounded number of tasks pending."""
        pending: deque[Any] = deque()
        capacity = self.capacity

        def oldest() -> Any:
            try:
                return self.result(pending.popleft())
            except Exception as error:
                if _killed_workers(error):
                    raise FailedRunsError(f"A task failed: {failure_reason(error)}.") from None
                raise

        for call in calls:
            pending.append(self.backend.submit(call, ()))
            if len(pending) > 3 * capacity.slots:
                yield oldest()
        while pending:
            yield oldest()


def _parse_memory(text: str) -> int:
    try:
        size = int(parse_bytes(text))
    except ValueError:
        size = 0
    if size < MIN_MEMORY:
        raise InputError(f"memory_limit = {text!r}: give a size of at least 400MB, such as 4GB.")
    return size


def _killed_workers(error: Exception) -> bool:
    from distributed import KilledWorker

    return isinstance(error, KilledWorker)


def failure_reason(error: Exception) -> str:
    """Describe a task's error for the user."""
    if _killed_workers(error):
        return "each worker that tried it died, perhaps for lack of memory (`memory_limit`)"
    return f"{type(error).__name__}: {error}"

"""The Dask cluster of a sweep: embedded, or the user's own."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import dask.config
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import Client, LocalCluster, as_completed

from narrows.flows.config import ComputeOptions
from narrows.flows.forking import METHOD, start_fork_server
from narrows.flows.progress import progress
from narrows.model.errors import InputError

log = logging.getLogger(__name__)

A = TypeVar("A")
B = TypeVar("B")

MIN_MEMORY = 400 * 10**6  # A worker's imports alone take about half of this.
_LOOPBACK = "127.0.0.1:0"
_EMBEDDED = {
    # Sampling stacks every 10 ms takes the GIL from the tasks, for a dashboard that is not there.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.multiprocessing-method": METHOD,
}


class Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    cost: float  # its time, relative to the others'
    items: int = 1  # what it counts for in the progress report


class Cluster:
    """Starts or connects on first use, so that a sweep with nothing left to do needs neither."""

    def __init__(self, options: ComputeOptions) -> None:
        self._options = options
        self._memory_limit = _parse_memory(options.memory_limit) if options.memory_limit else "auto"
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    @cached_property
    def client(self) -> Any:
        address = self._options.scheduler
        if address is None:
            return self._open.enter_context(Client(self._embed(), set_as_default=False))
        try:
            client = self._open.enter_context(Client(address, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Check the address, or leave "
                "out --scheduler to use an embedded cluster."
            ) from None
        if not client.nthreads():
            log.info("The scheduler has no workers yet; waiting for them.")
        return client

    def _embed(self) -> Any:
        start_fork_server()
        threads = self._options.threads or 1
        self._open.enter_context(dask.config.set(_EMBEDDED))
        cluster = LocalCluster(
            n_workers=self._options.workers or max(1, CPU_COUNT // threads),
            threads_per_worker=threads,
            processes=True,  # Tokenising holds the GIL.
            memory_limit=self._memory_limit,
            host="127.0.0.1",
            # Each serves HTTP even with no dashboard, and by default on every interface.
            dashboard_address=_LOOPBACK,
            worker_dashboard_address=_LOOPBACK,
            scheduler_kwargs={"dashboard": False},
            preload=["narrows.flows.embedded_worker"],
            silence_logs=logging.CRITICAL,
        )
        return self._open.enter_context(cluster)

    def perform(self, title: str, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Yield each job's number and its future as it ends, and show the progress."""
        if not jobs:
            return
        # The longest go first, so that the stage does not end with one worker busy.
        waiting = {
            self.client.submit(job.function, *job.arguments, pure=False, priority=job.cost): number
            for number, job in sorted(enumerate(jobs), key=lambda pair: -pair[1].cost)
        }
        costs = [job.cost / job.items for job in jobs for _ in range(job.items)]
        with progress(title, costs) as advance:
            for future in as_completed(waiting, loop=self.client.loop):
                number = waiting.pop(future)
                yield number, future
                advance(jobs[number].cost, jobs[number].items)

    def map(self, function: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
        """Like the built-in `map`, as Dask tasks, with a bounded number of items in flight."""
        flying: deque[Any] = deque()
        limit = 0
        for item in items:
            limit = limit or 4 * max(1, sum(self.client.nthreads().values()))
            flying.append(self.client.submit(_call, function, _Opaque(item), pure=False))
            if len(flying) > limit:
                yield flying.popleft().result().value
        while flying:
            yield flying.popleft().result().value


class _Opaque:
    """Keeps Dask from walking a long list in search of futures, or of strings that are keys."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(function: Callable[[Any], Any], argument: _Opaque) -> _Opaque:
    return _Opaque(function(argument.value))


def _parse_memory(text: str) -> int:
    try:
        size = int(parse_bytes(text))
    except ValueError:
        size = 0
    if size < MIN_MEMORY:
        raise InputError(f"memory_limit = {text!r}: give a size of at least 400MB, such as 4GB.")
    return size

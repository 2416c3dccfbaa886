"""The interface of an executor's back end, and the back end that uses threads of this process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from itertools import count
from queue import PriorityQueue
from threading import Thread
from typing import Any, NamedTuple, Protocol

from threadpoolctl import threadpool_limits

USABLE = 0.9  # the share of a worker's memory limit to plan for; Dask kills a worker at 0.95


class Capacity(NamedTuple):
    """The number of workers and the size of each."""

    workers: int
    threads: int  # per worker
    memory: int | None  # bytes per worker, or None if there is no limit

    @property
    def slots(self) -> int:
        """The number of tasks that can run at once."""
        return self.workers * self.threads

    def has_room(self, need: float) -> bool:
        """Return whether a worker may fill so many bytes."""
        return not self.memory or need <= USABLE * self.memory


def memory_below_pause(limit: int | None, pause: float | None) -> int | None:
    """Return the limit to plan with for a worker that pauses at a share of its true limit.

    A paused worker starts no task, and never resumes if the memory is in a cache of narrows.
    """
    return int(limit * min(1, (pause or 1) / USABLE)) if limit else None


class Node(NamedTuple):
    """A task of a graph. Its function gets the results of the nodes in `needs` before the rest."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    needs: tuple[int, ...] = ()  # the numbers of earlier nodes
    worker: str = ""  # the preferred worker's address


class Backend(Protocol):
    """Something that runs function calls and returns futures."""

    def submit(self, function: Callable[..., Any], arguments: Any, priority: float = 0) -> Any:
        """Schedule a call and return its future."""

    def submit_graph(self, nodes: Sequence[Node]) -> Any:
        """Schedule some tasks, and return the future of the last."""

    def result(self, future: Any) -> Any:
        """Return the result of a finished call, or raise its error."""

    def slots(self) -> list[str]:
        """Return the address of each connected worker, once for each of its threads."""

    def check(self, error: BaseException | None = None) -> None:
        """Raise if the workers cannot be used.

        The executor calls this during a long wait, and with the error of a task that failed.
        """


def _after(needed: list[Future[Any]], node: Node) -> Any:
    return node.function(*(future.result() for future in needed), *node.arguments)


class ThreadBackend:
    """Runs tasks on threads of this process, which work in parallel as kernels release the GIL.

    They are daemon threads, so Ctrl-C does not wait for them as it would for a thread pool.
    """

    def __init__(self, threads: int) -> None:
        self._waiting: PriorityQueue[tuple[float, int, Any]] = PriorityQueue()
        self._sequence, self._threads = count(), threads
        for _ in range(threads):
            Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while task := self._waiting.get()[2]:
            future, function, arguments = task
            try:
                future.set_result(function(*arguments))
            except Exception as error:
                future.set_exception(error)

    def close(self) -> None:
        for _ in range(self._threads):
            self._waiting.put((-float("inf"), next(self._sequence), None))

    def submit(self, function: Callable[..., Any], arguments: Any, priority: float = 0) -> Any:
        future: Future[Any] = Future()
        self._waiting.put((-priority, next(self._sequence), (future, function, arguments)))
        return future

    def submit_graph(self, nodes: Sequence[Node]) -> Any:
        """The nodes start in their order, so one waits only for others that have started."""
        futures: list[Future[Any]] = []
        for node in nodes:
            needed = [futures[number] for number in node.needs]
            futures.append(self.submit(_after, (needed, node)))
        return futures[-1]

    def result(self, future: Any) -> Any:
        return future.result()

    def slots(self) -> list[str]:
        return [""] * self._threads

    def check(self, error: BaseException | None = None) -> None:
        pass


@contextmanager
def in_process(threads: int) -> Iterator[Backend]:
    """Yield a thread back end, with BLAS and OpenMP limited to one thread for each task."""
    with threadpool_limits(1), closing(ThreadBackend(threads)) as backend:
        yield backend

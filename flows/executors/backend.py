"""What takes tasks, and the plainest such thing: threads of this process."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from itertools import count
from queue import PriorityQueue
from threading import Thread
from typing import Any, NamedTuple, Protocol

from threadpoolctl import threadpool_limits


class Capacity(NamedTuple):
    workers: int
    threads: int  # of each
    memory: int | None  # bytes of each


class Backend(Protocol):
    def submit(
        self, function: Callable[..., Any], arguments: Any, priority: float = 0, home: str = ""
    ) -> Any:
        """A future. `home` is the worker that should run it."""

    def result(self, future: Any) -> Any: ...

    def slots(self) -> list[str]:
        """The present workers, once for each thread."""

    def check(self, error: BaseException | None = None) -> None:
        """Raise if the workers cannot be used. Called in a long wait, and with a task's error."""


class ThreadBackend:
    """Kernels release the GIL. Unlike a pool's threads, these do not keep Ctrl-C waiting."""

    def __init__(self, threads: int) -> None:
        self._waiting: PriorityQueue[tuple[float, int, Any]] = PriorityQueue()
        self._turn, self._threads = count(), threads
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
            self._waiting.put((-float("inf"), next(self._turn), None))

    def submit(
        self, function: Callable[..., Any], arguments: Any, priority: float = 0, home: str = ""
    ) -> Any:
        future: Future[Any] = Future()
        self._waiting.put((-priority, next(self._turn), (future, function, arguments)))
        return future

    def result(self, future: Any) -> Any:
        return future.result()

    def slots(self) -> list[str]:
        return [""] * self._threads

    def check(self, error: BaseException | None = None) -> None:
        pass


@contextmanager
def in_process(threads: int) -> Iterator[Backend]:
    with threadpool_limits(1), closing(ThreadBackend(threads)) as backend:
        yield backend

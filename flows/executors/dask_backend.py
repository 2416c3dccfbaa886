"""The back end for any Dask cluster. Its scheduler and workers must have this narrows version."""

import asyncio
import logging
import pkgutil
import time
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from types import NoneType
from typing import Any
from uuid import uuid4

import dask.config
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task, TaskRef
from distributed import get_worker
from distributed.comm.core import CommClosedError

import narrows
from narrows.errors import ExecutorError
from narrows.flows.executors.backend import Capacity, Node, memory_below_pause

log = logging.getLogger(__name__)

REMIND_EVERY = 300  # seconds between reminders that there is no worker
ANSWER_WITHIN = 10  # seconds for a worker to say which version it has
MAX_LISTED = 5  # the most version mismatches that an error names


class _Opaque:
    """A wrapper that keeps Dask from searching a long list for futures or for task keys."""

    def __init__(self, value: Any) -> None:
        self.value, self._token = value, uuid4().hex

    def __dask_tokenize__(self) -> str:
        """Spare older versions of Dask from pickling the value again, only to name it."""
        return self._token


def _unwrapped(result: _Opaque | None) -> Any:
    return None if result is None else result.value


def _name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "task")


def _call(version: str, call: _Opaque, *needed: _Opaque | None) -> _Opaque | None:
    """Run a task on a worker, which may have joined since the versions were checked."""
    if version != narrows.__version__:
        raise _version_error(version, {f"worker {get_worker().name}": narrows.__version__})
    function, arguments = call.value
    value = function(*map(_unwrapped, needed), *arguments)
    return None if value is None else _Opaque(value)


def _version_error(version: str, others: dict[str, Any]) -> ExecutorError:
    """Return the error that names the processes with another version of narrows, or with none."""
    named = [
        f"{name} has narrows {found}" if isinstance(found, str) else f"{name} has no narrows"
        for name, found in others.items()
    ]
    if len(named) > MAX_LISTED:
        named[MAX_LISTED:] = [f"and {len(named) - MAX_LISTED} more"]
    remedy = "Install the same version everywhere."
    return ExecutorError(f"This is narrows {version}, but {'; '.join(named)}. {remedy}")


class DaskBackend:
    """Runs tasks through a Dask client.

    `watch` is called during long waits, and may raise. `hint` is added to the message that there is
    no worker yet.
    """

    def __init__(
        self, client: Any, watch: Callable[[], None] = lambda: None, hint: str = ""
    ) -> None:
        self._client, self._watch, self._hint = client, watch, hint
        self._address, self._reminded = client.scheduler.address, -float("inf")
        self._pauses: dict[str, float] = {}  # the share of its memory at which a worker pauses
        warnings.filterwarnings("ignore", "Sending large graph")  # Shared fits send large tables.

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Turn an error that is caused by losing the scheduler into an ExecutorError."""
        try:
            yield
        except Exception as error:
            is_disconnected = isinstance(error, CancelledError | CommClosedError)
            if self._client.status == "running" and not is_disconnected:
                raise
            # Closing cancels the client's attempts to reconnect, which it logs with a traceback.
            logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
            raise ExecutorError(
                f"Lost the Dask scheduler at {self._address}. Finished work is kept; the same "
                "command does the rest."
            ) from None

    def submit(self, function: Callable[..., Any], arguments: Any, priority: float = 0) -> Any:
        call = narrows.__version__, _Opaque((function, arguments))
        key = f"{_name(function)}-{uuid4().hex}"
        with self._connected():
            return self._client.submit(_call, *call, key=key, priority=priority)

    def submit_graph(self, nodes: Sequence[Node]) -> Any:
        """The scheduler takes a graph in a fraction of the time that it takes its tasks singly."""
        token = uuid4().hex
        keys = [f"{_name(node.function)}-{token}{number}" for number, node in enumerate(nodes)]
        tasks = {}
        for key, node in zip(keys, nodes, strict=True):
            call = _Opaque((node.function, node.arguments))
            needed = [TaskRef(keys[number]) for number in node.needs]
            tasks[key] = Task(key, _call, narrows.__version__, call, *needed)
        workers = {key: [node.worker] for key, node in zip(keys, nodes, strict=True) if node.worker}
        places = {"workers": workers.get, "allow_other_workers": True}
        graph = HighLevelGraph({token: MaterializedLayer(tasks, places)}, {token: set()})
        with self._connected():
            return self._client.compute(Delayed(keys[-1], graph, layer=token), optimize_graph=False)

    def result(self, future: Any) -> Any:
        if future.status == "finished" and future.type is NoneType:
            return None  # Fetching it would cost as much as a small run.
        with self._connected():
            return _unwrapped(future.result())

    def _workers(self) -> dict[str, Any]:
        with self._connected():
            info = self._client.sync(self._client.scheduler.identity, n_workers=-1)
        return dict(sorted(info["workers"].items()))

    def slots(self) -> list[str]:
        with self._connected():
            threads = self._client.nthreads()
        return [address for address in sorted(threads) for _ in range(threads[address])]

    def capacity(self) -> Capacity:
        """Return the number of workers, and the size of the one with least memory per thread."""
        workers = self._workers()
        sizes = [
            (w["nthreads"], memory_below_pause(w["memory_limit"], self._pauses.get(address)))
            for address, w in workers.items()
        ] or [(1, None)]
        return Capacity(len(sizes), *min(sizes, key=lambda s: (s[1] or float("inf")) / s[0]))

    def check(self, error: BaseException | None = None) -> None:
        if error:
            if isinstance(error, ImportError | AttributeError | TypeError):  # as from unpickling
                self.check_versions()
            return
        self._watch()
        if not self.slots() and time.monotonic() - self._reminded > REMIND_EVERY:
            log.info("There is no worker yet; waiting.%s", self._hint)
            self._reminded = time.monotonic()

    def _ask_workers(self, *call: Any) -> dict[str, Any]:
        """Call a function on each worker, and return the answers of those that are not frozen."""

        async def ask(address: str) -> dict[str, Any]:
            asked = self._client.run(*call, workers=[address], on_error="return")
            with suppress(TimeoutError):
                return dict(await asyncio.wait_for(asked, ANSWER_WITHIN))
            return {}

        async def ask_all(addresses: list[str]) -> list[dict[str, Any]]:
            return await asyncio.gather(*map(ask, addresses))

        return dict(ChainMap(*self._client.sync(ask_all, list(self._workers()))))

    def check_versions(self) -> None:
        """Raise ExecutorError if the scheduler or a worker lacks this version of narrows.

        The query is a function of the standard library, so that any process can unpickle it.
        """
        query = pkgutil.resolve_name, "narrows:__version__"
        with self._connected():
            answers = self._ask_workers(*query)
            pauses = self._ask_workers(dask.config.get, "distributed.worker.memory.pause")
            self._pauses = {a: share for a, share in pauses.items() if isinstance(share, float)}
            try:
                found = {"the scheduler": self._client.run_on_scheduler(*query)}
            except ImportError as error:
                found = {"the scheduler": error}
        for address, worker in self._workers().items():
            if isinstance(answer := answers.get(address), str | ImportError):
                where = "" if worker["name"] == address else f" at {address}"
                found[f"worker {worker['name']}{where}"] = answer
        if others := {name: v for name, v in found.items() if v != narrows.__version__}:
            raise _version_error(narrows.__version__, others)

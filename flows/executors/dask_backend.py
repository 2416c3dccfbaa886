"""Tasks on a Dask cluster, whose every member must have this version of narrows."""

import logging
import pkgutil
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from types import NoneType
from typing import Any
from uuid import uuid4

from distributed import get_worker
from distributed.comm.core import CommClosedError

import narrows
from narrows.errors import ExecutorError
from narrows.flows.executors.backend import Capacity

log = logging.getLogger(__name__)

REMIND_EVERY = 300  # seconds without a worker
LISTED = 5


class _Opaque:
    """Keeps Dask from walking a long list in search of futures, or of strings that are keys."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(version: str, function: Callable[..., Any], arguments: _Opaque) -> _Opaque | None:
    if version != narrows.__version__:  # It has joined since the others were asked.
        raise ExecutorError(_refusal(version, {f"worker {get_worker().name}": narrows.__version__}))
    value = function(*arguments.value)
    return None if value is None else _Opaque(value)


def _refusal(version: str, others: dict[str, Any]) -> str:
    named = [
        f"{name} has {f'narrows {found}' if isinstance(found, str) else 'no narrows'}"
        for name, found in others.items()
    ]
    rest = f"; and {len(named) - LISTED} more" * (len(named) > LISTED)
    return (
        f"This is narrows {version}, but {'; '.join(named[:LISTED])}{rest}. "
        "Install the same version everywhere."
    )


class DaskBackend:
    """`watch` is called during long waits, and may raise. `hint` says where missing workers are."""

    def __init__(
        self, client: Any, watch: Callable[[], None] = lambda: None, hint: str = ""
    ) -> None:
        self._client, self._watch, self._hint = client, watch, hint
        self._address, self._reminded = client.scheduler.address, -float("inf")
        warnings.filterwarnings("ignore", "Sending large graph")  # A split fit's tables must go.

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            is_cut = isinstance(error, CancelledError | CommClosedError)
            if self._client.status == "running" and not is_cut:
                raise
            # Closing cancels the client's attempts to reconnect, which it logs with a traceback.
            logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
            raise ExecutorError(
                f"Lost the Dask scheduler at {self._address}. Finished work is kept; the same "
                "command does the rest."
            ) from None

    def submit(
        self, function: Callable[..., Any], arguments: Any, priority: float = 0, home: str = ""
    ) -> Any:
        place = {"workers": [home], "allow_other_workers": True} if home else {}
        call = narrows.__version__, function, _Opaque(arguments)
        key = f"{getattr(function, '__name__', 'task')}-{uuid4().hex}"
        with self._connected():
            return self._client.submit(_call, *call, key=key, priority=priority, **place)

    def result(self, future: Any) -> Any:
        if future.status == "finished" and future.type is NoneType:
            return None  # Fetching it would cost as much as a small run.
        with self._connected():
            return getattr(future.result(), "value", None)

    def _workers(self) -> dict[str, Any]:
        with self._connected():
            info = self._client.sync(self._client.scheduler.identity, n_workers=-1)
        return dict(sorted(info["workers"].items()))

    def slots(self) -> list[str]:
        with self._connected():
            threads = self._client.nthreads()
        return [address for address in sorted(threads) for _ in range(threads[address])]

    def capacity(self) -> Capacity:
        """By the worker with the least memory for a thread."""
        workers = self._workers().values()
        sizes = [(w["nthreads"], w["memory_limit"] or None) for w in workers] or [(1, None)]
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

    def check_versions(self) -> None:
        """By a function of the standard library, which any member can unpickle."""
        ask = pkgutil.resolve_name, "narrows:__version__"
        with self._connected():
            answers = self._client.run(*ask, on_error="return")
            try:
                found = {"the scheduler": self._client.run_on_scheduler(*ask)}
            except ImportError as error:
                found = {"the scheduler": error}
        for address, worker in self._workers().items():
            if isinstance(answer := answers.get(address), str | ImportError):
                found[
                    f"worker {worker['name']}" + f" at {address}" * (worker["name"] != address)
                ] = answer
        if others := {name: v for name, v in found.items() if v != narrows.__version__}:
            raise ExecutorError(_refusal(narrows.__version__, others))

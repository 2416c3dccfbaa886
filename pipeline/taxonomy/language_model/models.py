"""What a server and a user's function have in common, and the function as such a model."""

import inspect
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from narrows.errors import InputError
from narrows.io.locate.urls import text_without_secrets
from narrows.model.keys import content_key


class CallError(Exception):
    """One call has failed, and the next may not."""


class RefusalError(CallError):
    """The model will not answer this prompt, however often it is asked."""


class LanguageModel(Protocol):
    name: str  # for the log of revisions
    title: str  # for messages. It holds no secret.
    identity: str  # a hash, under which its answers are stored
    usual_calls: int  # how many it gets at once by default

    def answer(self, prompt: str) -> str:
        """Raise `CallError` if this call fails, and `NarrowsError` if every call would."""

    def close(self) -> None: ...


class Pace:
    """Spaces the requests of all threads evenly, so that no minute has more than `rate`."""

    def __init__(self, rate: float) -> None:
        self._interval = 60 / rate
        self._next_start = -float("inf")
        self._lock = threading.Lock()

    def wait(self) -> None:
        with self._lock:
            delay = self._next_start - time.monotonic()
            if delay > 0:
                time.sleep(delay)
            self._next_start = time.monotonic() + self._interval


def _strings(values: Any) -> list[str]:
    return [value for value in values if isinstance(value, str)]


def _traits(function: Any) -> Iterator[Any]:
    """Yield what tells a function from others in any process: its name, code and bound strings."""
    if isinstance(function, partial):
        yield _strings([*function.args, *function.keywords.values()])
        yield from _traits(function.func)
        return
    function = inspect.unwrap(function)
    yield getattr(function, "__qualname__", type(function).__qualname__)
    if code := getattr(function, "__code__", None):
        yield code.co_code.hex(), code.co_names
        yield _strings([*code.co_consts, *(function.__defaults__ or ())])
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The cell is still empty.
                yield _strings([cell.cell_contents])


class FunctionModel:
    """A function from a prompt to an answer. It is known by `name`, or else by its code."""

    usual_calls = 1  # It may not be safe for threads.

    def __init__(self, function: Callable[[str], str], name: str | None, pace: Pace) -> None:
        if inspect.iscoroutinefunction(function):
            raise InputError("`llm` is an async function. Give one that returns the answer itself.")
        self._function = function
        self._pace = pace
        self.name = name or "a function"
        self.title = self.name
        self.identity = content_key("function", name or list(_traits(function)))

    def answer(self, prompt: str) -> str:
        self._pace.wait()
        try:
            answer: object = self._function(prompt)
        except Exception as error:
            reason = text_without_secrets(f"{type(error).__name__}: {error}")
            raise CallError(f"the function raised {reason}") from error
        if not isinstance(answer, str):
            raise RefusalError(f"the function returned {type(answer).__name__}, and not text")
        return answer

    def close(self) -> None:
        pass

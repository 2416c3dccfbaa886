"""Giving freed memory back to the system between the tasks of a long pass.

Blocks differ in size, so the gaps that one leaves in the heap seldom suit the next. glibc keeps
those gaps, and a worker would come to hold hundreds of MB that it does not use.
"""

import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from narrows.taxonomy.tasks import Tasks

T = TypeVar("T")


@cache
def _malloc_trim() -> Any:
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def give_back_memory() -> None:
    if malloc_trim := _malloc_trim():
        malloc_trim(0)


def _after_trimming(call: Callable[[], T]) -> T:
    give_back_memory()
    return call()


def trimming(tasks: Tasks) -> Tasks:
    """Return tasks that trim the heap of a worker before each call, and this one's after it."""

    def trimmed(title: str, calls: Sequence[Callable[[], T]], /) -> Iterator[T]:
        for result in tasks(title, [partial(_after_trimming, call) for call in calls]):
            yield result
            give_back_memory()

    return trimmed

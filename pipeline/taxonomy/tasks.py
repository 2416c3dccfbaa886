"""Where the work on a taxonomy runs. The flows pass an executor's, and a reader does its own."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Tasks(Protocol):
    def __call__(self, title: str, calls: Sequence[Callable[[], T]], /) -> Iterator[T]:
        """Yield the result of each call, in order. The calls can be pickled."""


def in_this_thread(title: str, calls: Sequence[Callable[[], T]]) -> Iterator[T]:
    return (call() for call in calls)

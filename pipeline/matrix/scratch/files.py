"""Scratch space for data that must not stay in memory. It moves to a temporary file as it grows."""

import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

IN_MEMORY = 2**22  # bytes

Arrays = list[NDArray[Any]]


class Slot(NamedTuple):
    """The place of a one-dimensional array in a scratch file. The offset is in bytes."""

    offset: int
    dtype: np.dtype[Any]
    length: int


def _discard(file: Any) -> None:
    with suppress(OSError):  # Closing writes out the buffer, which fails again on a full disk.
        file.close()


class ScratchFile:
    """An append-only file with random reads. It has no name, so a killed process leaves nothing."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115  The finalizer closes it.
        self._end, self._lock = 0, Lock()
        weakref.finalize(self, _discard, self._file)

    def put(self, values: NDArray[Any]) -> Slot:
        """Append a one-dimensional array, and return the slot from which `get` reads it."""
        with self._lock:
            start = self._file.seek(self._end)
            self._end += self._file.write(np.ascontiguousarray(values).view(np.uint8).data)
        return Slot(start, values.dtype, len(values))

    def get(self, slot: Slot) -> NDArray[Any]:
        values = np.empty(slot.length, slot.dtype)
        with self._lock:
            self._file.seek(slot.offset)
            self._file.readinto(values.view(np.uint8).data)
        return values

    def keep(self, arrays: Iterable[NDArray[Any]]) -> "ScratchGroup":
        return ScratchGroup(self, [*map(self.put, arrays)])


@dataclass(frozen=True)
class ScratchGroup:
    """Some arrays in a scratch file. Calling it reads them, and they travel with it if pickled."""

    file: ScratchFile
    slots: list[Slot]

    def __call__(self) -> Arrays:
        return [*map(self.file.get, self.slots)]

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (list, self())

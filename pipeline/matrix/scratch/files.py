"""Scratch space for data that must not stay in memory. It moves to a temporary file as it grows."""

import os
import weakref
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

IN_MEMORY = 2**22  # bytes

Arrays = list[NDArray[Any]]


def _discard(file: Any) -> None:
    with suppress(OSError):  # Closing writes out the buffer, which fails again on a full disk.
        file.close()


class ScratchFile:
    """An append-only file with random reads. It has no name, so a killed process leaves nothing."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115  The finalizer closes it.
        self._lock = Lock()
        weakref.finalize(self, _discard, self._file)

    def keep(self, arrays: Arrays) -> "ScratchGroup":
        """Append some one-dimensional arrays, and return what reads them back."""
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            for array in arrays:
                self._file.write(np.ascontiguousarray(array).view(np.uint8).data)
        return ScratchGroup(self, offset, [(len(array), array.dtype) for array in arrays])

    def read_into(self, arrays: Arrays, offset: int) -> None:
        with self._lock:
            self._file.seek(offset)
            for array in arrays:
                self._file.readinto(array.view(np.uint8).data)


@dataclass(frozen=True)
class ScratchGroup:
    """Some arrays in a scratch file. Calling it reads them, and they travel with it if pickled."""

    file: ScratchFile
    offset: int  # in bytes
    layouts: list[tuple[int, np.dtype[Any]]]  # each array's length and type

    def __call__(self) -> Arrays:
        arrays = [np.empty(length, dtype) for length, dtype in self.layouts]
        self.file.read_into(arrays, self.offset)
        return arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (list, self())

"""Scratch space for data that must not stay in memory. It moves to a temporary file as it grows."""

import weakref
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

IN_MEMORY = 2**22  # bytes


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
        self._end = 0
        weakref.finalize(self, _discard, self._file)

    def write(self, content: Any) -> int:
        """Append some bytes, and return the offset at which they start."""
        start = self._file.seek(self._end)
        self._end += self._file.write(content)
        return start

    def read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def put(self, values: NDArray[Any]) -> Slot:
        """Append a one-dimensional array, and return the slot from which `get` reads it."""
        content = np.ascontiguousarray(values).view(np.uint8).data
        return Slot(self.write(content), values.dtype, len(values))

    def get(self, slot: Slot, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Read elements `start` to `stop` of the array in a slot."""
        values = np.empty((slot.length if stop is None else stop) - start, slot.dtype)
        self._file.seek(slot.offset + int(start) * slot.dtype.itemsize)
        self._file.readinto(values.view(np.uint8).data)
        return values


class StringColumn(Sequence[str]):
    """A sequence of strings in a scratch file. Each string takes only 8 bytes of memory."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._scratch = ScratchFile()
        self._ends = array("q", [0])
        self._pending = bytearray()
        self.extend(texts)

    def append(self, text: str) -> None:
        # JSON and file names can spell half of a surrogate pair, which UTF-8 cannot hold.
        content = text.encode(errors="backslashreplace")
        self._pending += content
        self._ends.append(self._ends[-1] + len(content))
        if len(self._pending) > 2**16:
            self._flush()

    def extend(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.append(text)

    def _flush(self) -> None:
        self._scratch.write(self._pending)
        self._pending.clear()

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, i: Any) -> Any:
        if self._pending:
            self._flush()
        start = self._ends[i]
        return self._scratch.read(start, self._ends[i + 1] - start).decode()

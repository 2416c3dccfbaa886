"""A copy on the local disk of the decoded blocks that do not fit in memory.

Without it, every pass would fetch, verify and decompress each block again. The blocks are
memory-mapped, so those in the page cache cost no copy and are released when memory is short.
"""

import mmap
import shutil
import weakref
from tempfile import TemporaryFile, gettempdir
from typing import Any

import numpy as np

from narrows.kernels.arrays import Block
from narrows.matrix.cache import size_of

_OPTIONS: dict[str, int] = {}  # A map is shared and writable by default, on every system.
if hasattr(mmap, "MAP_POPULATE"):  # Linux maps all the pages in one call.
    _OPTIONS["flags"] = mmap.MAP_SHARED | mmap.MAP_POPULATE
_GRAIN = mmap.ALLOCATIONGRANULARITY


class Spill:
    """A temporary file of blocks, which takes at most half of the free disk space.

    The file has no name, so a killed process leaves nothing behind.
    """

    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115  The finalizer closes it.
        self._end = 0
        self._places: dict[int, list[tuple[int, np.dtype[Any], int]]] = {}
        weakref.finalize(self, self._file.close)

    def put(self, number: int, block: Block) -> None:
        """Write a block if there is room. If it is not written, it is read from the store again."""
        if not len(block.data) or shutil.disk_usage(gettempdir()).free < self._end + size_of(block):
            return
        places = []
        for array in block:
            places.append((self._file.seek(self._end), array.dtype, len(array)))
            try:
                if self._file.write(array.data) != array.nbytes:
                    return
            except OSError:
                return
            self._end += -(-array.nbytes // _GRAIN) * _GRAIN
        self._places[number] = places

    def get(self, number: int) -> Block | None:
        """Return a memory-mapped block, or None if it was never written."""
        if number not in self._places:
            return None
        return Block(*(self._mapped(*place) for place in self._places[number]))

    def _mapped(self, offset: int, dtype: np.dtype[Any], length: int) -> Any:
        # The map is writable, since numba would compile each kernel again for read-only arrays.
        pages = mmap.mmap(self._file.fileno(), length * dtype.itemsize, offset=offset, **_OPTIONS)
        return np.frombuffer(pages, dtype)

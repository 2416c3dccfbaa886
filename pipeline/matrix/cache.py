"""The bounded cache of blocks that a process keeps in memory."""

import threading
from collections.abc import Callable

from narrows.kernels.arrays import Block

BYTES_PER_NONZERO = 12  # a float64 value and a uint32 column


class BlockCache:
    """A thread-safe cache of the blocks of several matrices, within a budget in bytes.

    Passes read the blocks in a cycle, so evicting the least recently used would miss every time.
    Instead, a matrix's blocks are evicted only for another matrix, and a matrix that could never
    fit is not cached at all.
    """

    def __init__(self, budget: float) -> None:
        self.budget = budget  # bytes
        self._lock = threading.RLock()  # Loading a view's block may load another block.
        self._blocks: dict[tuple[str, int], Block] = {}
        self._used = 0

    def __reduce__(self) -> tuple[type["BlockCache"], tuple[float]]:
        return BlockCache, (self.budget,)

    def resize(self, budget: float) -> None:
        """Set the budget, and empty the cache if it holds more than that."""
        with self._lock:
            self.budget = budget
            if self._used > budget:
                self._blocks, self._used = {}, 0

    def could_hold(self, entries: int) -> bool:
        return entries * BYTES_PER_NONZERO < self.budget

    def get(self, matrix: str, number: int, load: Callable[[int], Block], entries: int) -> Block:
        """Return a block, loading it on a miss. `entries` counts the whole matrix's nonzeros."""
        if not self.could_hold(entries):
            return load(number)
        with self._lock:  # It is held while loading, so that threads do not each load a copy.
            if (matrix, number) in self._blocks:
                return self._blocks[matrix, number]
            block = load(number)
            size = size_of(block)
            for other in [key for key in self._blocks if key[0] != matrix]:
                if self._used + size > self.budget:
                    self._used -= size_of(self._blocks.pop(other))
            if self._used + size <= self.budget:
                self._blocks[matrix, number] = block
                self._used += size
            return block


def size_of(block: Block) -> int:
    """Return the size of a block in bytes."""
    return sum(array.nbytes for array in block)

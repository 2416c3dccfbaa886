"""The blocks that a process keeps in memory."""

import threading
from collections.abc import Callable

from narrows.kernels.arrays import Block

BYTES_PER_NONZERO = 12  # bytes


class BlockCache:
    """Passes go round the blocks in a cycle, where dropping the oldest would miss every time.

    So only another matrix evicts a matrix's blocks, and one that could never fit keeps none.
    """

    def __init__(self, budget: float) -> None:
        self.budget = budget  # bytes
        self._lock = threading.RLock()  # A block may be cut from another.
        self._blocks: dict[tuple[str, int], Block] = {}
        self._used = 0

    def __reduce__(self) -> tuple[type["BlockCache"], tuple[float]]:
        return BlockCache, (self.budget,)

    def resize(self, budget: float) -> None:
        with self._lock:
            self.budget = budget
            if self._used > budget:
                self._blocks, self._used = {}, 0

    def get(self, matrix: str, number: int, load: Callable[[int], Block], entries: int) -> Block:
        if entries * BYTES_PER_NONZERO >= self.budget:
            return load(number)
        with self._lock:  # Held while loading, so that threads do not each load a copy.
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
    return sum(array.nbytes for array in block)

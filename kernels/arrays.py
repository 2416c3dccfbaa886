"""The array types that the kernels share. Readers of a store import it, so it needs no numba."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Float32Array = NDArray[np.float32]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]  # selects columns or rows
Hashes = NDArray[np.uint64]

SKETCH_BYTES = 64  # of the MinHash by which a text's repeats are found


class Block(NamedTuple):
    """Consecutive rows of a sparse matrix, in CSR form with `indptr[0] == 0`.

    Columns are unsigned so that indexing by them needs no test for a negative index.
    """

    indptr: Ints
    indices: NDArray[np.uint32]
    data: Floats


def aligned_zeros(rows: int, width: int, dtype: Any = np.float64) -> NDArray[Any]:
    """Return a table of zeros that starts on a cache line, so that no vector straddles two."""
    size = np.dtype(dtype).itemsize
    spare = np.zeros(rows * width + 64 // size, dtype)
    start = -spare.ctypes.data % 64 // size
    return spare[start : start + rows * width].reshape(rows, width)

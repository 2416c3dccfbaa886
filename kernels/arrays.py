"""Array types that the kernels share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]


class Block(NamedTuple):
    """Consecutive rows of a sparse matrix, in CSR form with `indptr[0] == 0`.

    Columns are unsigned so that indexing by them needs no test for a negative index.
    """

    indptr: Ints
    indices: NDArray[np.uint32]
    data: Floats

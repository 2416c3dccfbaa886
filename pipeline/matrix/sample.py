"""A bounded sample of an input's rows, for the checks that need not see them all."""

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Ints
from narrows.matrix.coo import CooStream, joined


def sampled_rows(rows: int, most: int) -> Ints:
    """Return at most so many row numbers in ascending order, drawn with a fixed seed."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def rows_of_stream(values: CooStream, rows: Ints) -> csr_array:
    """Return some ascending rows of a stream, in one pass over it."""
    cells = joined(batch.only(np.isin(batch.rows, rows)) for batch in values.batches())
    places = np.searchsorted(rows, cells.rows)
    shape = len(rows), values.shape[1]
    return csr_array((cells.values.astype(np.float64), (places, cells.columns)), shape)

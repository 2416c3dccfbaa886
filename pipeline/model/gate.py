"""The one gate that every matrix passes, from a file or from Python.

Whatever the encoding, the same values come out as the same arrays: float64 CSR with sorted
columns, no duplicates and no stored zeros. Kernels check no bounds, and rely on this.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from narrows.model.errors import InputError

MAX_ROWS = 200_000_000
MAX_COLUMNS = 50_000_000
# Within this range no sum, square or reciprocal overflows. Smaller values count as zero.
SMALLEST, LARGEST = 1e-150, 1e150

Names = Sequence[str] | None


def check_shape(shape: tuple[int, ...], source: str) -> None:
    if len(shape) != 2:
        raise InputError(
            f"{source} has shape {shape}, but a matrix of rows x features is needed. "
            "Reshape your data to two dimensions."
        )
    if 0 in shape:
        raise InputError(f"{source} is empty: it has {shape[0]} rows and {shape[1]} columns.")
    if shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS:
        raise InputError(
            f"{source} declares {shape[0]:,} rows and {shape[1]:,} columns; the limits are "
            f"{MAX_ROWS:,} and {MAX_COLUMNS:,}. Check its header, or drop unused columns."
        )


def admit(values: Any, source: str, rows: Names = None, columns: Names = None) -> sparse.csr_array:
    """A canonical copy of a scipy, pydata `sparse` or dense matrix of counts.

    `source`, `rows` and `columns` are names for messages. `values` is never changed.
    """
    matrix = _copy_as_csr(values, source)
    matrix.sum_duplicates()
    data = matrix.data
    if data.size and not (data.min() >= SMALLEST and data.max() <= LARGEST):
        wrong = np.flatnonzero(~((data >= 0) & (data <= LARGEST)))
        if wrong.size:
            raise InputError(_describe(matrix, wrong, source, rows, columns))
        data[data < SMALLEST] = 0
        matrix.eliminate_zeros()
    return matrix


def _copy_as_csr(values: Any, source: str) -> sparse.csr_array:
    if hasattr(values, "to_scipy_sparse"):  # pydata sparse
        check_shape(values.shape, source)
        if values.fill_value != 0:
            raise InputError(f"{source} has fill value {values.fill_value}; it must be 0.")
        values = values.to_scipy_sparse()
    if not sparse.issparse(values):
        values = np.asarray(values)
    check_shape(values.shape, source)
    if values.dtype.kind not in "biuf":
        raise InputError(
            f"{source} holds values of type {values.dtype}; it must hold real numbers."
        )
    if not sparse.issparse(values):
        return sparse.csr_array(values.astype(np.float64, copy=False))
    if values.format not in ("csr", "csc", "bsr", "coo"):
        values = values.tocoo()
    # Widen before anything adds up duplicates, which would overflow in a narrow type.
    data = values.data.astype(np.float64)
    try:
        if values.format == "coo":
            return sparse.coo_array((data, values.coords), shape=values.shape).tocsr()
        copy = type(values)((data, values.indices.copy(), values.indptr.copy()), shape=values.shape)
        copy.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"{source} is not a valid sparse matrix: {error}.") from None
    return sparse.csr_array(copy)


def _describe(
    matrix: sparse.csr_array, wrong: Any, source: str, rows: Names, columns: Names
) -> str:
    def place(index: int, names: Names) -> str:
        return repr(names[index]) if names else f"{index} (counting from 0)"

    first = wrong[0]
    row = int(np.searchsorted(matrix.indptr, first, side="right")) - 1
    value = matrix.data[first]
    shown = "NaN" if np.isnan(value) else f"{value:g}"
    rule = (
        "Negative values in data are not counts: give the raw counts, not scaled or centred ones"
        if value < 0
        else f"Counts must be finite and at most {LARGEST:g}: replace such values"
    )
    return (
        f"{source} holds {shown} at row {place(row, rows)}, column "
        f"{place(matrix.indices[first], columns)} ({wrong.size:,} such in all). {rule}."
    )

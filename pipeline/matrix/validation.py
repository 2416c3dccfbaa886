"""The one gate that every matrix passes, from a file or from Python.

Whatever the encoding, the same values come out as the same arrays: float64 CSR with sorted
columns, no duplicates and, among counts and vectors, no stored zeros. Kernels check no bounds, and
rely on this.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from narrows.errors import InputError
from narrows.matrix.coo import CooBatch
from narrows.matrix.kinds import SQUARE, InputKind

MAX_ROWS = 200_000_000
MAX_COLUMNS = 50_000_000
# Within this range no sum, square or reciprocal overflows. Smaller values count as zero.
SMALLEST, LARGEST = 1e-150, 1e150

Names = Sequence[str] | None


class _Rules(NamedTuple):
    noun: str
    negative: str | None  # the remedy for a negative value, if it is refused
    keeps_zeros: bool = False  # Does a stored zero say more than an absent entry?


_RULES = {
    "counts": _Rules("counts", "give the raw counts, not scaled or centred ones"),
    "vectors": _Rules("vectors", None),
    "similarities": _Rules("similarities", None, keeps_zeros=True),
    "distances": _Rules("distances", "check that they are not similarities", keeps_zeros=True),
    "confusion": _Rules("confusions", "give how often each element is taken for each other"),
}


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


def check_matrix(
    values: Any, source: str, rows: Names = None, columns: Names = None, kind: InputKind = "counts"
) -> sparse.csr_array:
    """The canonical form of a scipy, pydata `sparse`, pandas, Dask or dense matrix.

    `source`, `rows` and `columns` are names for messages. `values` is never changed, and the result
    may share its arrays.
    """
    rules = _RULES[kind]
    matrix = real_matrix(as_matrix(values), source, dense_zeros=kind == "distances")
    if kind in SQUARE and matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{source} has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns, but a matrix "
            f"of {rules.noun} is square, with a row and a column for each element."
        )
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    data = matrix.data
    if data.size and not (data.min() >= SMALLEST and data.max() <= LARGEST):
        cells = matrix.tocoo()
        for _ in check_values([CooBatch(cells.row, cells.col, data)], source, rows, columns, kind):
            pass
        matrix = matrix.copy()
        matrix.data[np.abs(data) < SMALLEST] = 0
        if not rules.keeps_zeros:
            matrix.eliminate_zeros()
    return matrix


def as_matrix(values: Any) -> Any:
    """A Dask array computed, or a sparse DataFrame as scipy's. Anything else is left as it is."""
    if hasattr(values, "__dask_graph__"):
        values = values.compute()
    if hasattr(values, "iloc") and values.ndim == 2:
        if hasattr(values, "sparse") and all(dtype.fill_value == 0 for dtype in values.dtypes):
            return values.sparse.to_coo()
        if all(dtype.kind in "biuf" for dtype in values.dtypes):
            return values.astype(float)  # Mixed and nullable columns would become objects.
    return values


def real_matrix(values: Any, source: str, dense_zeros: bool) -> sparse.csr_array:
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
        if not dense_zeros:
            return sparse.csr_array(values.astype(np.float64, copy=False))
        full = sparse.csr_array(np.ones(values.shape))
        full.data[:] = values.ravel()
        return full
    if values.format not in ("csr", "csc", "bsr", "coo"):
        values = values.tocoo()
    # Widen before anything adds up duplicates, which would overflow in a narrow type.
    data = values.data.astype(np.float64, copy=False)
    try:
        if values.format == "coo":
            return sparse.coo_array((data, values.coords), shape=values.shape).tocsr()
        view = type(values)((data, values.indices, values.indptr), shape=values.shape)
        view.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"{source} is not a valid sparse matrix: {error}.") from None
    return sparse.csr_array(view)


def check_values(
    batches: Iterable[CooBatch], source: str, rows: Names, columns: Names, kind: InputKind
) -> Iterator[CooBatch]:
    """Pass entries on. Any that the kind forbids are counted to the end, and then refused."""
    rules, first, count = _RULES[kind], None, 0
    least = 0 if rules.negative else -LARGEST
    for batch in batches:
        values = batch.values
        if values.size and not (float(values.min()) >= least and float(values.max()) <= LARGEST):
            wrong = np.flatnonzero(~((values >= least) & (values <= LARGEST)))
            first = first or batch.only(wrong[0])
            count = count + len(wrong)
        if first is None:
            yield batch
    if first is not None:
        raise InputError(_describe(first, count, source, rows, columns, rules))


def _describe(
    first: Any, count: int, source: str, rows: Names, columns: Names, rules: _Rules
) -> str:
    def place(index: int, names: Names) -> str:
        return repr(names[int(index)]) if names else f"{index} (counting from 0)"

    row, column, value = first
    shown = "NaN" if np.isnan(value) else f"{value:g}"
    rule = (
        f"Negative values in data are not {rules.noun}: {rules.negative}"
        if value < 0 and rules.negative
        else f"{rules.noun.capitalize()} must be finite and at most {LARGEST:g}: replace these"
    )
    return (
        f"{source} holds {shown} at row {place(row, rows)}, column "
        f"{place(column, columns)} ({count:,} such in all). {rule}."
    )

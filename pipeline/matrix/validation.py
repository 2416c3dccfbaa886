"""The validation that every matrix passes, whether it comes from a file or from Python.

Whatever the encoding, the same values come out as the same arrays: float64 CSR with sorted columns,
no duplicates and, among counts and vectors, no stored zeros. The kernels rely on this, since they
check no bounds.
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
    keeps_zeros: bool = False  # whether a stored zero differs from an absent value


_RULES = {
    "counts": _Rules("counts", "give the raw counts, not scaled or centred ones"),
    "vectors": _Rules("vectors", None),
    "similarities": _Rules("similarities", None, keeps_zeros=True),
    "distances": _Rules("distances", "check that they are not similarities", keeps_zeros=True),
    "confusion": _Rules("confusions", "give how often each element is taken for another"),
}


def check_shape(shape: tuple[int, ...], source: str) -> None:
    """Raise an InputError if a shape is not two-dimensional, is empty or is too large."""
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
    """Validate a scipy, pydata `sparse`, pandas, Dask or dense matrix, and return it as CSR.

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
    """Take AnnData's X, compute a Dask array or convert a numeric DataFrame, as the case may be."""
    if hasattr(values, "obs_names"):  # NumPy would take AnnData for a sequence, cell by cell.
        values = values.to_memory().X
        if values is None:
            raise InputError("The AnnData object has no X. Give one of its layers instead.")
    if hasattr(values, "__dask_graph__"):
        values = values.compute()
    if hasattr(values, "iloc") and values.ndim == 2:
        if hasattr(values, "sparse") and all(dtype.fill_value == 0 for dtype in values.dtypes):
            return values.sparse.to_coo()
        if all(dtype.kind in "biuf" for dtype in values.dtypes):
            return values.astype(float)  # Mixed and nullable columns would become objects.
    return values


def real_matrix(values: Any, source: str, dense_zeros: bool) -> sparse.csr_array:
    """Convert a matrix of real numbers to float64 CSR, checking its structure but not its values.

    With `dense_zeros`, the zeros of a dense matrix are stored.
    """
    if hasattr(values, "to_scipy_sparse"):  # pydata sparse
        check_shape(values.shape, source)
        if values.fill_value != 0:
            raise InputError(f"{source} has fill value {values.fill_value}; it must be 0.")
        values = values.to_scipy_sparse()
    if not sparse.issparse(values):
        values = np.asarray(values)
    check_shape(values.shape, source)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {values.dtype}, not real numbers.")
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


def _least(kind: InputKind) -> float:
    return 0 if _RULES[kind].negative else -LARGEST


def are_allowed(values: Any, kind: InputKind) -> bool:
    """Return whether a matrix of some kind may hold all these values."""
    return not values.size or _least(kind) <= float(values.min()) <= float(values.max()) <= LARGEST


def check_values(
    batches: Iterable[CooBatch], source: str, rows: Names, columns: Names, kind: InputKind
) -> Iterator[CooBatch]:
    """Yield the batches, and raise an InputError if they hold a value that the kind forbids.

    The error is raised at the end of the stream, so that it can say how many such values there are.
    """
    rules, first, count = _RULES[kind], None, 0
    for batch in batches:
        values = batch.values
        if not are_allowed(values, kind):
            wrong = np.flatnonzero(~((values >= _least(kind)) & (values <= LARGEST)))
            first = first or batch.only(wrong[0])
            count += len(wrong)
        if first is None:
            yield batch
    if first is not None:
        row, column, value = first
        shown = "NaN" if np.isnan(value) else f"{value:g}"
        place = f"row {_name(row, rows)}, column {_name(column, columns)}"
        rule = f"{rules.noun.capitalize()} must be finite and at most {LARGEST:g}: replace these"
        if value < 0 and rules.negative:
            rule = f"Negative values in data are not {rules.noun}: {rules.negative}"
        raise InputError(f"{source} holds {shown} at {place} ({count:,} such in all). {rule}.")


def _name(index: Any, names: Names) -> str:
    return repr(names[int(index)]) if names else f"{index} (counting from 0)"

"""Reading sparse and dense arrays a slice at a time, from HDF5, Zarr or NumPy files."""

from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.matrices.coordinates import check_declared
from narrows.matrix.coo import BATCH, CooBuffer, CooStream


def _real(values: Any, source: object) -> Any:
    if values.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {values.dtype}, not real numbers.")
    return values


def _indices(values: Any, limit: int, source: object) -> Any:
    is_integer = values.dtype.kind in "iu"
    if not is_integer or (values.size and not 0 <= values.min() <= values.max() < limit):
        raise InputError(f"{source} is not a valid sparse matrix: an index is outside its shape.")
    return values


def read_sparse(arrays: Any, layout: str, shape: Any, source: Any) -> CooStream:
    """Validate and read a sparse matrix whose `layout` is "csr", "csc" or "coo".

    `arrays` maps "data", "indices" and "indptr" to arrays that can be sliced. For "coo" it has
    "data", "row" and "col".
    """
    if len(shape) != 2:
        raise InputError(f"{source} has {len(shape)} dimensions, but a matrix has 2.")
    height, width = map(int, shape[::-1] if layout == "csc" else shape)
    data = arrays["data"]
    minor = arrays["col" if layout == "coo" else "indices"]
    major = arrays["row" if layout == "coo" else "indptr"]
    [size], buffer = data.shape, CooBuffer()
    check_declared(source, *map(int, shape), size)  # type: ignore[call-arg]
    fits = minor.shape == data.shape and major.shape == (size if layout == "coo" else height + 1,)
    if fits and layout != "coo":
        indptr = _indices(major[0 : height + 1], size + 1, source).astype(np.int64)
        fits = (indptr[0], indptr[-1]) == (0, size) and (np.diff(indptr) >= 0).all()
    if not fits:
        raise InputError(f"{source} is not a valid sparse matrix: its arrays do not fit its shape.")
    for start in range(0, size, BATCH):
        cut = slice(start, min(start + BATCH, size))
        if layout == "coo":
            rows = _indices(major[cut], height, source)
        else:
            first, last = np.searchsorted(indptr, [cut.start, cut.stop - 1], side="right") - 1
            lengths = np.diff(indptr[first : last + 2].clip(cut.start, cut.stop))
            rows = np.repeat(np.arange(first, last + 1, dtype=np.int32), lengths)
        buffer.add(rows, _indices(minor[cut], width, source), _real(data[cut], source))
    entries = buffer.entries(height, width)
    return entries.transposed() if layout == "csc" else entries


def read_dense(array: Any, source: Any, keep_zeros: bool) -> CooStream:
    """Read a two-dimensional array in slices of rows. `keep_zeros` stores zeros as entries."""
    if len(array.shape) != 2:
        raise InputError(f"{source} has {len(array.shape)} dimensions, but a matrix has 2.")
    height, width = array.shape
    buffer = CooBuffer(keep_zeros)
    check_declared(source, height, width, height * width)
    step = max(1, 4 * BATCH // width)
    for start in range(0, height, step):
        buffer.add_rows(_real(np.asarray(array[start : start + step]), source))
    return buffer.entries(height, width)

"""The readers of `scipy.sparse.save_npz` and `numpy.save` files. They never unpickle."""

import zipfile
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy.sparse import load_npz

from narrows.errors import InputError
from narrows.io.locate.files import READ_ERRORS, seekable
from narrows.io.matrices.compressed import read_dense, read_sparse
from narrows.io.matrices.coordinates import check_declared
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooBuffer, CooStream
from narrows.matrix.scratch.folders import is_full
from narrows.matrix.validation import check_matrix, check_shape
from narrows.model.dataset import InputData

_PARSE_ERRORS = ValueError, KeyError, TypeError, SyntaxError, TokenError, zipfile.BadZipFile
_LOAD_ERRORS = *READ_ERRORS, *_PARSE_ERRORS, MemoryError, NotImplementedError


class _Member:
    """A one-dimensional array in a zip file. Slices must be taken in order."""

    def __init__(self, stream: IO[bytes]) -> None:
        is_old = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
        self.shape, _, self._dtype = read_header(stream)
        self._stream = stream

    def __getitem__(self, cut: slice) -> Any:
        length = cut.stop - cut.start
        return np.frombuffer(self._stream.read(length * self._dtype.itemsize), self._dtype, length)


def _read_zipped(plain: Path, path: Path) -> CooStream:
    with np.load(plain, allow_pickle=False) as saved:
        layout = saved["format"].item()
        shape = saved["shape"].tolist()
        layout = layout.decode() if isinstance(layout, bytes) else layout
        names = {"data", "row", "col"} if layout == "coo" else {"data", "indices", "indptr"}
        if layout in ("csr", "csc", "coo") and names <= saved.keys():
            members = {name: _Member(saved.zip.open(f"{name}.npy")) for name in names}
            return read_sparse(members, layout, shape, path)
    check_shape(tuple(shape), str(path))
    whole, buffer = load_npz(plain), CooBuffer()  # The rarer layouts are read whole.
    check_declared(path, shape[0], shape[1], whole.nnz)
    buffer.add_rows(check_matrix(whole, str(path), kind="vectors"))
    return buffer.entries(*shape)


def read_npz(path: Path, options: ReadOptions) -> InputData:
    with seekable(path) as plain:
        try:
            return InputData(_read_zipped(plain, path))
        except InputError:
            raise
        except _LOAD_ERRORS as error:
            if is_full(error):
                raise
            raise InputError(
                f"{path} is not a whole sparse matrix in scipy's format. "
                "Write it with scipy.sparse.save_npz(path, scipy.sparse.csr_array(matrix))."
            ) from None


def read_npy(path: Path, options: ReadOptions) -> InputData:
    with seekable(path) as plain:
        try:
            array = npy.open_memmap(plain, mode="r")
        except _LOAD_ERRORS:
            raise InputError(
                f"{path} is not a whole array of numbers. Write it with numpy.save."
            ) from None
        return InputData(read_dense(array, path, options.kind == "distances"))

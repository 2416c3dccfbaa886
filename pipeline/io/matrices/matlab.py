"""The reader of MATLAB files. scipy reads versions 4 to 7 whole; version 7.3 is HDF5."""

from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError, suggest
from narrows.io.locate.files import open_bytes, read_errors, seekable
from narrows.io.matrices.compressed import read_dense, read_sparse
from narrows.io.matrices.hdf5 import open_hdf5
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooStream
from narrows.model.dataset import InputData
from narrows.wording import counted

_NOT_NUMBERS = "char", "cell", "struct", "object", "function", "opaque", "unknown"


def is_matlab(path: Path) -> bool:
    """Tell a MATLAB file from a CLUTO matrix, which has the same ending .mat."""
    with open_bytes(path) as stream:
        start = stream.read(128)
    if start.startswith(b"# Created by Octave"):
        raise InputError(f"{path} is in Octave's text format. Save it with: save -v7 FILE NAME")
    # Version 4 has no banner, but starts with four bytes that are mostly zero.
    return start.startswith(b"MATLAB") or start[:4].count(0) > 2


def _chosen(shapes: dict[str, tuple[int, ...]], path: Path, wanted: str | None) -> str:
    """Return the name of the numeric variable to read: that wanted, or else the only matrix."""
    if wanted:
        if wanted not in shapes:
            raise InputError(f"{path} has no matrix {wanted!r}. {suggest(wanted, shapes)}")
        return wanted
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    if len(matrices) != 1:
        raise InputError(
            f"{path} holds {counted(len(matrices), 'matrix', 'matrices')} outside cells and "
            f"structs. Name one with `variable`; its arrays are: {', '.join(shapes) or 'none'}."
        )
    return matrices[0]


def _read_classic(path: Path, options: ReadOptions) -> tuple[str, CooStream, int]:
    from scipy.io import loadmat, whosmat  # slow to import

    with seekable(path) as plain, read_errors(path, Exception):
        listed = whosmat(str(plain), appendmat=False)
        shapes = {name: shape for name, shape, kind in listed if kind not in _NOT_NUMBERS}
        name = _chosen(shapes, path, options.variable)
        values = loadmat(str(plain), appendmat=False, variable_names=[name])[name]
    if isinstance(values, np.ndarray):
        return name, read_dense(values, path, options.kind == "distances"), len(listed)
    cells = values.tocoo()
    arrays = {"data": cells.data, "row": cells.row, "col": cells.col}
    return name, read_sparse(arrays, "coo", values.shape, path), len(listed)


def _shape(node: Any) -> tuple[int, ...]:
    """Return the shape of a variable in HDF5, which stores a dense one transposed."""
    if "MATLAB_sparse" in node.attrs:
        return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
    kind = node.attrs.get("MATLAB_class", b"unknown").decode()
    return () if kind in _NOT_NUMBERS else tuple(getattr(node, "shape", ())[::-1])


def _read_hdf5(path: Path, options: ReadOptions) -> tuple[str, CooStream, int]:
    with open_hdf5(path) as file:
        names = [name for name in file if not name.startswith("#")]
        shapes = {name: shape for name in names if (shape := _shape(file[name]))}
        node = file[name := _chosen(shapes, path, options.variable)]
        if "MATLAB_sparse" in node.attrs:
            arrays = {"data": node["data"], "indices": node["ir"], "indptr": node["jc"]}
            return name, read_sparse(arrays, "csc", shapes[name], path), len(names)
        return name, read_dense(node, path, options.kind == "distances").transposed(), len(names)


def read_matlab(path: Path, options: ReadOptions) -> InputData:
    with open_bytes(path) as stream:
        is_hdf5 = stream.read(10) == b"MATLAB 7.3"
    name, values, variables = (_read_hdf5 if is_hdf5 else _read_classic)(path, options)
    reading = InputData(values)
    if variables > 1:
        others = counted(variables - 1, "other variable")
        reading.notes.append(f"Read {name!r} from {path.name}, and left out {others}.")
    return reading

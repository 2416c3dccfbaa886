"""The reader of Matrix Market files.

scipy's reader is not used, because it holds the whole matrix in memory and reads 1,5 as 1.
"""

from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.locate.spans import spans
from narrows.io.matrices.coordinates import (
    Layout,
    check_declared,
    check_found,
    next_line,
    read_entries,
    read_fields,
    whole_numbers,
)
from narrows.io.options import ReadOptions
from narrows.kernels.arrays import Ints
from narrows.matrix.coo import CooBuffer
from narrows.matrix.scratch.staging import Staging
from narrows.model.dataset import InputData

_VALUES = {"real": float, "double": float, "integer": int, "unsigned-integer": int, "pattern": None}
_MIRRORS = {"general": 0, "symmetric": 1, "skew-symmetric": -1}


def read_matrix_market(path: Path, options: ReadOptions, staging: Staging) -> InputData:
    """Read a real matrix, sparse or dense. A symmetric or skew-symmetric one is filled in."""
    number, banner, batches = next_line(line_batches(path, options.encoding))
    *start, layout, field, symmetry = ["", "", "", *banner.lower().split()]
    if (
        start[3:] != ["%%matrixmarket", "matrix"]
        or layout not in ("coordinate", "array")
        or field not in _VALUES
        or symmetry not in _MIRRORS
        or (layout, field) == ("array", "pattern")
    ):
        raise InputError(
            f"{path}, line {number} is not the first line of a real Matrix Market matrix, such as "
            "'%%MatrixMarket matrix coordinate real general'. Check `format`."
        )
    is_dense, mirror = layout == "array", _MIRRORS[symmetry]
    number, line, _ = next_line(batches, comment="%")
    sizes = whole_numbers(line)
    expected = ["rows", "columns"] if is_dense else ["rows", "columns", "entries"]
    if len(sizes) != len(expected) or (mirror and sizes[0] != sizes[1]):
        raise InputError(
            f"{path}, line {number} must give the {', '.join(expected)} of a {symmetry} matrix. "
            "The file may be cut short."
        )
    height, width, declared = [*sizes, sizes[0] * sizes[1]][:3]
    if is_dense and mirror:
        declared = height * (height + mirror) // 2
    check_declared(path, height, width, declared)
    body = spans(path, options.encoding, staging.reader(path), number + 1)
    if not is_dense:
        lines = Layout((height, width), _VALUES[field])
        return InputData(read_entries(path, body, lines, declared, staging, mirror))
    buffer, done = CooBuffer(), 0
    for span in body:
        [values] = read_fields(span, Layout((), _VALUES[field]))
        if (done := done + len(values)) > declared:
            continue
        rows, columns = _cells(np.arange(done - len(values), done), height, mirror)
        kept = (values != 0) | (options.kind == "distances")
        buffer.add(rows[kept], columns[kept], values[kept])
        if mirror:
            kept &= rows != columns
            buffer.add(columns[kept], rows[kept], mirror * values[kept])
    check_found(path, done, declared)
    return InputData(buffer.entries(height, width))


def _cells(positions: Ints, height: int, mirror: int) -> tuple[Ints, Ints]:
    """Return the rows and columns of the values at given positions in a dense file.

    Values are listed column by column. A symmetric matrix (`mirror` 1) lists only its lower
    triangle, and a skew-symmetric one (`mirror` -1) also omits the diagonal.
    """
    if not mirror:
        return positions % height, positions // height
    ends = np.cumsum(np.arange(height, 0, -1) - (mirror < 0))
    columns = np.searchsorted(ends, positions, side="right")
    return height - (ends[columns] - positions), columns

"""The reader of CLUTO matrices, sparse or dense."""

from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.matrices.coordinates import check_declared, next_line, whole_numbers
from narrows.io.matrices.matlab import is_matlab, read_matlab
from narrows.io.options import ReadOptions
from narrows.kernels.arrays import Floats
from narrows.matrix.coo import CooBuffer
from narrows.model.dataset import InputData

_SIDECARS = {"row_names": ".rlabel", "column_names": ".clabel", "labels": ".rclass"}


def cluto_sidecars(name: str) -> dict[str, list[str]]:
    """Return the possible sidecar names by setting, such as re0.mat.rclass and re0.rclass."""
    return {key: [name + end, Path(name).stem + end] for key, end in _SIDECARS.items()}


def read_cluto(path: Path, options: ReadOptions) -> InputData:
    """Read a CLUTO matrix, or else a MATLAB file, which has the same ending."""
    if is_matlab(path):
        return read_matlab(path, options)
    number, line, batches = next_line(line_batches(path, options.encoding))
    if len(header := whole_numbers(line)) not in (2, 3):
        raise InputError(
            f"{path}, line {number} is not a CLUTO header: the numbers of rows, columns and, if it "
            "is sparse, entries. Check `format`."
        )
    rows, columns, entries = [*header, header[0] * header[1]][:3]
    check_declared(path, rows, columns, entries)
    is_sparse = len(header) == 3
    buffer = CooBuffer(options.kind == "distances")
    found = 0
    for first, lines in batches:
        parsed: list[Floats] = []
        for number, line in enumerate(lines, first):
            # A blank line is an empty row of a sparse matrix.
            if line.strip() or (is_sparse and buffer.height + len(parsed) < rows):
                parsed.append(_row(line, f"{path}, line {number}", columns, is_sparse))
        if parsed and is_sparse:
            pairs = np.concatenate(parsed)
            lengths = [len(row) // 2 for row in parsed]
            row_index = np.repeat(np.arange(len(parsed)) + buffer.height, lengths)
            buffer.add(row_index, pairs[::2] - 1, pairs[1::2])
            buffer.height += len(parsed)
            found += sum(lengths)
        elif parsed:
            buffer.add_rows(np.array(parsed))
            found += len(parsed) * columns
    if (buffer.height, found) != (rows, entries):
        raise InputError(
            f"{path} holds {buffer.height:,} rows and {found:,} entries, but its header says "
            f"{' '.join(map(str, header))}. It may be cut short, or have stray blank lines, each "
            "of which is an empty row."
        )
    return InputData(buffer.entries(rows, columns))


def _row(line: str, place: str, columns: int, is_sparse: bool) -> Floats:
    """Parse one line: a value for each column or, if sparse, pairs of a column and a value."""
    try:
        values = np.array(line.split(), dtype=float)
    except ValueError as error:
        raise InputError(
            f"{place}: {str(error)[:100]}. Give numbers with a point for decimals, between spaces."
        ) from None
    if not is_sparse and len(values) != columns:
        raise InputError(f"{place} has {len(values):,} values, but the header says {columns:,}.")
    index = values[::2]
    if is_sparse and (len(values) % 2 or (index != np.clip(np.round(index), 1, columns)).any()):
        raise InputError(f"{place} is not pairs of a column, from 1 to {columns:,}, and a value.")
    return values

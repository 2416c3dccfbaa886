"""CLUTO matrices, sparse or dense, with the label files that lie beside them."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from narrows.io.corpus import Mapper
from narrows.io.files import numbered_lines, uncompressed
from narrows.io.options import ReadOptions
from narrows.kernels.arrays import Floats
from narrows.model.dataset import Reading
from narrows.model.errors import InputError
from narrows.model.gate import check_shape

_BESIDE = {"row_names": ".rlabel", "column_names": ".clabel", "labels": ".rclass"}
_WORDS = "rows", "entries"


def cluto_files(path: Path) -> dict[str, Path]:
    """As in re0.mat.rclass or re0.rclass, by the setting that each stands in for."""
    plain = uncompressed(path)
    return {
        setting: file
        for setting, ending in _BESIDE.items()
        for file in (plain.with_suffix(ending), plain.with_name(plain.name + ending))
        if file.is_file()
    }


def read_cluto(path: Path, options: ReadOptions, mapper: Mapper) -> Reading:
    lines = numbered_lines(path, options.encoding)
    first, header = next(((n, line.split()) for n, line in lines if line.strip()), (1, []))
    if len(header) not in (2, 3) or not all(n.isdecimal() and len(n) < 19 for n in header):
        raise InputError(
            f"{path}, line {first} is not a CLUTO header: the numbers of rows, columns and, if it "
            "is sparse, entries. Check --format; a MATLAB file is not read."
        )
    rows, columns, *entries = map(int, header)
    check_shape((rows, columns), str(path))
    parsed: list[Floats] = []
    for number, line in lines:
        # A blank line is an empty row of a sparse matrix.
        if line.strip() or (entries and len(parsed) < rows):
            parsed.append(_row(line, f"{path}, line {number}", columns, bool(entries)))
    found = [sum(map(len, parsed)) // 2] if entries else []
    if [len(parsed), *found] != [rows, *entries]:
        held = " and ".join(
            f"{n:,} {w}" for n, w in zip([len(parsed), *found], _WORDS, strict=False)
        )
        raise InputError(
            f"{path} holds {held}, but its header says {' '.join(header)}. It may be cut short, or "
            "have stray blank lines, each of which is an empty row."
        )
    if not entries:
        return Reading(np.array(parsed))
    pairs, indptr = np.concatenate(parsed), np.cumsum([0, *map(len, parsed)]) // 2
    return Reading(csr_array((pairs[1::2], pairs[::2].astype(int) - 1, indptr), (rows, columns)))


def _row(line: str, place: str, columns: int, is_sparse: bool) -> Floats:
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

"""The reader of svmlight and LIBSVM files. scikit-learn parses a batch of lines at a time."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.matrices.coordinates import check_declared
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooBuffer
from narrows.matrix.scratch.strings import StringColumn
from narrows.matrix.validation import MAX_COLUMNS, check_shape
from narrows.model.dataset import InputData

_ZERO_BASED = "# Column indices are zero-based"


def _parsed(lines: list[str]) -> Any:
    """Return the lines as a sparse matrix, or return the exception if they cannot be parsed."""
    from sklearn.datasets import load_svmlight_file

    try:
        text = io.BytesIO("\n".join(lines).encode())
        return load_svmlight_file(text, multilabel=True, zero_based=True)[0]
    except (ValueError, OverflowError, IndexError) as error:
        return error


def read_svmlight(path: Path, options: ReadOptions) -> InputData:
    """Read the matrix and labels. Columns count from `index_base`.

    By default that is 1, unless the file has a column 0 or scikit-learn's comment says otherwise.
    """
    buffer = CooBuffer()
    labels = StringColumn()
    width = nonzeros = 0
    has_zero = False
    looks_like_ldac = True
    for first, lines in line_batches(path, options.encoding):
        targets = []
        if isinstance(rows := _parsed(lines), Exception):
            results = enumerate((_parsed([line]) for line in lines), first)
            number, error = next((n, e) for n, e in results if isinstance(e, Exception))
            raise InputError(
                f"{path}, line {number}: {str(error)[:150].rstrip('.')}. A line is a label, then "
                f"column:value pairs, with columns rising up to {MAX_COLUMNS:,}. Check `format`."
            )
        has_zero = has_zero or (first == 1 and _ZERO_BASED in lines[:5])
        for fields in filter(None, (line.partition("#")[0].split() for line in lines)):
            targets.append("" if ":" in fields[0] else fields[0])
            looks_like_ldac &= fields[0] == str(len(fields) - 1)
        labels.extend(targets)
        if rows.nnz:
            width = max(width, rows.shape[1])
            has_zero = has_zero or rows.indices.min() == 0
            check_shape((1, width), str(path))
        buffer.add_rows(rows)
        nonzeros += rows.nnz
    if has_zero and options.index_base == 1:
        raise InputError(f"{path} counts its columns from 0. Leave out `index_base`.")
    check_declared(path, 1, max(width - 1, 1), nonzeros)
    entries = buffer.entries(buffer.height, width)
    first_column = 0 if has_zero or options.index_base == 0 else 1
    if width and first_column:
        entries = entries.with_columns(np.arange(width) - 1, width - 1)
    names, notes = [str(j) for j in range(first_column, width)], []
    if looks_like_ldac and len(labels) > 9:
        notes.append("Each label is the number of pairs in its line, as in `format='ldac'`.")
    return InputData(entries, rows={"label": labels}, columns=names, notes=notes)

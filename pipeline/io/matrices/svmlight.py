"""The reader of svmlight and LIBSVM files. scikit-learn parses a batch of lines at a time."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooBuffer
from narrows.matrix.scratch import StringColumn
from narrows.matrix.validation import MAX_COLUMNS, check_shape
from narrows.model.dataset import InputData


def _parsed(lines: list[str]) -> Any:
    """Return the lines as a sparse matrix, or return the exception if they cannot be parsed."""
    from sklearn.datasets import load_svmlight_file

    try:
        text = io.BytesIO("\n".join(lines).encode())
        return load_svmlight_file(text, multilabel=True, zero_based=True)[0]
    except (ValueError, OverflowError, IndexError) as error:
        return error


def read_svmlight(path: Path, options: ReadOptions) -> InputData:
    """Read the matrix and labels. Columns are numbered from 1, unless the file has a column 0."""
    buffer = CooBuffer()
    labels = StringColumn()
    width = 0
    has_zero = False
    looks_like_ldac = True
    for first, lines in line_batches(path, options.encoding):
        if isinstance(rows := _parsed(lines), Exception):
            results = enumerate((_parsed([line]) for line in lines), first)
            number, error = next((n, e) for n, e in results if isinstance(e, Exception))
            raise InputError(
                f"{path}, line {number}: {str(error)[:150].rstrip('.')}. A line is a label, then "
                f"column:value pairs, with columns rising up to {MAX_COLUMNS:,}. Check `format`."
            )
        for fields in filter(None, (line.partition("#")[0].split() for line in lines)):
            labels.append("" if ":" in fields[0] else fields[0])
            looks_like_ldac &= fields[0] == str(len(fields) - 1)
        if rows.nnz:
            width = max(width, rows.shape[1])
            has_zero = has_zero or rows.indices.min() == 0
            check_shape((1, width), str(path))
        buffer.add_rows(rows)
    entries = buffer.entries(buffer.height, width)
    first_column = 0 if has_zero else 1
    if width and not has_zero:
        entries = entries.with_columns(np.arange(width) - 1, width - 1)
    names, notes = [str(j) for j in range(first_column, width)], []
    if looks_like_ldac and len(labels) > 9:
        notes.append("Each label is the number of pairs in its line, as in `format='ldac'`.")
    return InputData(entries, rows={"label": labels}, columns=names, notes=notes)

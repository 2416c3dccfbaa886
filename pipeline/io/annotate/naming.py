"""Attaching names and constraints from other files to a matrix, and transposing it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.annotate.constraints import read_constraints
from narrows.io.formats import SurplusNames
from narrows.io.locate.files import numbered_lines, to_nfc
from narrows.io.matrices.name_lists import without_row_numbers
from narrows.io.options import ReadOptions
from narrows.matrix.alignment import distinct_keys
from narrows.matrix.kinds import GROUP, SEED, SQUARE
from narrows.model.dataset import InputData
from narrows.wording import counted


def _names(
    file: Path, encoding: str, source: str, expected: int, axis: str, or_more: bool
) -> list[str]:
    """Read `expected` names from a file, or at least that many if `or_more` is set."""
    lines = [(n, line.strip()) for n, line in numbered_lines(file, encoding) if line.strip()]
    # A blank line shifts the names after it, which surplus names would hide.
    has_gaps = bool(lines) and lines[-1][0] > len(lines)
    names = without_row_numbers([name for _, name in lines])
    if len(names) < expected or (len(names) > expected and (has_gaps or not or_more)):
        raise InputError(
            f"{file} holds {counted(len(names), 'name')}, but {source} has {expected:,} {axis}. "
            "Give one name a line, with no header."
        )
    return names


def add_names(
    reading: InputData,
    files: dict[str, Path],
    source: str,
    options: ReadOptions,
    surplus: SurplusNames = "refused",
) -> InputData:
    """Set the ids and column names from `files`, in place, and return `reading`.

    `files` may have the keys "row_names" and "column_names". In a square kind of matrix the column
    names also serve as ids, and the two must agree.
    """
    height, width = reading.values.shape
    is_square = options.kind in SQUARE
    row_file, column_file = files.get("row_names"), files.get("column_names")
    if id_file := row_file or (column_file if is_square else None):
        reading.rows["id"] = _names(id_file, options.encoding, source, height, "rows", False)
    if column_file:
        or_more = surplus != "refused"
        names = _names(column_file, options.encoding, source, width, "columns", or_more)
        if surplus == "dropped" and names[width:]:
            reading.notes.append(
                f"Left out the names of {column_file.name} past line {width:,}, "
                f"from {names[width]!r} on."
            )
            del names[width:]
        counts_from_one = (reading.columns or [""])[0] == "1" and options.index_base is None
        if surplus == "columns" and len(names) > width and counts_from_one:
            raise InputError(
                f"{source} has no column 0 and {column_file.name} has names to spare, so the "
                f"column 1 could be {names[0]!r} or {names[1]!r}. If it counts from 0, as "
                "scikit-learn writes it, give `index_base=0`. Otherwise, give `index_base=1`."
            )
        reading.columns = [*map(to_nfc, names)]
        reading.values = replace(reading.values, shape=(height, len(names)))
    if is_square and height == width and reading.columns:
        ids = reading.rows.setdefault("id", reading.columns)
        if [*map(to_nfc, ids)] != [*map(to_nfc, reading.columns)]:
            raise InputError(
                f"The names of the rows and of the columns of {source} differ, but a matrix of "
                f"{options.kind} has the same elements in the same order on both sides."
            )
    return reading


def add_constraints(reading: InputData, file: Path, options: ReadOptions) -> None:
    """Set the links and seed labels from a file. Rows with no ids are numbered from 0."""
    ids = reading.rows.get("id") or [str(i) for i in range(reading.values.shape[0])]
    reading.links, seeds = read_constraints(file, ids, options.encoding)
    if seeds:
        reading.rows[SEED] = seeds
    links = np.zeros(0) if reading.links is None else reading.links.data
    reading.notes.append(
        f"Constraints: {counted((links > 0).sum() // 2, 'must-link')}, "
        f"{counted((links < 0).sum() // 2, 'cannot-link')} and "
        f"{counted(sum(map(bool, seeds or ())), 'seed')}."
    )


def transposed(reading: InputData) -> InputData:
    """Return the input with its rows and columns swapped.

    Column names become ids. A repeated name, as gene symbols may be, gets #2, #3 and so on. The
    other annotations of the old rows are dropped.
    """
    rows: dict[str, Sequence[str]] = {}
    if reading.columns:
        keys = distinct_keys(reading.columns)
        rows["id"] = [f"{name}#{n + 1}" if n else name for name, n in keys]
        if repeats := sum(n > 0 for _, n in keys):
            reading.notes.append(f"Added #2, #3 and so on to {counted(repeats, 'repeated name')}.")
    ids = reading.rows.get("id")
    for name in "label", GROUP:
        if name in reading.rows:
            reading.notes.append(f"Left out the {name}s, which were those of the rows.")
    return replace(
        reading,
        values=reading.values.transposed(),
        rows=rows,
        columns=None if ids is None else [*map(to_nfc, ids)],
        tokeniser=reading.tokeniser and reading.tokeniser | {"transpose": True},
        classes=None,
    )

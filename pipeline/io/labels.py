"""True labels from a file of their own: one a line, or a table of ids and labels."""

import csv
from pathlib import Path

from narrows.io.files import numbered_lines, uncompressed
from narrows.io.options import ReadOptions
from narrows.model.errors import InputError, suggest

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def read_labels(path: Path, ids: list[str], options: ReadOptions, notes: list[str]) -> list[str]:
    """The label of each row, or "" where it has none."""
    delimiter = _DELIMITERS.get(uncompressed(path).suffix.lower())
    lines = (line + "\n" for _, line in numbered_lines(path, options.encoding))
    try:
        cells = csv.reader(lines, delimiter=delimiter) if delimiter else ([line] for line in lines)
        table = [row for fields in cells if any(row := [field.strip() for field in fields])]
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}. Check its quotes.") from None
    if table and len(table[0]) > 1:
        return _by_id(path, table, ids, options.label_column, notes)
    if any(len(row) > 1 for row in table) or any(c in row[0] for row in table[:1] for c in "\t;"):
        raise InputError(
            f"{path} has several columns. Save it with commas as .csv or with tabs as .tsv, with "
            "nothing above the header."
        )
    has_header = bool(delimiter) and len(table) == len(ids) + 1
    if len(table) - has_header != len(ids):
        raise InputError(
            f"{path} holds {len(table):,} labels, but the input has {len(ids):,} rows. Give one "
            "label a line, or a .csv or .tsv table whose first column is the id."
        )
    labels = [row[0] for row in table[has_header:]]
    if len(ids) > 1 and set(labels) == set(ids):
        raise InputError(f"{path} holds only the rows' ids. Add a column of labels.")
    return labels


def _by_id(
    path: Path, table: list[list[str]], ids: list[str], wanted: str | None, notes: list[str]
) -> list[str]:
    header, known, column = table[0], set(ids), 1
    if wanted:
        names = [name.lower() for name in header]
        if wanted.lower() not in names:
            raise InputError(f"{path} has no column {wanted!r}. {suggest(wanted, header)}")
        column = names.index(wanted.lower())
    label_of: dict[str, str] = {}
    for row in table if header[0] in known else table[1:]:
        if len(row) > len(header):
            raise InputError(f"{path}: the row of {row[0]!r} has more columns than the header.")
        label = row[column] if column < len(row) else ""
        if row[0] in known and label_of.setdefault(row[0], label) != label:
            raise InputError(f"{path} gives the id {row[0]!r} two labels. Keep one.")
    if not label_of:
        raise InputError(
            f"The first column of {path} holds none of the input's ids, such as {ids[0]!r}. "
            "Put the ids first."
        )
    if len(label_of) < len(ids):
        notes.append(f"{path.name} has no label for {len(ids) - len(label_of):,} rows.")
    return [label_of.get(name, "") for name in ids]

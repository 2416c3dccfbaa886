"""The reader of a file of true labels: one label a line, or a table of ids and labels."""

from collections.abc import Sequence
from pathlib import Path

from narrows.errors import InputError
from narrows.io.locate.files import ending, read_names, to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables.delimited import open_delimited
from narrows.io.tables.table import Table
from narrows.wording import counted


def read_labels(
    path: Path, ids: Sequence[str], options: ReadOptions, notes: list[str]
) -> list[str]:
    """Return the label of each row in `ids`, or "" for a row that has none."""
    if ending(path) not in (".csv", ".tsv"):
        labels = read_names(path, options.encoding)
        if labels and "\t" in labels[0]:
            raise InputError(f"{path} has several columns. End its name in .tsv.")
    else:
        plain = ReadOptions.parse({"encoding": options.encoding})
        table = open_delimited(path, plain, options.label_column or "label")
        if len(table.header) > 1:
            return _by_id(table, ids, options.label_column, notes)
        labels = [cell.strip() for batch in table.batches for cell in batch.texts(0)]
        if len(labels) != len(
            ids
        ):  # The first line may be a label, so read it again with no header.
            table = open_delimited(path, plain.model_copy(update={"header_line": 0}), "")
            labels = [cell.strip() for batch in table.batches for cell in batch.texts(0)]
    if len(labels) != len(ids):
        raise InputError(
            f"{path} holds {len(labels):,} labels, but the input has {len(ids):,} rows. Give one "
            "label a line, or a .csv or .tsv table of ids and labels."
        )
    if len(ids) > 1 and set(labels) == set(ids):
        raise InputError(f"{path} holds only the rows' ids. Add a column of labels.")
    return [*map(to_nfc, labels)]


def _by_id(table: Table, ids: Sequence[str], column: str | None, notes: list[str]) -> list[str]:
    """Match a table's labels to the rows by id. A header that holds a known id is data too."""
    path = table.path
    input_ids = set(map(to_nfc, ids))
    key = table.find("id") or 0
    field = table.require(column, "`label_column`") if column else table.find("label")
    if field is None:
        field = 1 if key == 0 else 0
    label_of = {table.header[key]: table.header[field]} if table.header[key] in input_ids else {}
    for batch in table.batches:
        for row, pair in enumerate(zip(batch.texts(key), batch.texts(field), strict=True)):
            name, label = (to_nfc(cell.strip()) for cell in pair)
            if name in input_ids and label_of.setdefault(name, label) != label:
                raise InputError(f"{batch.place(row)} gives the id {name!r} two labels. Keep one.")
    if not label_of:
        raise InputError(
            f"{path} holds none of the input's ids, such as {ids[0]!r}. Put them first, or in a "
            "column named id."
        )
    if len(label_of) < len(ids):
        notes.append(f"{path.name} has no label for {counted(len(ids) - len(label_of), 'row')}.")
    return [label_of.get(to_nfc(name), "") for name in ids]

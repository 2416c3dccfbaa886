"""The reader of a file of true labels: one label a line, or a table of ids and labels."""

from collections.abc import Sequence
from pathlib import Path

from narrows.errors import InputError
from narrows.io.locate.files import ending, read_names, to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables import excel
from narrows.io.tables.delimited import open_delimited
from narrows.io.tables.parquet import open_parquet
from narrows.io.tables.table import Opener, Table
from narrows.model.dataset import InputData
from narrows.wording import counted

OPENERS: dict[str, Opener] = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), open_delimited),
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
    **dict.fromkeys(excel.ENDINGS, excel.open_excel),
}


def _only_column(table: Table) -> list[str]:
    return [cell.strip() for batch in table.batches for cell in batch.texts(0)]


def read_labels(path: Path, reading: InputData, options: ReadOptions) -> list[str]:
    """Return each row's label or "". Rows with no ids count from 0. Notes go to `reading`."""
    ids = reading.rows.get("id") or [str(i) for i in range(reading.values.shape[0])]
    if opener := OPENERS.get(ending(path)):
        plain = ReadOptions.parse({"encoding": options.encoding})
        expected_name = options.label_column or "label"
        table = opener(path, plain, expected_name)
        if len(table.header) > 1:
            labels = _by_id(table, ids, options, are_numbered="id" not in reading.rows)
            reading.notes += table.notes
            return labels
        labels = _only_column(table)
        if len(labels) != len(ids):  # The first line may be a label.
            headless = plain.model_copy(update={"header_line": 0})
            labels = _only_column(opener(path, headless, expected_name))
    else:
        labels = read_names(path, options.encoding)
        if labels and "\t" in labels[0]:
            raise InputError(f"{path} has several columns. End its name in .tsv.")
    if len(labels) != len(ids):
        raise InputError(
            f"{path} holds {len(labels):,} labels, but the input has {len(ids):,} rows. Give one "
            "label a line, or a .csv or .tsv table of ids and labels."
        )
    if len(ids) > 1 and set(labels) == set(ids):
        raise InputError(f"{path} holds only the rows' ids. Add a column of labels.")
    return [*map(to_nfc, labels)]


def _by_id(table: Table, ids: Sequence[str], options: ReadOptions, are_numbered: bool) -> list[str]:
    """Match a table's labels to the rows by id. A header that holds a known id is data too."""
    path, column = table.path, options.label_column
    input_ids = set(map(to_nfc, ids))
    keys = (table.find(name) for name in ("id", options.id_column) if name)
    key, unused = next((field for field in keys if field is not None), 0), 0
    field = table.require(column, "`label_column`") if column else table.find("label")
    if field is None:
        field = 1 if key == 0 else 0
    label_of = {table.header[key]: table.header[field]} if table.header[key] in input_ids else {}
    for batch in table.batches:
        for row, pair in enumerate(zip(batch.texts(key), batch.texts(field), strict=True)):
            name, label = (to_nfc(cell.strip()) for cell in pair)
            unused += name not in input_ids
            if name in input_ids and label_of.setdefault(name, label) != label:
                raise InputError(f"{batch.place(row)} gives the id {name!r} two labels. Keep one.")
    if not label_of:
        raise InputError(
            f"{path} holds none of the input's ids, such as {ids[0]!r}. Put them first, or in a "
            "column named id."
        )
    lacking = len(ids) - len(label_of)
    if are_numbered and lacking and unused:
        raise InputError(
            f"The input has no ids, so its rows are numbered from 0 to {len(ids) - 1:,}, but "
            f"{path} lacks {lacking:,} of those and has {unused:,} others. Name the input's ids "
            "with `id_column` or `row_names`, or give one label a line."
        )
    if lacking:
        table.notes.append(f"{path.name} has no label for {counted(lacking, 'row')}.")
    if unused:
        table.notes.append(f"Left out {counted(unused, 'id')} of {path.name} that no row has.")
    return [label_of.get(to_nfc(name), "") for name in ids]

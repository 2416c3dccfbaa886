"""Choosing a table's layout: a line is a text, a (row, column, count), or a whole row."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.id_columns import unused_id_notes
from narrows.io.options import ReadOptions
from narrows.io.partitions import named_partitions
from narrows.io.tables.header_rows import skip_header_rows
from narrows.io.tables.long import read_long
from narrows.io.tables.numbers import is_number
from narrows.io.tables.table import Table, chained
from narrows.io.tables.wide import read_wide
from narrows.io.text.corpus import TOKEN_LISTS, Corpus, Document
from narrows.model.dataset import InputData

MAX_LONG_FIELDS = 8  # In a wider table, "word" and "count" are taken for two of the counted words.

Opener = Callable[[Path, ReadOptions, str], Table]


def _opened(opener: Opener, path: Path, options: ReadOptions) -> Table:
    """Open one file, without further header lines and with the partitions that settings name."""
    table = opener(path, options, options.text_column)
    skip_header_rows(table, options)
    partitions = named_partitions(path, options)
    if added := {name: value for name, value in partitions.items() if table.find(name) is None}:
        values = np.array([[*added.values()]], object)
        table.header = [*table.header, *added]
        table.batches = (
            batch._replace(cells=np.hstack([batch.cells, values.repeat(len(batch.lines), 0)]))
            for batch in table.batches
        )
    return table


def read_table(opener: Opener, paths: list[Path], options: ReadOptions) -> Corpus | InputData:
    """Read files that share a header as one table, and return its documents or its matrix."""
    tables = (_opened(opener, path, options) for path in paths)
    table = chained(next(tables), tables)
    layout = _layout(table, options) if options.layout == "auto" else options.layout
    if layout != "long" and (options.feature_column or options.count_column):
        raise InputError("`feature_column` and `count_column` apply only with `layout='long'`.")
    if layout == "text":
        return Corpus(_documents(table, options), table.notes)
    reading = (read_long if layout == "long" else read_wide)(table, options)
    table.numbers.check()
    return reading


def _layout(table: Table, options: ReadOptions) -> str:
    """Infer "text", "long" or "wide" from the header and first line, or raise if ambiguous."""
    if options.feature_column or options.count_column:
        return "long"
    header, line = table.header, table.first_line()
    named = {*table.annotation_fields(options).values()}
    numeric = [is_number(cell) or cell in ("", None) for cell in line]
    if options.text_column != "text" or len(header) == 1:
        return "text"
    if (text := table.find("text")) is not None:
        if is_number(line[text]) and all(numeric[j] for j in {*range(1, len(header))} - named):
            raise InputError(
                f"{table.path} has a column 'text', but it starts with a number. "
                "Give `layout='wide'` if that counts the word, or else `layout='text'`."
            )
        return "text"
    has_count = table.usual("count") is not None and options.kind != "vectors"
    has_feature = len(header) <= MAX_LONG_FIELDS and table.usual("feature") is not None
    if has_count and (len(header) == 3 or has_feature):
        return "long"
    if len(header) != 3 or options.label_column or options.group_column or not numeric[2]:
        return "wide"
    if not numeric[1]:
        return "long"
    if options.kind == "vectors" or (header[0] == "" and not numeric[0]):
        return "wide"
    raise InputError(
        f"{table.path} has three columns, {', '.join(map(repr, header))}. Give `layout='long'` if "
        "its lines are (row, column, count), or `layout='wide'` if each is a whole row."
    )


def _documents(table: Table, options: ReadOptions) -> Iterator[Document]:
    text = table.require(options.text_column, "`text_column`")
    fields, first = table.annotation_fields(options), table.first_batch()
    takes_keys = "id" not in fields and not options.id_column and text >= table.index_fields
    if first and takes_keys and not first.keys:
        unused = [name for j, name in enumerate(table.header) if j not in (text, *fields.values())]
        if unused[:1] == [""] and first.cells[0, 0] == "0":
            del unused[0]  # pandas wrote the rows' numbers there.
        table.notes += unused_id_notes(unused, options)
    if first and any(isinstance(cell, list | np.ndarray) for cell in first.cells[:, text]):
        table.notes.append(TOKEN_LISTS)
    for batch in table.batches:
        columns = {name: [cell.strip() for cell in batch.texts(j)] for name, j in fields.items()}
        keys = batch.keys if takes_keys else None
        for row, body in enumerate(batch.texts(text)):
            annotations = {name: cells[row] for name, cells in columns.items()}
            yield Document(
                batch.path, batch.lines[row], body, annotations, keys[row] if keys else None
            )

"""Choosing a table's layout: a line is a text, a (row, column, count), or a whole row."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.id_columns import unused_id_notes
from narrows.io.options import ReadOptions
from narrows.io.other_columns import pack_fields, pack_vector
from narrows.io.partitions import named_partitions
from narrows.io.tables.header_rows import skip_header_rows
from narrows.io.tables.long import read_long
from narrows.io.tables.numbers import is_number
from narrows.io.tables.table import Batch, Opener, Table, chained, check_same_header
from narrows.io.tables.wide import read_wide
from narrows.io.text.documents import (
    TOKEN_LISTS,
    Corpus,
    Documents,
    Piece,
    is_token_list,
    pieces_of,
)
from narrows.io.usual_columns import with_usual_columns
from narrows.matrix.alignment import distinct_keys
from narrows.matrix.kinds import FIELDS, VECTOR
from narrows.matrix.scratch.staging import Staging
from narrows.model.dataset import InputData

MAX_LONG_FIELDS = 8  # In a wider table, "word" and "count" are taken for two of the counted words.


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


def read_table(
    opener: Opener, paths: list[Path], options: ReadOptions, staging: Staging
) -> Corpus | InputData:
    """Read files that share a header as one table, and return its documents or its matrix."""

    def tables() -> Iterator[Table]:
        return (_opened(opener, path, options) for path in paths)

    each = tables()
    table = chained(next(each), each)
    options = with_usual_columns(options, table.samples(), table.path, table.notes)
    layout = _layout(table, options) if options.layout == "auto" else options.layout
    if layout != "long" and (options.feature_column or options.count_column):
        raise InputError("`feature_column` and `count_column` apply only with `layout='long'`.")
    if layout == "text":
        columns = _TextColumns.of(table, options)
        if table.parts and not options.skip_rows and all(map(staging.shares, paths)):
            pieces = _parts(table, tables(), columns, options)
            return Corpus(pieces, table.notes, len(table.parts) * len(paths))
        return Corpus(pieces_of(map(columns.documents, table.batches)), table.notes)
    if layout == "long":
        reading = read_long(table, options, tables, staging)
    else:
        reading = read_wide(table, options)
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


def _holds_tokens(cell: object) -> bool:
    return is_token_list(cell.tolist() if isinstance(cell, np.ndarray) else cell)


class _TextColumns(NamedTuple):
    """Where a table of texts has the text and each annotation."""

    text: int
    annotations: dict[str, int]
    takes_keys: bool  # whether a saved index may give the ids
    vector: int | None
    others: dict[str, int] | None  # the other columns by name, if they are kept

    @classmethod
    def of(cls, table: Table, options: ReadOptions) -> "_TextColumns":
        text = table.require(options.text_column, "`text_column`")
        fields, first = table.annotation_fields(options), table.first_batch()
        takes_keys = "id" not in fields and not options.id_column and text >= table.index_fields
        if first and takes_keys and not first.keys:
            unused = [n for j, n in enumerate(table.header) if j not in (text, *fields.values())]
            if unused[:1] == [""] and first.cells[0, 0] == "0":
                del unused[0]  # pandas wrote the rows' numbers there.
            table.notes += unused_id_notes(unused, options)
        if first and any(map(_holds_tokens, first.cells[:, text])):
            table.notes.append(TOKEN_LISTS)
        vector = None
        if options.vector_column:
            vector = table.require(options.vector_column, "`embeddings`")
        used = text, vector, fields.get("id")
        others = {
            f"{name}_{repeat + 1}" if repeat else name: j
            for j, (name, repeat) in enumerate(distinct_keys(table.header))
            if name and j not in used
        }
        return cls(text, fields, takes_keys, vector, others if options.keep_columns else None)

    def documents(self, batch: Batch) -> Documents:
        columns = {name: [*map(str.strip, batch.texts(j))] for name, j in self.annotations.items()}
        if self.vector is not None:
            vectors = enumerate(batch.cells[:, self.vector])
            columns[VECTOR] = [pack_vector(value, batch.place(row)) for row, value in vectors]
        if self.others is not None:
            rows = batch.cells[:, [*self.others.values()]].tolist()
            columns[FIELDS] = [pack_fields(dict(zip(self.others, r, strict=True))) for r in rows]
        keys = batch.keys if self.takes_keys and batch.keys else None
        return Documents(batch.path, batch.lines, batch.texts(self.text), columns, keys)


def _read_part(
    opener: Opener, path: Path, options: ReadOptions, columns: _TextColumns, notes: list[str]
) -> Iterator[Documents]:
    return map(columns.documents, _opened(opener, path, options).batches)


def _parts(
    first: Table, tables: Iterator[Table], columns: _TextColumns, options: ReadOptions
) -> Iterator[Piece]:
    """Yield a piece for each part of each file. Only a file's first part can hold header lines."""
    later = options.model_copy(update={"skip_rows": 0})
    for table in tables:
        check_same_header(first, table)
        first.notes += table.notes
        for number, opener in enumerate(table.parts):
            yield partial(_read_part, opener, table.path, later if number else options, columns)

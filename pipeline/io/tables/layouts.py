"""Choosing a table's layout: a line is a text, a (row, column, count), or a whole row."""

from collections.abc import Callable, Iterator
from pathlib import Path

from narrows.errors import InputError
from narrows.io.options import ReadOptions
from narrows.io.tables.long import read_long
from narrows.io.tables.numbers import is_number
from narrows.io.tables.table import Table, chained
from narrows.io.tables.wide import read_wide
from narrows.io.text.corpus import Corpus, Document
from narrows.model.dataset import InputData

MAX_LONG_FIELDS = 8  # In a wider table, "word" and "count" are taken for two of the counted words.

Opener = Callable[[Path, ReadOptions, str], Table]


def read_table(opener: Opener, paths: list[Path], options: ReadOptions) -> Corpus | InputData:
    """Read files that share a header as one table, and return its documents or its matrix."""
    first, *others = paths
    rest = (opener(path, options, options.text_column) for path in others)
    table = chained(opener(first, options, options.text_column), rest)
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
    fields = table.annotation_fields(options)
    for batch in table.batches:
        columns = {name: [cell.strip() for cell in batch.texts(j)] for name, j in fields.items()}
        for row, body in enumerate(batch.texts(text)):
            annotations = {name: cells[row] for name, cells in columns.items()}
            yield Document(batch.path, batch.lines[row], body, annotations)

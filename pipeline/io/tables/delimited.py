"""The reader of CSV and TSV files. Python's strict `csv` reader parses them.

The delimiter is the character that cuts the header into as many fields as the lines below it. What
the texts hold does not count, since prose has more commas than a table has delimiters.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

from narrows.errors import InputError
from narrows.io.locate.files import MAX_LINE, ending, line_batches
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser
from narrows.io.tables.records import (
    HEAD_LINES,
    Record,
    filled_width,
    has_name,
    header_index,
    lacks_id_name,
    table_of,
)
from narrows.io.tables.table import Table

DELIMITERS = ",;\t|"
ONE_COLUMN = "\uffff"  # This is no character, so it cuts no line.
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)  # a first line that Excel honours


def _reader(lines: Iterable[str], delimiter: str, options: ReadOptions, strict: bool) -> Any:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    quote, escape = options.quote_char or '"', options.escape_char
    if delimiter in (quote, escape) or quote == escape:
        raise InputError("`delimiter`, `quote_char` and `escape_char` must differ.")
    return csv.reader(
        map(add, lines, repeat("\n")),
        delimiter=delimiter,
        quotechar=quote,
        escapechar=escape,
        quoting=csv.QUOTE_NONE if options.quotes is False else csv.QUOTE_MINIMAL,
        strict=strict,
        skipinitialspace=delimiter != " ",
    )


def _numbered(reader: Any) -> Iterator[Record]:
    line = 1
    for fields in reader:
        yield line, fields
        line = reader.line_num + 1


class _Cut(NamedTuple):
    """How badly a delimiter cuts the start of a file. Earlier fields weigh more."""

    lacks_name: bool  # The first line is not a header with the expected name.
    is_idle: bool  # The header is one unknown name.
    has_misfits: bool  # Some record below the header has another number of fields.
    header_line: int
    is_whole: bool  # The header is not cut at all.


def _cut(lines: list[str], delimiter: str, options: ReadOptions, expected_name: str) -> _Cut:
    records = _numbered(_reader(lines, delimiter, options, strict=False))
    head = [record for record in records if filled_width(record[1])] or [(1, ["?"])]
    if len(lines) >= HEAD_LINES and len(head) > 1:
        head.pop()  # The sample may end inside it.
    at = header_index(head, expected_name) if options.header_line is None else 0
    line, header = head[at]
    is_named, below, width = has_name(header, expected_name), head[at + 1 :], filled_width(header)
    fits = all(filled_width(fields) <= width <= len(fields) for _, fields in below)
    if options.header_line == 0:
        fits = all(len(fields) == len(header) for _, fields in below)
    fits = fits or lacks_id_name(header[:width], below)
    is_whole = len(header) == 1
    return _Cut(at > 0 or not is_named, is_whole and not is_named, not fits, line, is_whole)


def _delimiter(path: Path, lines: list[str], options: ReadOptions, expected_name: str) -> str:
    """Return the delimiter that the header and the ending settle, or raise an error that asks."""
    candidates = [d for d in DELIMITERS if d not in (options.quote_char, options.escape_char)]
    cuts = {d: _cut(lines, d, options, expected_name) for d in candidates}
    best = min(cuts.values())
    tied = [delimiter for delimiter in cuts if cuts[delimiter] == best]
    if best.is_whole:
        return ONE_COLUMN
    if "\t" in tied and ending(path) in (".tsv", ".tab"):
        return "\t"
    if len(tied) > 1:
        flags = " or ".join(f"`delimiter={d.replace(chr(9), 'tab')!r}`" for d in tied)
        raise InputError(f"The header of {path} can be cut in several ways. Give {flags}.")
    return tied[0]


def _records(
    path: Path, lines: Iterable[str], delimiter: str, options: ReadOptions
) -> Iterator[Record]:
    """Yield each record. A quoted field may span several lines."""
    reader, line = _reader(lines, delimiter, options, strict=True), 1
    is_doubtful = delimiter == "\t" and options.quotes is None
    try:
        for fields in reader:
            last = reader.line_num
            if last > line and is_doubtful and _swallows_records(fields):
                raise InputError(
                    f"{path}, line {line}: a quoted field runs on into the next line, which could "
                    "be a record. Give `quotes=True` if it is not, or `quotes=False` if quotes are "
                    "just text."
                )
            yield line, fields
            line = last + 1
    except csv.Error as error:
        reason = str(error).replace(f"'{ONE_COLUMN}'", "the end of the line")
        other = "be needed" if delimiter == ONE_COLUMN else f"not be {delimiter!r}"
        raise InputError(
            f"{path}, line {line}: {reason}. The file may be cut short, or `delimiter` {other}. "
            "A quote inside a quoted field is written twice, or follows an `escape_char`. If "
            "quotes are just text, add `quotes=False`."
        ) from None


def _swallows_records(fields: list[str]) -> bool:
    """Return whether most lines of a multi-line TSV record look like records themselves.

    Many programs write TSV without quoting, so a text that starts with a quote can swallow the
    lines after it.
    """
    lines, tabs = [*filter(str.strip, "\t".join(fields).split("\n"))], len(fields) - 1
    # A record's text may hold further tabs, but tabs that lead a line only indent it.
    records = [line.count("\t") == tabs or line.lstrip("\t").count("\t") >= tabs for line in lines]
    return sum(records) > max(1, len(lines) / 2)


def open_delimited(path: Path, options: ReadOptions, expected_name: str) -> Table:
    """Open a CSV or TSV file, and find its delimiter and header unless `options` gives them.

    `expected_name` is a column name that helps to tell the header from any titles above it.
    """
    lines = chain.from_iterable(some for _, some in line_batches(path, options.encoding))
    skipped = max(0, (options.header_line or 0) - 1)
    first = [*islice(lines, skipped + HEAD_LINES)]
    if declared := first and _DECLARED.fullmatch(first[0]):
        first[0] = ""
    # A title need not be valid CSV. Its lines are blanked, so that the others keep their numbers.
    first[:skipped] = [""] * len(first[:skipped])
    delimiter = options.delimiter or (declared[1] if declared else None)
    delimiter = delimiter or _delimiter(path, first[skipped:], options, expected_name)
    if delimiter == ONE_COLUMN and options.quotes is None and ending(path) in (".tsv", ".tab"):
        delimiter = "\t"  # Here a tab in a text, or a quote that swallows lines, is a mistake.
    numbers = NumberParser(options.decimal, presume_point=delimiter != ";")
    records = _records(path, chain(first, lines), delimiter, options)
    table = table_of(path, records, options, expected_name, numbers, [])
    table.delimiter = delimiter
    return table

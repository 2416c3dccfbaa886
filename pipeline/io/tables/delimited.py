"""The reader of CSV and TSV files.

DuckDB detects the delimiter, but Python's strict `csv` reader parses the file. When DuckDB meets a
line that does not fit, it may skip all the lines above it. Here every line must fit the header.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from operator import add
from pathlib import Path
from statistics import median_high
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import MAX_LINE, ending, line_batches, to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser, is_number
from narrows.io.tables.table import Batch, Table, batch_lines, same_name
from narrows.wording import counted

HEAD_LINES = 60  # The header must be among this many lines at the start of the file.
SAMPLED_FIELDS = 200  # DuckDB sees only this many fields of a line, since thousands take seconds.
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)  # a first line that Excel honours
_QUOTED = re.compile(r'(?<![^,;\t|\n])"(?:[^"]|"")*+(?:"(?![^,;\t|\n])|\Z)')

Record = tuple[int, list[str]]  # the number of a record's first line, and its fields


def _detect_delimiter(lines: list[str]) -> str:
    import duckdb

    def shortened(line: str) -> str:
        cuts = (d.join(line.split(d, SAMPLED_FIELDS)[:SAMPLED_FIELDS]) for d in ",;\t|")
        return min(cuts, key=len)

    # Quoted text is masked, since a sample that ends inside it would rule out the true delimiter.
    sample = map(shortened, _QUOTED.sub("x", "\n".join(lines)).split("\n"))
    lenient = "all_varchar=true, ignore_errors=true, null_padding=true, parallel=false"
    query = f"select Delimiter from sniff_csv(?, {lenient})"
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with TemporaryDirectory() as folder, duckdb.connect(config={**offline, "threads": 1}) as db:
        file = Path(folder, "sample.csv")
        file.write_text("\n".join(line for line in sample if line.strip()) + "\n", encoding="utf-8")
        try:
            return str(db.execute(query, [str(file)]).fetchall()[0][0])
        except duckdb.Error:
            return ","  # Parsing the file will then report what is wrong, and where.


def _records(
    path: Path, lines: Iterable[str], delimiter: str, quotes: bool | None
) -> Iterator[Record]:
    """Yield each record that is not blank. A quoted field may span several lines."""
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    quoting: Any = csv.QUOTE_NONE if quotes is False else csv.QUOTE_MINIMAL
    ended = map(add, lines, repeat("\n"))
    reader = csv.reader(
        ended, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=delimiter != " "
    )
    line = 1
    try:
        for fields in reader:
            last = reader.line_num
            if last > line and delimiter == "\t" and quotes is None and _swallows_records(fields):
                raise InputError(
                    f"{path}, line {line}: a quoted field runs on into the next line, which could "
                    "be a record. Give `quotes=True` if it is not, or `quotes=False` if quotes are "
                    "just text."
                )
            if fields and (fields[0].strip() or any(map(str.strip, fields))):
                yield line, fields
            line = last + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. The file may be cut short, or `delimiter` not be "
            f"{delimiter!r}. A quote inside a quoted field is written twice. If quotes are just "
            "text, add `quotes=False`."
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


def _filled_width(fields: list[str]) -> int:
    """Return the number of fields, not counting blank ones at the end."""
    return next(n for n in range(len(fields), 0, -1) if fields[n - 1].strip())


def _header_index(head: list[Record], expected_name: str) -> int:
    """Return the index of the header among the first records of a file.

    It is the first record that contains `expected_name` or has at least the median width.
    """
    widths = [_filled_width(fields) for _, fields in head]
    full = next(i for i, width in enumerate(widths) if width >= median_high(widths))
    for i, (_, fields) in enumerate(head[: full + 1]):
        if any(same_name(field, expected_name) for field in fields):
            return i
    if full and widths[full - 1] > 1 and any(map(is_number, head[full][1][1:])):
        return full - 1  # The wide record holds data, so the one above is a short header.
    return full


def open_delimited(path: Path, options: ReadOptions, expected_name: str) -> Table:
    """Open a CSV or TSV file, and detect its delimiter and header unless `options` gives them.

    `expected_name` is a column name that helps to tell the header from any titles above it.
    """
    lines = chain.from_iterable(some for _, some in line_batches(path, options.encoding))
    first = [*islice(lines, HEAD_LINES)]
    if declared := first and _DECLARED.fullmatch(first[0]):
        first[0] = ""
    skipped = max(0, (options.header_line or 0) - 1)
    stated = options.delimiter or (declared[1] if declared else None)
    if first[skipped:] and same_name(
        first[skipped], expected_name
    ):  # One column shows no delimiter.
        stated = stated or ("," if ending(path) == ".csv" else "\t")
    delimiter = stated or _detect_delimiter(first[skipped:])
    # Skipped lines are blanked rather than dropped, so that the others keep their numbers.
    everything = chain([""] * skipped, islice(chain(first, lines), skipped, None))
    records = _records(path, everything, delimiter, options.quotes)
    head, notes = [*islice(records, HEAD_LINES)], []
    if not head:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    if options.header_line == 0:
        header = [str(j + 1) for j in range(max(_filled_width(fields) for _, fields in head))]
    else:
        at = 0 if options.header_line else _header_index(head, expected_name)
        line, fields = head[at]
        titles, head = head[:at], head[at + 1 :]
        header = [to_nfc(name.strip()) for name in fields[: _filled_width(fields)]]
        if titles:
            shown = delimiter.join(titles[0][1]).strip(delimiter)[:50]
            notes.append(f"Took line {line} of {path.name} as the header, below {shown!r}.")
        if _lacks_id_name(header, head):
            header.insert(0, "")
            notes.append(
                f"The header of {path.name} is one short, as R writes it: lines start with ids."
            )
    numbers = NumberParser(options.decimal, presume_point=delimiter != ";")
    return Table(path, header, _batches(path, chain(head, records), header, notes), numbers, notes)


def _lacks_id_name(header: list[str], below: list[Record]) -> bool:
    """Return whether each record is an id and then numbers, with no name for the id, as in R."""
    width = len(header)
    if not below or not header[0] or same_name(header[0], "id") or width < 2:
        return False
    return all(
        _filled_width(f) == width + 1 and is_number(f[width]) and is_number(f[1]) for _, f in below
    )


def _batches(
    path: Path, records: Iterator[Record], header: list[str], notes: list[str]
) -> Iterator[Batch]:
    """Yield the records in batches, checking their width and skipping repeats of the header."""
    width = len(header)
    batch_size = batch_lines(width)
    repeats = 0
    lines: list[int] = []
    cells: list[str] = []  # It is flat, since a list per line would slow the garbage collector.

    def batch() -> Batch:
        return Batch(path, lines, np.fromiter(cells, object, len(cells)).reshape(-1, width))

    for line, fields in records:
        if len(fields) != width:
            if len(fields) < width or _filled_width(fields) > width:
                raise InputError(
                    f"{path}, line {line} has {counted(len(fields), 'field')}, and the header "
                    f"{width:,}. Quote any field that holds the delimiter, or check `delimiter` "
                    "and `header_line`."
                )
            del fields[width:]
        if fields == header and width > 1:
            repeats += 1
            continue
        lines.append(line)
        cells += fields
        if len(lines) == batch_size:
            yield batch()
            lines, cells = [], []
    if lines:
        yield batch()
    if repeats:
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header in {path.name}.")

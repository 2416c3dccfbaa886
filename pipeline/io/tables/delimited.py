"""CSV and TSV.

DuckDB finds the delimiter. Python's strict reader does the reading, since DuckDB's takes a line
that does not fit for a reason to skip those above it. Here every line must fit the header.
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
from narrows.io.locate.files import MAX_LINE, composed, ending, line_batches
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import Numbers, is_number
from narrows.io.tables.table import Batch, Table, batch_lines, same_name
from narrows.wording import counted

TOP = 60  # lines, among which the header must be
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)  # a first line that Excel honours
_QUOTED = re.compile(r'(?<![^,;\t|\n])"(?:[^"]|"")*+(?:"(?![^,;\t|\n])|\Z)')
SAMPLED = 200  # fields of a line. DuckDB takes seconds over thousands.

Record = tuple[int, list[str]]  # its first line, and its fields


def _detect_delimiter(lines: list[str]) -> str:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    # What is inside quotes says nothing, and a sample that ends there would rule the true one out.
    bare = _QUOTED.sub("x", "\n".join(lines)).split("\n")
    sample = (
        min((d.join(line.split(d, SAMPLED)[:SAMPLED]) for d in ",;\t|"), key=len) for line in bare
    )
    lenient = "all_varchar=true, ignore_errors=true, null_padding=true, parallel=false"
    query = f"select Delimiter from sniff_csv(?, {lenient})"
    with (
        TemporaryDirectory() as folder,
        duckdb.connect(config={**offline, "threads": 1}) as database,
    ):
        file = Path(folder, "sample.csv")
        file.write_text("\n".join(line for line in sample if line.strip()) + "\n", encoding="utf-8")
        try:
            return str(database.execute(query, [str(file)]).fetchall()[0][0])
        except duckdb.Error:
            return ","  # The reading will say what is wrong, and where.


def _records(
    path: Path, lines: Iterable[str], delimiter: str, quotes: bool | None
) -> Iterator[Record]:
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
            if last > line and delimiter == "\t" and quotes is None and _holds_a_line(fields):
                raise InputError(
                    f"{path}, line {line}: a quote takes in the next line, which could be a "
                    "record. Give `quotes=True` if it is not, or `quotes=False` if quotes are just text."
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


def _holds_a_line(fields: list[str]) -> bool:
    """Many programs write TSV with no quoting, so a text that starts with a quote can run on."""
    lines, tabs = [*filter(str.strip, "\t".join(fields).split("\n"))], len(fields) - 1
    # A record's text may hold further tabs, but tabs that lead a line only indent it.
    records = [line.count("\t") == tabs or line.lstrip("\t").count("\t") >= tabs for line in lines]
    return sum(records) > max(1, len(lines) / 2)


def _extent(fields: list[str]) -> int:
    return next(n for n in range(len(fields), 0, -1) if fields[n - 1].strip())


def _header_place(path: Path, top: list[Record], known: str) -> int:
    """The first line that has the `known` name or, failing that, is as wide as most."""
    extents = [_extent(fields) for _, fields in top]
    full = next(i for i, extent in enumerate(extents) if extent >= median_high(extents))
    for i, (_, fields) in enumerate(top[: full + 1]):
        if any(same_name(field, known) for field in fields):
            return i
    if full and extents[full - 1] > 1 and any(map(is_number, top[full][1][1:])):
        return full - 1  # That is no title, but a header that is too short.
    return full


def open_delimited(path: Path, options: ReadOptions, known: str) -> Table:
    """`known` is a name that the header may have."""
    lines = chain.from_iterable(some for _, some in line_batches(path, options.encoding))
    first = [*islice(lines, TOP)]
    if declared := first and _DECLARED.fullmatch(first[0]):
        first[0] = ""
    skipped = max(0, (options.header_line or 0) - 1)
    stated = options.delimiter or (declared[1] if declared else None)
    if first[skipped:] and same_name(first[skipped], known):  # One column shows no delimiter.
        stated = stated or ("," if ending(path) == ".csv" else "\t")
    delimiter = stated or _detect_delimiter(first[skipped:])
    everything = chain(first, lines)
    if skipped:
        everything = chain([""] * skipped, islice(everything, skipped, None))
    records = _records(path, everything, delimiter, options.quotes)
    top, notes = [*islice(records, TOP)], []
    if not top:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    if options.header_line == 0:
        header = [str(j + 1) for j in range(max(_extent(fields) for _, fields in top))]
    else:
        at = 0 if options.header_line else _header_place(path, top, known)
        line, fields = top[at]
        titles = top[:at]
        top = top[at + 1 :]
        header = [composed(name.strip()) for name in fields[: _extent(fields)]]
        if titles:
            shown = delimiter.join(titles[0][1]).strip(delimiter)[:50]
            notes.append(f"Took line {line} of {path.name} as the header, below {shown!r}.")
        if _lacks_a_corner(header, top):
            header.insert(0, "")
            notes.append(
                f"The header of {path.name} is one short, as R writes it: lines start with ids."
            )
    numbers = Numbers(options.decimal, presume_point=delimiter != ";")
    return Table(path, header, _batches(path, chain(top, records), header, notes), numbers, notes)


def _lacks_a_corner(header: list[str], below: list[Record]) -> bool:
    if not below or not header[0] or same_name(header[0], "id") or len(header) < 2:
        return False
    return all(
        _extent(f) == len(header) + 1 and is_number(f[len(header)]) and is_number(f[1])
        for _, f in below
    )


def _batches(
    path: Path, records: Iterator[Record], header: list[str], notes: list[str]
) -> Iterator[Batch]:
    width = len(header)
    most = batch_lines(len(header))
    repeats = 0
    lines: list[int] = []
    cells: list[str] = []  # flat, since a list for each line would keep the collector busy

    def batch() -> Batch:
        return Batch(path, lines, np.fromiter(cells, object, len(cells)).reshape(-1, width))

    for line, fields in records:
        if len(fields) != width:
            if len(fields) < width or _extent(fields) > width:
                raise InputError(
                    f"{path}, line {line} has {counted(len(fields), 'field')}, "
                    f"and the header {width:,}. "
                    "Quote any field that holds the delimiter, or check `delimiter` and "
                    "`header_line`."
                )
            del fields[width:]
        if fields == header and width > 1:
            repeats += 1
            continue
        lines.append(line)
        cells += fields
        if len(lines) == most:
            yield batch()
            lines, cells = [], []
    if lines:
        yield batch()
    if repeats:
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header in {path.name}.")

"""The reader of bibliographic exports with a tag on each line: RIS, MEDLINE and the like.

Each record is a row of a table of texts, and its text is its title and its abstract.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import numbered_lines
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser
from narrows.io.tables.table import Batch, Table, batch_lines

ENDINGS = ".ris", ".nbib", ".ciw", ".enw"
HEADER = "text", "title", "authors", "source", "year", "keywords", "doi", "accession"
HEAD_LINES = 20  # The first record must start among these.
_LISTS = "authors", "keywords"  # the columns in which a record may have several values


class Dialect(NamedTuple):
    """One tagged format."""

    name: str
    line: re.Pattern[str]  # It gives a line's tag and value. Any other line continues a value.
    first_line: re.Pattern[str]  # of a record
    tags: dict[str, str]  # for each field, the tags that may hold it, best first
    lists_by_line: bool = False  # whether each line of the authors is another author


DIALECTS = (
    Dialect(
        "RIS",
        re.compile(r"([A-Z][A-Z0-9]) {1,2}-(?: (.*))?"),
        first_line=re.compile(r"TY {1,2}- +\w+"),
        tags={
            "title": "TI T1",
            "abstract": "AB N2",
            "authors": "AU A1",
            "source": "T2 JF JO JA",
            "year": "PY Y1 DA",
            "keywords": "KW",
            "doi": "DO",
            "accession": "AN ID",
        },
    ),
    Dialect(
        "MEDLINE",
        re.compile(r"(?=.{4}-)([A-Z]{2,4}) *-(?: (.*))?"),
        first_line=re.compile(r"PMID- *\d+"),
        tags={
            "title": "TI BTI",
            "abstract": "AB OAB",
            "authors": "FAU AU",
            "source": "JT TA",
            "year": "DP",
            "keywords": "OT MH",
            "doi": "AID LID",
            "accession": "PMID",
        },
    ),
    Dialect(
        "Web of Science",
        re.compile(r"([A-Z][A-Z0-9])(?: (.*))?"),
        first_line=re.compile(r"PT [A-Z]"),
        tags={
            "title": "TI",
            "abstract": "AB",
            "authors": "AF AU",
            "source": "SO",
            "year": "PY EA",
            "keywords": "DE ID",
            "doi": "DI",
            "accession": "UT",
        },
        lists_by_line=True,
    ),
    Dialect(
        "EndNote",
        re.compile(r"%(\S)(?: (.*))?"),
        first_line=re.compile(r"%0 [A-Z].*"),
        tags={
            "title": "T",
            "abstract": "X",
            "authors": "A",
            "source": "J B",
            "year": "D",
            "keywords": "K",
            "doi": "R",
            "accession": "M",
        },
    ),
)

Tagged = dict[str, list[list[str]]]  # for each tag of a record, the lines of each of its values


def dialect_of(path: Path, encoding: str) -> Dialect | None:
    """Return the dialect in which a file's first lines start a record and go on with a tag."""
    filled = (line.rstrip() for _, line in numbered_lines(path, encoding) if line.strip())
    lines = [*islice(filled, HEAD_LINES)]
    for dialect in DIALECTS:
        for line, following in pairwise(lines):
            if dialect.first_line.fullmatch(line) and dialect.line.fullmatch(following):
                return dialect
    return None


def _records(path: Path, encoding: str, dialect: Dialect) -> Iterator[tuple[int, Tagged]]:
    """Yield each record, after the number of its first line."""
    start = 0
    record: Tagged = defaultdict(list)
    value: list[str] = []
    for number, line in numbered_lines(path, encoding):
        match = dialect.line.fullmatch(line.rstrip())
        if not match:
            value.append(line.strip())
            continue
        if dialect.first_line.fullmatch(match[0]):
            if start:
                yield start, record
            start = number
            record = defaultdict(list)
        value = [(match[2] or "").strip()]
        record[match[1]].append(value)
    if start:
        yield start, record


def _field(record: Tagged, name: str, dialect: Dialect) -> str:
    values = next((record[tag] for tag in dialect.tags[name].split() if tag in record), [])
    between_lines = "; " if name == "authors" and dialect.lists_by_line else " "
    between_values = "; " if name in _LISTS else " "
    return between_values.join(between_lines.join(filter(None, lines)) for lines in values)


def _row(record: Tagged, dialect: Dialect) -> list[str]:
    fields = {name: _field(record, name, dialect) for name in dialect.tags}
    fields["text"] = "\n".join(filter(None, [fields["title"], fields["abstract"]]))
    year = re.search(r"\d{4}", fields["year"])
    fields["year"] = year[0] if year else ""
    doi = re.search(r"10\.\d+/\S+", fields["doi"])
    fields["doi"] = doi[0] if doi else ""
    return [fields[name] for name in HEADER]


def _batches(path: Path, encoding: str, dialect: Dialect) -> Iterator[Batch]:
    records = _records(path, encoding, dialect)
    while True:
        some = [*islice(records, batch_lines(len(HEADER)))]
        if not some:
            return
        cells = np.array([_row(record, dialect) for _, record in some], object)
        yield Batch(path, [line for line, _ in some], cells)


def open_references(path: Path, options: ReadOptions, expected_name: str) -> Table:
    """Open a tagged export as a table with the columns `HEADER`."""
    dialect = dialect_of(path, options.encoding)
    if dialect is None:
        names = ", ".join(known.name for known in DIALECTS)
        raise InputError(
            f"{path} starts with no record in the tags of any of: {names}. Export the references "
            "as RIS or CSV, or name another `format`."
        )
    notes = [f"Read each {dialect.name} record as a row, whose text is its title and abstract."]
    batches = _batches(path, options.encoding, dialect)
    return Table(path, [*HEADER], batches, NumberParser("point", presume_point=True), notes)

"""Finding the header among the records of a CSV file or a sheet, and batching those below it."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import median_high

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser, is_number
from narrows.io.tables.table import Batch, Table, batch_lines, same_name
from narrows.wording import counted

HEAD_LINES = 60  # The header must be among this many lines at the start of the file.

Record = tuple[int, list[str]]  # the number of a record's first line, and its fields


def filled_width(fields: list[str]) -> int:
    """Return the number of fields, not counting blank ones at the end."""
    return next((n for n in range(len(fields), 0, -1) if fields[n - 1].strip()), 0)


def has_name(fields: list[str], name: str) -> bool:
    return any(same_name(field, name) for field in fields)


def header_index(head: list[Record], expected_name: str) -> int:
    """Return the index of the header among the first records of a file, none of them blank.

    It is the first record that contains `expected_name` or has at least the median width. A title
    can be that wide too, so a later record with the name and no number is preferred if a blank line
    sets it off or it also names the ids.
    """
    widths = [filled_width(fields) for _, fields in head]
    full = next(i for i, width in enumerate(widths) if width >= median_high(widths))
    for i, (line, fields) in enumerate(head[: full + 4]):
        is_set_off = line > head[i - 1][0] + 1 or has_name(fields, "id")
        is_header = i <= full or (is_set_off and not any(map(is_number, fields)))
        if is_header and has_name(fields, expected_name):
            return i
    if full and widths[full - 1] > 1 and any(map(is_number, head[full][1][1:])):
        return full - 1  # The wide record holds data, so the one above is a short header.
    return full


def lacks_id_name(header: list[str], below: list[Record]) -> bool:
    """Return whether each record starts with an id that the header does not name, as in R.

    Such records hold numbers after the id, or else their ids are R's row numbers.
    """
    width = len(header)
    if not below or not header[0] or any(len(fields) <= width for _, fields in below):
        return False
    if all(fields[0] == str(row) for row, (_, fields) in enumerate(below, 1)):
        is_last_filled = any(fields[width].strip() for _, fields in below)
        if is_last_filled and len({len(fields) for _, fields in below}) == 1:
            return not same_name(header[0], "id") or all(is_number(f[1]) for _, f in below)
    if same_name(header[0], "id") or width < 2:
        return False
    return all(
        filled_width(f) == width + 1 and is_number(f[width]) and is_number(f[1]) for _, f in below
    )


def table_of(
    path: Path,
    records: Iterator[Record],
    options: ReadOptions,
    expected_name: str,
    numbers: NumberParser,
    notes: list[str],
) -> Table:
    """Return the table that some records make. Those above `options.header_line` are left out.

    `expected_name` is a column name that helps to tell the header from any titles above it.
    """
    start: list[Record] = []
    head: list[Record] = []
    for record in records:
        if record[0] >= (options.header_line or 0) and (head or filled_width(record[1])):
            start.append(record)
            if filled_width(record[1]):
                head.append(record)
            if len(head) == HEAD_LINES:
                break
    if not head:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    line = 0
    if options.header_line == 0:
        header = [str(j + 1) for j in range(max(filled_width(fields) for _, fields in head))]
    else:
        at = 0 if options.header_line else header_index(head, expected_name)
        line, fields = head[at]
        header = [to_nfc(name.strip()) for name in fields[: filled_width(fields)]]
        if at:
            shown = ", ".join(filter(str.strip, head[0][1]))[:50]
            notes.append(f"Took line {line} of {path.name} as the header, below {shown!r}.")
        if lacks_id_name(header, head[at + 1 :]):
            header.insert(0, "")
            notes.append(
                f"The header of {path.name} is one short, as R writes it: lines start with ids."
            )
    below = chain((record for record in start if record[0] > line), records)
    return Table(path, header, _batches(path, below, header, notes), numbers, notes)


def _batches(
    path: Path, records: Iterator[Record], header: list[str], notes: list[str]
) -> Iterator[Batch]:
    """Yield the records in batches, checking their width and skipping blanks and repeated headers.

    In a table of one column, "" is a row whose cell is empty. Programs write it for that reason.
    """
    width = len(header)
    repeats = blanks = skipped = 0

    def rows() -> Iterator[Record]:
        nonlocal repeats, blanks, skipped
        for line, fields in records:
            is_filled = fields and (fields[0].strip() or any(map(str.strip, fields)))
            if not is_filled and (width > 1 or fields != [""]):
                blanks += 1
                continue
            if len(fields) != width:
                if len(fields) < width or filled_width(fields) > width:
                    raise InputError(
                        f"{path}, line {line} has {counted(len(fields), 'field')}, and the header "
                        f"{width:,}. Quote any field that holds the delimiter, or check "
                        "`delimiter`, `quote_char` and `header_line`."
                    )
                del fields[width:]
            if fields == header and width > 1:
                repeats += 1
                continue
            skipped = blanks  # Blank lines at the end are not worth a note.
            yield line, fields

    remaining = rows()
    while True:
        lines: list[int] = []
        cells: list[str] = []  # It is flat, since a list per line would slow the garbage collector.
        for line, fields in islice(remaining, batch_lines(width)):
            lines.append(line)
            cells += fields
        if not lines:
            break
        yield Batch(path, lines, np.fromiter(cells, object, len(cells)).reshape(-1, width))
    if skipped:
        notes.append(f"Skipped {counted(skipped, 'blank line')} in {path.name}.")
    if repeats:
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header in {path.name}.")

"""Further header lines, such as the questions that survey programs write below the names."""

import re
from itertools import chain

from narrows.errors import InputError
from narrows.io.options import ReadOptions
from narrows.io.tables.table import Batch, Table
from narrows.io.usual_columns import is_id_name
from narrows.wording import counted

_QUALTRICS = '{"ImportId"'  # Each cell of its last header line starts like this.
_SURVEY_MONKEY = "Open-Ended Response"
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,:/ TZeE+]*(?:[AP]M)?")
_WORD = re.compile(r"[^\W\d]{3}")
_PLACEHOLDER = re.compile(
    r"(?i)unknown|missing|pending|undated|undefined|unspecified|(?:not?|invalid) .{1,15}|[#(<].*"
)
SAMPLE = 200  # lines and columns


def _heading_below_header(batch: Batch, header: list[str]) -> str | None:
    """Return a heading in the first line, if most columns of numbers or dates start with words."""
    headings = []
    numbers = 0
    for name, column in zip(header, batch.cells[:SAMPLE, :SAMPLE].T.tolist(), strict=False):
        first, *others = (cell.strip() if isinstance(cell, str) else "" for cell in column)
        filled = [*filter(None, others)]
        if len(filled) < 2 or not all(map(_NUMBER_OR_DATE.fullmatch, filled)):
            continue
        if is_id_name(name) and first.isalnum() and not (first.isdecimal() or is_id_name(first)):
            continue  # Any word may be an id.
        if _NUMBER_OR_DATE.fullmatch(first):
            numbers += 1
        elif len(first) > 4 and _WORD.search(first) and not _PLACEHOLDER.fullmatch(first):
            headings.append(first)
    return headings[0] if len(headings) > numbers else None


def _further_header_lines(batch: Batch, header: list[str]) -> int:
    """Count the header lines of Qualtrics or SurveyMonkey, and refuse a line that may be one."""
    for line, cells in enumerate(batch.cells[:3], 1):
        if str(cells[0]).startswith(_QUALTRICS):
            return line
    if any(isinstance(cell, str) and cell.strip() == _SURVEY_MONKEY for cell in batch.cells[0]):
        return 1
    heading = _heading_below_header(batch, header)
    if heading:
        raise InputError(
            f"{batch.place(0)} may be a further header, since it has {heading[:40]!r} above "
            "numbers or dates. Give `skip_rows=1` if it is, or else `skip_rows=0`."
        )
    return 0


def _drop(table: Table, lines: int) -> None:
    while lines and (batch := next(table.batches, None)):
        if lines < len(batch.lines):
            rest = batch._replace(lines=batch.lines[lines:], cells=batch.cells[lines:])
            rest = rest._replace(keys=batch.keys and batch.keys[lines:])
            table.batches = chain([rest], table.batches)
            return
        lines -= len(batch.lines)


def skip_header_rows(table: Table, options: ReadOptions) -> None:
    """Leave out `skip_rows` lines, or by default the further header lines of a survey."""
    lines = options.skip_rows
    if lines is None:
        batch = table.first_batch()
        lines = _further_header_lines(batch, table.header) if batch else 0
    if lines:
        _drop(table, lines)
        table.notes.append(
            f"Skipped {counted(lines, 'line')} below the header of {table.path.name}."
        )

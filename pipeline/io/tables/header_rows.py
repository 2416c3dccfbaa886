"""Further header lines, such as the questions that survey programs write below the names."""

import re
from itertools import chain

from narrows.io.options import ReadOptions
from narrows.io.tables.table import Batch, Table
from narrows.wording import counted

_QUALTRICS = '{"ImportId"'  # Each cell of its last header line starts like this.
_SURVEY_MONKEY = "Open-Ended Response"
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,:/ TZeE+]*(?:[AP]M)?")
SAMPLE = 200  # lines and columns


def _looks_like_a_header(batch: Batch) -> bool:
    """Return whether the first line has words in a column of nothing else but numbers or dates."""
    for column in batch.cells[:SAMPLE, :SAMPLE].T.tolist():
        first, *others = (cell.strip() if isinstance(cell, str) else "" for cell in column)
        filled = [*filter(None, others)]
        is_label = len(first) > 4 and not _NUMBER_OR_DATE.fullmatch(first)
        heads_numbers = len(filled) > 1 and all(map(_NUMBER_OR_DATE.fullmatch, filled))
        if first == _SURVEY_MONKEY or (is_label and heads_numbers):
            return True
    return False


def _drop(table: Table, lines: int) -> None:
    while lines and (batch := next(table.batches, None)):
        if lines < len(batch.lines):
            rest = batch._replace(lines=batch.lines[lines:], cells=batch.cells[lines:])
            rest = rest._replace(keys=batch.keys and batch.keys[lines:])
            table.batches = chain([rest], table.batches)
            return
        lines -= len(batch.lines)


def skip_header_rows(table: Table, options: ReadOptions) -> None:
    """Leave out `skip_rows` lines or Qualtrics's header lines, and warn of others like them."""
    lines, name = options.skip_rows, table.path.name
    if lines is None and (batch := table.first_batch()):
        marked = [str(cells[0]).startswith(_QUALTRICS) for cells in batch.cells[:3]]
        if any(marked):
            lines = marked.index(True) + 1
        elif _looks_like_a_header(batch):
            table.notes.append(
                f"Warning: the line below the header of {name} may be a further header. Give "
                "`skip_rows=1` if it is, or else `skip_rows=0`."
            )
    if lines:
        _drop(table, lines)
        table.notes.append(f"Skipped {counted(lines, 'line')} below the header of {name}.")

"""Lists of the names of a matrix's rows or columns, as R and pandas write them."""

import re
from collections.abc import Sequence

_QUOTED_FIELDS = re.compile(r'"[^"]*"(?: "[^"]*")+|"[^"]*"(?:,"[^"]*")+')
_FEATURE_TYPE = re.compile(r"(?i)gene\s+expression|.* capture|peaks|custom")


def _fields(line: str) -> list[str]:
    if _QUOTED_FIELDS.fullmatch(line):  # R puts a space or a comma between quoted fields.
        return re.findall(r'"([^"]*)"', line)
    return [field.strip().strip('"') for field in line.split("\t")]


def _are_numbered(rows: Sequence[list[str]]) -> bool:
    """Say whether each row has its number before its name.

    A number may also be a gene's id, before its name and its type, or a cell's before its sample.
    """
    if not rows or not all(len(row) > 1 and row[0].isdecimal() for row in rows):
        return False
    if any(len(row) > 2 and _FEATURE_TYPE.fullmatch(row[2]) for row in rows):
        return False
    return 2 * len({row[1] for row in rows}) > len(rows)


def _unnumbered(rows: list[list[str]]) -> list[list[str]] | None:
    """Return the rows without their numbers and any header, or None if they have no numbers."""
    if _are_numbered(rows):
        return [row[1:] for row in rows]
    if _are_numbered(rows[1:]):
        header = [name for name in rows[0] if name]
        if len(header) == len(rows[1]) - 1:  # The row numbers have no heading.
            return [row[1:] for row in rows[1:]]
    return None


def listed_fields(lines: Sequence[str]) -> list[list[str]]:
    """Return the fields of each line, without quotes, row numbers and a header above those."""
    rows = [*map(_fields, lines)]
    unquoted = [re.split("[ ,]", line) for line in lines if "\t" not in line]
    return _unnumbered(rows) or _unnumbered(unquoted) or rows


def without_row_numbers(lines: list[str]) -> list[str]:
    """Return the name in each line of a list. That is all the line, unless it has a number."""
    if not _are_numbered([*map(_fields, lines[-1:])]):  # This spares a long plain list.
        return lines
    rows = [*map(_fields, lines)]
    unnumbered = _unnumbered(rows)
    if not unnumbered:
        return lines
    numbers = [int(row[0]) for row in rows[-len(unnumbered) :]]
    if numbers != sorted(numbers):  # Such numbers would not agree with the lines' positions.
        return lines
    return ["\t".join(row) for row in unnumbered]

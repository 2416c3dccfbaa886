"""Formatting of counts, sizes, durations and tables for messages."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import SupportsInt

SEPARATOR = ", "  # between the terms of a list, and the parts of a name
TERMS = 30  # the most in a theme's table of terms
LISTED_TERMS = 10  # the most terms in such a list
MAX_NAME = 200
NAME_RULE = f"A name has 1 to {MAX_NAME} printable characters, and is not just a number."
TITLED_NAME = r"(?:[^()]|\([^()]*\))*"
TITLE = re.compile(rf"(?<=\d \(){TITLED_NAME}(?=\))")  # the name in "4 (lost card)", in the log
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def counted(number: SupportsInt, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 row" or "2,500 rows"."""
    number = int(number)
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def as_name(text: str) -> str:
    return " ".join(text.split())


def is_name(name: str) -> bool:
    """Say whether a theme may have a name, be it from a person or from a language model."""
    return 0 < len(name) <= MAX_NAME and name.isprintable() and not re.fullmatch(r"#?\d+", name)


def first_terms(terms: str, most: int) -> str:
    """Shorten a joined list of terms to its first `most`."""
    return SEPARATOR.join(terms.split(SEPARATOR)[:most]) or "(no terms)"


def matrix_size(rows: int, columns: int, nonzeros: int) -> str:
    """Describe the size of a matrix, such as "3 rows, 4 columns, 7 nonzeros"."""
    return f"{counted(rows, 'row')}, {counted(columns, 'column')}, {counted(nonzeros, 'nonzero')}"


def k_ranges(ks: Iterable[int]) -> str:
    """Format ascending numbers in the syntax of the setting `k`, such as "2..5,10"."""
    spans: list[list[int]] = []
    for k in ks:
        if spans and spans[-1][1] == k - 1:
            spans[-1][1] = k
        else:
            spans.append([k, k])
    return ",".join(str(low) if low == high else f"{low}..{high}" for low, high in spans)


def size(count: float) -> str:
    """Format a number of bytes in decimal units, such as "1.5 GB" or "20 MB"."""
    units = ("GB", 1e9), ("MB", 1e6)
    unit, length = next((pair for pair in units if count >= pair[1]), ("kB", 1e3))
    decimals = 1 if count < 10 * length else 0
    return f"{count / length:.{decimals}f} {unit}"


def duration(seconds: float) -> str:
    """Format a duration in the largest unit of which it has at least two, such as "90 min"."""
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s" if 0 < seconds < 2 else f"{seconds:.0f} s"


def parameter(method: str, name: str, value: object) -> str:
    """Spell a method's parameter for a message, as a Python caller would set it."""
    return f"`params={ {method: {name: value}} }`"


def text_table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield the lines of a table whose columns are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def escape_controls(line: str) -> str:
    """Escape control and bidirectional characters, so that a terminal does not obey them."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), line)


def log_notes(log: logging.Logger, notes: Iterable[str]) -> None:
    """Log a reader's notes. One that starts with "Warning: " is about a doubtful reading."""
    for note in notes:
        log.log(logging.WARNING if note.startswith("Warning: ") else logging.INFO, "%s", note)

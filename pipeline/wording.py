"""Numbers of things, in messages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import SupportsInt

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def counted(number: SupportsInt, noun: str, plural: str = "") -> str:
    """1 row, or 2,500 rows."""
    number = int(number)
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def extent(rows: int, columns: int, nonzeros: int) -> str:
    return f"{counted(rows, 'row')}, {counted(columns, 'column')}, {counted(nonzeros, 'nonzero')}"


def k_ranges(ks: Iterable[int]) -> str:
    """Sorted numbers as `k` takes them: 2..5,10."""
    spans: list[list[int]] = []
    for k in ks:
        if spans and spans[-1][1] == k - 1:
            spans[-1][1] = k
        else:
            spans.append([k, k])
    return ",".join(str(low) if low == high else f"{low}..{high}" for low, high in spans)


def size(count: float) -> str:
    """Of bytes."""
    unit, length = next(((u, n) for u, n in (("GB", 1e9), ("MB", 1e6)) if count >= n), ("kB", 1e3))
    return f"{count / length:.{int(count < 10 * length)}f} {unit}"


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.{int(0 < seconds < 2)}f} s"


def parameter(method: str, name: str, value: object) -> str:
    """Spell a method's parameter for a message, as a Python caller would set it."""
    return f"`params={ {method: {name: value}} }`"


def text_table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def harmless(line: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), line)

"""Numbers of things, in messages."""

from typing import SupportsInt


def counted(number: SupportsInt, noun: str, plural: str = "") -> str:
    """1 row, or 2,500 rows."""
    number = int(number)
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def extent(rows: int, columns: int, nonzeros: int) -> str:
    return f"{counted(rows, 'row')}, {counted(columns, 'column')}, {counted(nonzeros, 'nonzero')}"

"""Dates such as 03/04/25, whose order of day, month and year only their column can settle."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import NamedTuple

from narrows.errors import InputError
from narrows.taxonomy.periods.spans import full_year

ORDERS = "dmy", "mdy", "ymd"


class Triple(NamedTuple):
    """The three numbers of a date, as they are written."""

    first: str
    second: str
    third: str
    separator: str

    def parts(self, order: str) -> dict[str, str]:
        """Return the numbers under the keys d, m and y."""
        return dict(zip(order, (self.first, self.second, self.third), strict=True))

    def allows(self, order: str) -> bool:
        parts = self.parts(order)
        has_year = len(parts["y"]) in (2, 4)
        return has_year and 1 <= int(parts["d"]) <= 31 and 1 <= int(parts["m"]) <= 12

    def day(self, order: str) -> date | None:
        parts = self.parts(order)
        try:
            return date(full_year(parts["y"]), int(parts["m"]), int(parts["d"]))
        except ValueError:
            return None


def fills_a_month(numbers: Collection[int]) -> bool:
    """Say whether some distinct numbers reach from the first days of a month to its last."""
    return len(numbers) > 4 and min(numbers) <= 8 and 28 <= max(numbers) <= 31


def _is_year_first(triples: Collection[Triple]) -> bool | None:
    """Tell 24-01-15 from 15-01-24, since days vary more than years. None means that it is open."""
    firsts = {int(triple.first) for triple in triples}
    thirds = {int(triple.third) for triple in triples}
    if fills_a_month(thirds) and len(thirds) > 2 * len(firsts):
        return True
    if fills_a_month(firsts) and len(firsts) > len(thirds):
        return False
    # Few people put a short year first unless they write dashes.
    has_dashes = any(triple.separator in ("-", "") for triple in triples)
    if not has_dashes and len(firsts) >= 2 * len(thirds):
        return False
    return None


def _possible_orders(triples: Mapping[str, Triple], column: str) -> list[str]:
    """Return the orders that every date allows. Refuse a column that leaves none."""
    possible = list(ORDERS)
    deciding = ""  # the last date that ruled out an order
    for written, triple in triples.items():
        remaining = [order for order in possible if triple.allows(order)]
        if not remaining:
            raise InputError(
                f"The column {column!r} has both {deciding!r} and {written!r}, so it mixes "
                "two orders of day and month. Write the dates as 2025-03-31."
            )
        if remaining != possible:
            deciding = written
        possible = remaining
    return possible


def settle_order(triples: Mapping[str, Triple], column: str, given: str | None) -> str:
    """Return the order of a column's dates, which are the keys, or refuse if it is in doubt."""
    # A value that is no date in any order says nothing about the others.
    triples = {
        written: triple for written, triple in triples.items() if any(map(triple.allows, ORDERS))
    }
    possible = _possible_orders(triples, column)
    if given:
        for written, triple in triples.items():
            if not triple.allows(given):
                raise InputError(
                    f"The column {column!r} has {written!r}, which is not in the order {given}."
                )
        return given
    if triples and "ymd" in possible and len(possible) > 1:
        is_year_first = _is_year_first(triples.values())
        if is_year_first:
            return "ymd"
        if is_year_first is not None:
            possible.remove("ymd")
    for written, triple in triples.items():
        if len({triple.day(order) for order in possible}) > 1:
            other = "year" if "ymd" in possible else "month"
            settings = " or ".join(f"`date_order={order!r}`" for order in possible)
            raise InputError(
                f"In the column {column!r}, {written!r} could have the day or the {other} first. "
                f"Give {settings}."
            )
    return possible[0]

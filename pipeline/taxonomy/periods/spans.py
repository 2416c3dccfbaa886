"""The days that a written date covers, and the period that they fall in."""

from calendar import monthrange
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

# Each names the period of a day. The names sort in the order of time.
PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year:04}-{day.month:02}",
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year:04}",
    "decade": lambda day: f"{day.year // 10:03}0s",
}
YEARS = range(1000, 2200)  # Databases write the years 1 and 9999 for "never".
YEARS_AHEAD = 10  # how far into the future a year of two digits can reach
_THURSDAY = 4


class Span(NamedTuple):
    """The first and the last day that a date can mean, such as 1 and 31 March for 2025-03."""

    first: date
    last: date
    is_week: bool = False

    def period(self, every: str) -> str | None:
        """Return the period that holds the span, or None if it reaches into several.

        A week belongs to the month of its Thursday, as ISO 8601 gives it that day's year.
        """
        name = PERIODS[every]
        if self.is_week and every != "day":
            year, week, _ = self.first.isocalendar()
            return name(date.fromisocalendar(year, week, _THURSDAY))
        period = name(self.first)
        return period if period == name(self.last) else None


def full_year(digits: str) -> int:
    """Return the year that two or four digits mean. Raise ValueError if they are none."""
    year = int(digits)
    if len(digits) == 2:
        latest = date.today().year + YEARS_AHEAD
        return latest - (latest - year) % 100
    if year not in YEARS:
        raise ValueError(f"{digits} is not a year")
    return year


def one_day(day: date) -> Span:
    return Span(day, day)


def months(year: int, first: int, last: int) -> Span:
    _, length = monthrange(year, last)
    return Span(date(year, first, 1), date(year, last, length))


def iso_week(year: int, week: int) -> Span:
    monday = date.fromisocalendar(year, week, 1)
    sunday = date.fromisocalendar(year, week, 7)
    return Span(monday, sunday, is_week=True)

"""Dates that are written with separators or words, such as 2025-03-31, 2025Q1 or 31 March 2025.

A time of day and its zone are ignored, so a date stays in its own zone. Unlike a general parser,
this never guesses an order and never fills in a part that is not written.
"""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from narrows.taxonomy.periods.month_names import plain_words
from narrows.taxonomy.periods.orders import Triple
from narrows.taxonomy.periods.spans import Span, full_year, iso_week, months, one_day

_TIME = re.compile(
    r"""
    (?: (?<!\d) \d\d? (?: [:h]\d\d (?::\d\d)? (?:[.,:]\d+)? (?:\s*[ap]\.?m\b)? | \s*[ap]\.?m\b )
      | (?<=\d) T \d+ (?:[:.]\d+)* )
    (?: \s* (?:GMT|UTC)? [+-]\d\d? (?::?\d\d)? (?![\d/.-]) )?
    | \(.*\)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DOTTED_TIME = re.compile(r"(?<=[\d,])\s+(?:[^\W\d]+\.?\s+)?\d\d?\.\d\d(?:\.\d+)*(?!\d)")
_ISO_DAY = re.compile(r"(\d{4})[-:](\d\d)[-:](\d\d)(?!\d)")
_COMPACT_DAY = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[T _-]|$)")
_YEAR_FIRST_DAY = re.compile(r"\D*(\d{4}) ?[-/. _年년] ?(\d\d?) ?[-/. _月월] ?(\d\d?)(?!\d)")
_TRIPLE = re.compile(r"\D*(\d\d?) ?([-/. ]) ?(\d\d?) ?\2 ?(\d{4}|\d\d?)(?!\d)")
_MONTHS = (
    re.compile(r"(?P<year>\d{4})(?:[-/ _M年년] ?|\. ?(?=\d\d))(?P<number>\d\d?)[.月월]?", re.I),
    re.compile(r"(?P<number>\d\d?)[-/. ] ?(?P<year>\d{4})"),
)
_QUARTERS = (
    re.compile(r"(?P<year>\d{4}|\d\d)[-/ ]*Q(?P<number>[1-4])", re.I),
    re.compile(r"Q(?P<number>[1-4])[-/ ']*(?P<year>\d{4}|\d\d)", re.I),
    re.compile(r"(?P<number>[1-4])Q[-/ ']*(?P<year>\d{4}|\d\d)", re.I),
)
_WEEKS = (
    re.compile(r"(?P<year>\d{4})[-/ ]*(?:[CK]?W|week) ?(?P<number>\d\d?)", re.I),
    re.compile(r"(?:[CK]?W|week) ?(?P<number>\d\d?)[-/ ,]+(?P<year>\d{4})", re.I),
)
_WEEK_DAY = re.compile(r"(\d{4})-?W(\d\d)-?([1-7])")
_MONTH_AND_TWO_DIGITS = re.compile(r"[^\W\d]+\.? ?[-/'\u2019](\d\d)")


class ShortMonth(NamedTuple):
    """A date such as Jan-24, whose number is a year or a day. Only its column can tell which."""

    month: int
    digits: str


def _year_first_day(match: re.Match[str]) -> Span:
    year, month, day = match.groups()
    return one_day(date(full_year(year), int(month), int(day)))


def _year_and_number(patterns: tuple[re.Pattern[str], ...], text: str) -> tuple[int, int] | None:
    for pattern in patterns:
        match = pattern.fullmatch(text)
        if match:
            return full_year(match["year"]), int(match["number"])
    return None


def _named_period(text: str) -> Span | None:
    """Read a month in digits, a quarter or a week."""
    month = _year_and_number(_MONTHS, text)
    if month:
        year, number = month
        return months(year, number, number)
    quarter = _year_and_number(_QUARTERS, text)
    if quarter:
        year, number = quarter
        return months(year, 3 * number - 2, 3 * number)
    week = _year_and_number(_WEEKS, text)
    if week:
        return iso_week(*week)
    week_day = _WEEK_DAY.fullmatch(text)
    if week_day:
        return one_day(date.fromisocalendar(*map(int, week_day.groups())))
    return None


def _with_month_name(
    text: str, month_numbers: Mapping[str, int], order: str | None
) -> Span | ShortMonth | None:
    """Read a date that names its month. Other words, such as the day of the week, are ignored."""
    named = [month_numbers[word] for word in plain_words(text) if word in month_numbers]
    if not named:
        return None
    short = _MONTH_AND_TWO_DIGITS.fullmatch(text)
    if short:
        return ShortMonth(named[0], short[1])
    numbers = re.findall(r"\d+", _DOTTED_TIME.sub(" ", text))
    if len(numbers) == 1 and len(numbers[0]) == 4:  # Journals also have issues for Mar-Apr.
        return months(full_year(numbers[0]), min(named), max(named))
    if len(numbers) != 2:
        return None
    day, year = numbers
    if len(day) == 4 or (order == "ymd" and len(year) < 4):
        year, day = numbers
    # The last name is the month, since "mar" before it is a Tuesday in French or Spanish.
    return one_day(date(full_year(year), named[-1], int(day)))


def without_time(written: str) -> str:
    start = _ISO_DAY.match(written) or _COMPACT_DAY.match(written)
    return start[0] if start else _TIME.sub(" ", written)


def read_written(
    written: str, month_numbers: Mapping[str, int], order: str | None
) -> Span | Triple | ShortMonth | None:
    """Return the date in a value. This may raise ValueError if there is none."""
    start = _ISO_DAY.match(written) or _COMPACT_DAY.match(written)
    if start:
        return _year_first_day(start)
    text = _TIME.sub(" ", unicodedata.normalize("NFKC", written))
    text = " ".join(text.split())
    period = _named_period(text)
    if period:
        return period
    day = _YEAR_FIRST_DAY.match(text)
    if day:
        return _year_first_day(day)
    triple = _TRIPLE.match(text)
    if triple:
        return Triple(triple[1], triple[3], triple[4], separator=triple[2])
    return _with_month_name(text, month_numbers, order)

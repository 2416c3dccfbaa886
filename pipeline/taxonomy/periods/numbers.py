"""Dates that are one number: a year, a spreadsheet's day, Unix time, or digits such as 202503."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

from narrows.taxonomy.periods.orders import Triple
from narrows.taxonomy.periods.spans import Span, full_year, months, one_day

# A spreadsheet's day and Unix time may have a fraction. pandas adds .0 to any column with blanks.
_NUMBER = re.compile(r"(\d{5}|\d{9,19})[.,]\d+|(\d+)(?:[.,]0)?", re.ASCII)
# A year and a month, which the day, hour, minute, second and millisecond may follow.
_YEAR_FIRST = re.compile(
    r"(?:1[6-9]|20)\d\d(?:0[1-9]|1[0-2])"
    r"(?:(?:0[1-9]|[12]\d|3[01])(?:(?:[01]\d|2[0-4])(?:[0-5]\d(?:[0-5]\d(?:\d{3})?)?)?)?)?"
)
SERIAL_ORIGIN = date(1899, 12, 30)  # the day 0 of spreadsheets
UNIX_ORIGIN = date(1970, 1, 1)
# These are 1970 to 2064. A smaller number may count the days from another origin, as R's do.
_SERIALS = range(25_569, 60_000)
_UNIX_SECONDS = range(10**8, 41 * 10**8)  # 1973 to 2099
_UNIX_UNITS = 1, 10**3, 10**6, 10**9  # in a second
_SECONDS_A_DAY = 86_400


def whole_digits(written: str) -> str | None:
    """Return the digits of a value that is one number, without any fraction."""
    match = _NUMBER.fullmatch(written)
    return (match[1] or match[2]) if match else None


def year_first_lengths(numbers: Iterable[str]) -> set[int]:
    """Return the lengths at which a column's numbers are a year, a month and so on.

    One alone cannot tell: 201103 is March 2011, and also 3 November 2020 and 20 November 2003.
    """
    fits_by_length = defaultdict(list)
    for digits in numbers:
        is_recent_unix_time = len(digits) == 10 and digits < "19"
        fits = bool(_YEAR_FIRST.fullmatch(digits)) and not is_recent_unix_time
        fits_by_length[len(digits)].append(fits)
    return {length for length, fits in fits_by_length.items() if sum(fits) >= 0.8 * len(fits)}


def read_number(digits: str, *, is_year_first: bool) -> Span | Triple | None:
    """Return the date that some digits stand for. This may raise ValueError if there is none."""
    if len(digits) == 4:
        return months(full_year(digits), 1, 12)
    if is_year_first:
        year = full_year(digits[:4])
        month = int(digits[4:6])
        if len(digits) == 6:
            return months(year, month, month)
        return one_day(date(year, month, int(digits[6:8])))
    if len(digits) in (6, 8):
        return Triple(digits[:2], digits[2:4], digits[4:], separator="")
    number = int(digits)
    if number in _SERIALS:
        return one_day(SERIAL_ORIGIN + timedelta(days=number))
    for unit in _UNIX_UNITS:
        seconds = number // unit
        if seconds in _UNIX_SECONDS:
            return one_day(UNIX_ORIGIN + timedelta(days=seconds // _SECONDS_A_DAY))
    return None

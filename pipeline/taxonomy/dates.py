"""Reading dates as people write them, and naming the periods that they fall in."""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from narrows.errors import InputError

PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year:04}-{day.month:02}",
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year:04}",
}
ORDERS = "dmy", "mdy"
_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?\d\d(?:\d\d)?(?![\d:])")
_EPOCH = re.compile(r"(\d{9,10})(?:\.\d+)?|(\d{10})\d{3}")  # Unix time, in seconds or milliseconds
# A part of a date that is not written comes from one of these, so it shows as a difference.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 12, 28)
_SERIAL, _FIRST_SERIAL_DAY = re.compile(r"\d{5}(\.\d*)?"), date(1899, 12, 30)  # of spreadsheets
_TIME_OF_DAY = re.compile(r"[T ]\d\d?:\d\d.*")
_USUAL_NAMES = "date", "datetime", "timestamp", "time", "created", "created_at", "published"


def date_column(columns: Iterable[str]) -> str | None:
    """Return the column that has a usual name for dates, if any has."""
    by_name = {column.strip().casefold().replace(" ", "_"): column for column in columns}
    return next((by_name[n] for n in (*_USUAL_NAMES, "month", "year") if n in by_name), None)


def _is_day_first(values: Iterable[str], column: str, order: str | None) -> bool:
    """Decide the order of dates such as 03/04/2025 from the others, or else refuse."""
    pairs = {m.string: (int(m[1]), int(m[3])) for m in map(_NUMERIC.search, values) if m}
    day_first = next((value for value, pair in pairs.items() if pair[0] > 12), None)
    month_first = next((value for value, pair in pairs.items() if pair[1] > 12), None)
    if day_first and month_first:
        raise InputError(
            f"The column {column!r} has both {day_first!r} and {month_first!r}, so it mixes "
            "two orders of day and month. Write the dates as 2025-03-31."
        )
    if wrong := {"dmy": month_first, "mdy": day_first}.get(order or ""):
        raise InputError(f"The column {column!r} has {wrong!r}, which is not in the order {order}.")
    doubtful = next((value for value, (a, b) in pairs.items() if a != b), None)
    if doubtful and not (order or day_first or month_first):
        raise InputError(
            f"In the column {column!r}, {doubtful!r} could have the day or the month first. Give "
            "`date_order='dmy'` or `date_order='mdy'`."
        )
    return order == "dmy" or bool(day_first)


def _period(value: str, every: str, is_day_first: bool) -> str | None:
    """Return a date's period in its own time zone, or None if it is none or says too little."""
    name = PERIODS[every]
    if epoch := _EPOCH.fullmatch(value):
        return name(datetime.fromtimestamp(int(epoch[1] or epoch[2]), UTC).date())
    if len(value) > 100 or (value.replace(".", "", 1).isdecimal() and len(value) not in (4, 8)):
        return None
    is_day_first &= bool(
        _NUMERIC.search(value)
    )  # Otherwise dateutil would read 2025-03-04 as April.
    try:
        with warnings.catch_warnings(action="ignore"):
            found = {
                name(parser.parse(value, default=d, dayfirst=is_day_first).date())
                for d in _DEFAULTS
            }
    except (ValueError, OverflowError):
        return None
    return found.pop() if len(found) == 1 else None


def periods_of(values: Iterable[str], column: str, every: str, order: str | None) -> dict[str, str]:
    """Return the period of each of some values. A blank one has the period ""."""
    if every not in PERIODS or order not in (*ORDERS, None):
        raise InputError(f"Give `every` one of {', '.join(PERIODS)}, and `date_order` dmy or mdy.")
    distinct = dict.fromkeys(values)
    is_day_first, periods = _is_day_first(distinct, column, order), {}
    for value in distinct:
        is_blank = value.strip() in ("", "NA", "NaT", "N/A", "NULL", "null")
        if (period := "" if is_blank else _period(value.strip(), every, is_day_first)) is None:
            raise InputError(
                f"The column {column!r} has {value[:60]!r}, which is no date with a year, or "
                f"does not say its {every}. Write it as 2025-03-31, or give a longer `every`."
            )
        periods[value] = period
    return periods


def day_key(written: str, swapped: bool = False) -> str:
    """Return a key that is the same for the usual ways to write one day, and never fails.

    03/04 is taken for a day in March. With `swapped`, day and month change places if they can.
    """
    return _day_key(_TIME_OF_DAY.sub("", written).strip(), swapped)


@lru_cache(maxsize=4096)
def _day_key(written: str, swapped: bool) -> str:
    day = None
    if _SERIAL.fullmatch(written):
        day = _FIRST_SERIAL_DAY + timedelta(int(float(written)))
    elif not written.isdecimal():
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            day = parser.parse(written, default=_DEFAULTS[0]).date()
    if day and swapped and day.day <= 12:
        day = day.replace(month=day.day, day=day.month)
    return str(day or written)

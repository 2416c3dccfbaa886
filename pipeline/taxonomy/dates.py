"""Finding a row's date, and a key for its day by which two exports of the row are matched."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from dateutil import parser

from narrows.taxonomy.periods.numbers import SERIAL_ORIGIN

_DEFAULT = datetime(2000, 1, 1)  # It gives any part of a date that is not written.
_SERIAL = re.compile(r"\d{5}(\.\d*)?")  # a spreadsheet's number for a day
_TIME_OF_DAY = re.compile(r"[T ]\d\d?:\d\d.*")
_USUAL_NAMES = "date", "datetime", "timestamp", "time", "created", "created_at", "published"


def date_column(columns: Iterable[str]) -> str | None:
    """Return the column that has a usual name for dates, if any has."""
    by_name = {column.strip().casefold().replace(" ", "_"): column for column in columns}
    return next((by_name[n] for n in (*_USUAL_NAMES, "month", "year") if n in by_name), None)


def day_key(written: str, swapped: bool = False) -> str:
    """Return a key that is the same for the usual ways to write one day, and never fails.

    03/04 is taken for a day in March. With `swapped`, day and month change places if they can.
    """
    return _day_key(_TIME_OF_DAY.sub("", written).strip(), swapped)


@lru_cache(maxsize=4096)
def _day_key(written: str, swapped: bool) -> str:
    day = None
    if _SERIAL.fullmatch(written):
        day = SERIAL_ORIGIN + timedelta(int(float(written)))
    elif not written.isdecimal():
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            day = parser.parse(written, default=_DEFAULT).date()
    if day and swapped and day.day <= 12:
        day = day.replace(month=day.day, day=day.month)
    return str(day or written)

"""Sorting a column of dates into periods. What one value leaves open, the others may settle."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from narrows.errors import InputError
from narrows.taxonomy.periods.month_names import month_numbers
from narrows.taxonomy.periods.numbers import read_number, whole_digits, year_first_lengths
from narrows.taxonomy.periods.orders import ORDERS, Triple, fills_a_month, settle_order
from narrows.taxonomy.periods.spans import PERIODS, Span, full_year, months, one_day
from narrows.taxonomy.periods.written import ShortMonth, read_written, without_time
from narrows.wording import counted

# More unreadable dates than this share are probably in a form that is not known here, and to leave
# them out would bias the trends. A word such as "unknown" is in no form, and does not count.
MOST_UNREADABLE = 0.05
LONGEST_DATE = 100  # characters
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"})


class Periods(NamedTuple):
    """The periods of a column."""

    of_value: dict[str, str]  # "" for a value that is blank or unreadable
    every: str
    unreadable: Counter[str]  # the number of rows with each such value

    def notes(self) -> list[str]:
        if not self.unreadable:
            return []
        examples = ", ".join(repr(value[:40]) for value, _ in self.unreadable.most_common(3))
        rows = counted(self.unreadable.total(), "row")
        return [f"Left out {rows} whose date gives no {self.every}, such as {examples}."]


def same_day_key(value: str) -> Hashable:
    """Return what the values share that differ only in their time of day."""
    digits = whole_digits(value)
    if digits is None or len(digits) <= len("20250331"):
        return digits or without_time(value)
    try:
        return read_number(digits, is_year_first=bool(year_first_lengths([digits]))) or value
    except (ValueError, OverflowError):
        return value


def _are_years(dates: Collection[ShortMonth]) -> bool:
    """Say whether the numbers of dates such as Jan-24 are years, since days would vary more."""
    numbers = {int(short.digits) for short in dates}
    month_count = len({short.month for short in dates})
    if not dates or fills_a_month(numbers):
        return False
    return len(numbers) <= month_count or month_count == 12


def _read_each(
    values: Collection[str], order: str | None, language: str | None
) -> dict[str, Span | Triple | ShortMonth]:
    """Read each value as far as it can be read alone, and leave out those that are no dates."""
    digits_of = {value: whole_digits(value) for value in values if len(value) <= LONGEST_DATE}
    lengths = year_first_lengths(filter(None, digits_of.values()))
    names = month_numbers(language)
    readings = {}
    for value, digits in digits_of.items():
        reading: Span | Triple | ShortMonth | None
        try:
            if digits:
                reading = read_number(digits, is_year_first=len(digits) in lengths)
            else:
                reading = read_written(value, names, order)
        except (ValueError, OverflowError):
            continue
        if reading:
            readings[value] = reading
    return readings


def _spans(
    values: Collection[str], column: str, order: str | None, language: str | None
) -> dict[str, Span]:
    """Return the days that each readable value covers."""
    readings = _read_each(values, order, language)
    spans = {value: span for value, span in readings.items() if isinstance(span, Span)}
    triples = {value: triple for value, triple in readings.items() if isinstance(triple, Triple)}
    example_of = {triple: value for value, triple in reversed(triples.items())}
    distinct = {example_of[triple]: triple for triple in dict.fromkeys(triples.values())}
    order = settle_order(distinct, column, order)
    day_of = {triple: triple.day(order) for triple in example_of}
    for value, triple in triples.items():
        day = day_of[triple]
        if day:
            spans[value] = one_day(day)
    shorts = {value: short for value, short in readings.items() if isinstance(short, ShortMonth)}
    if _are_years(shorts.values()):
        for value, short in shorts.items():
            spans[value] = months(full_year(short.digits), short.month, short.month)
    return spans


def _refuse_unreadable(rows_of: Counter[str], spans: Collection[str], column: str) -> None:
    unreadable = [value for value in rows_of if value not in spans]
    with_digits = [value for value in unreadable if any(map(str.isdigit, value))]
    lost = sum(rows_of[value] for value in with_digits)
    if unreadable and (not spans or lost > max(1, MOST_UNREADABLE * rows_of.total())):
        example = (with_digits or unreadable)[0]
        rows = counted(sum(rows_of[value] for value in unreadable), "row")
        raise InputError(
            f"The column {column!r} has no date with a year in {rows}, such as {example[:60]!r}. "
            "Write the dates as 2025-03-31, or name another column with `time`. Months may be "
            "named in English, or in the `language` with which the themes were found."
        )


def _fitting_periods(rows_of_span: Counter[Span]) -> list[str]:
    """Return the lengths of period that nearly all the dates are precise enough for."""
    fitting = []
    for every in PERIODS:
        vague = sum(rows for span, rows in rows_of_span.items() if not span.period(every))
        if vague <= MOST_UNREADABLE * rows_of_span.total():
            fitting.append(every)
    return fitting


def _chosen_period(
    spans: dict[str, Span], rows_of: Counter[str], column: str, every: str | None
) -> str:
    """Check `every`. By default it is month, unless the dates are weeks or are less precise."""
    rows_of_span = Counter[Span]()
    for value, span in spans.items():
        rows_of_span[span] += rows_of[value]
    fitting = _fitting_periods(rows_of_span)
    default: str = next(period for period in ("month", "quarter", "year") if period in fitting)
    if spans and all(span.is_week for span in rows_of_span):
        default = "week"
    if every and every not in fitting:
        example = next(value for value, span in spans.items() if not span.period(every))
        raise InputError(
            f"The column {column!r} has {example!r}, which does not say its {every}. "
            f"Give `every={default!r}`."
        )
    return every or default


def periods_of(
    values: Iterable[str],
    column: str,
    *,
    every: str | None = None,
    order: str | None = None,
    language: str | None = None,
) -> Periods:
    """Return the periods of a column, given its value in every row, or a `Counter` of those.

    `order` is that of dates such as 03/04/25, and `language` that of the names of the months.
    """
    if every not in (*PERIODS, None):
        raise InputError(f"`every` is {every!r}. Give one of {', '.join(PERIODS)}.")
    if order not in (*ORDERS, None):
        raise InputError(f"`date_order` is {order!r}. Give one of {', '.join(ORDERS)}.")
    as_given = Counter(values)
    rows_of = Counter[str]()
    for value, rows in as_given.items():
        if value.strip().casefold() not in _BLANKS:
            rows_of[value.strip()] += rows
    spans = _spans(rows_of, column, order, language)
    _refuse_unreadable(rows_of, spans, column)
    every = _chosen_period(spans, rows_of, column, every)
    period_of_span = {span: span.period(every) for span in set(spans.values())}
    period_of = {value: period_of_span[span] for value, span in spans.items()}
    unreadable = Counter({value: n for value, n in rows_of.items() if not period_of.get(value)})
    of_value = {value: period_of.get(value.strip()) or "" for value in as_given}
    return Periods(of_value, every, unreadable)

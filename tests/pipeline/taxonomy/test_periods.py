"""Columns of dates, as people and programs write them."""

import pandas as pd
import pytest

from narrows.errors import InputError
from narrows.io.options import LANGUAGE_CODES
from narrows.taxonomy.periods.column import periods_of
from narrows.taxonomy.periods.month_names import month_numbers

DAYS = pd.date_range("2021-11-01 09:30", "2022-03-31 09:30")


def periods(values, **settings):
    of_value = periods_of(values, "when", **settings).of_value
    return [of_value[value] for value in values]


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-04",
        "2025/3/4",
        "2025. 03. 04.",
        "2025年3月4日 10:00",
        "2025:03:04 10:00:00",
        "20250304",
        "20250304.0",
        "20250304T233000Z",
        "20250304233000",
        "2025-03-04T23:30:00-08:00",
        "2025-W10-2",
        "4 March 2025",
        "March 4th, 2025 at 3pm",
        "Mar 4, 2025, 11:05:09\u202fPM GMT+1",
        "2025 Mar 4",
        "4-Mar-25",
        "04MAR2025:10:00:00",
        "04-MAR-25 10.30.00.000000 AM",
        "04/Mar/2025:13:55:36 -0700",
        "Tue, 04 Mar 2025 10:00:00 GMT",
        "Tue Mar 04 20:19:24 +0000 2025",
        "Tue Mar 04 2025 00:10:00 GMT+0900 (Japan Standard Time)",
        " Mar 4 2025 ",
        "45720",
        "45720.75",
        "1741089600",
        "1741089600.25",
        "1741089600000",
        "1741089600000000",
        "1741089600000000000",
    ],
)
def test_one_day_in_many_forms(written):
    assert periods([written], every="day") == ["2025-03-04"]


@pytest.mark.parametrize(
    "form",
    [
        *("%y-%m-%d", "%y/%m/%d", "%y%m%d", "%Y%m%d%H", "%Y%m%d%H%M"),
        *("%d-%m-%y", "%d.%m.%y %H:%M", "%d %m %Y", "%d%m%Y", "%d%m%y", "%H:%M %d/%m/%Y"),
        *("%m/%d/%y %I:%M %p", "%a %m-%d-%Y", "%d.%m.%Y %H.%M", "%d/%m/%YT%H:%M:%S+01:00"),
    ],
)
def test_the_column_settles_the_order(form):
    assert periods([*DAYS.strftime(form)], every="day") == [*DAYS.strftime("%Y-%m-%d")]


@pytest.mark.parametrize("form", ["%Y%m", "%b-%y", "%b '%y", "%B %Y", "%m/%Y", "%YM%m", "%Y.%m"])
def test_months(form):
    assert periods([*DAYS.strftime(form)]) == [*DAYS.strftime("%Y-%m")]


@pytest.mark.parametrize("every", ["day", "week", "month", "quarter", "year"])
def test_the_names_of_periods_are_read_back(every):
    names = periods([*DAYS.astype(str)], every=every)
    assert periods(names, every=every) == names
    assert periods_of(names, "when").every == every.replace("day", "month")


def test_periods_in_other_spellings_and_in_longer_ones():
    assert periods(["2023Q4", "Q4 2023", "4Q23", "2023 q4"]) == ["2023-Q4"] * 4
    assert periods(["2023.0", "2023", "2023Q4"]) == ["2023"] * 3
    assert periods(["2025W01", "KW 1/2025"], every="month") == ["2025-01"] * 2
    assert periods(["2024-12-30"], every="week") == ["2025-W01"]


@pytest.mark.parametrize(
    ("written", "order", "day"),
    [
        ("3/31/70", None, "1970-03-31"),
        ("31-Mar-55", None, "1955-03-31"),
        ("3/31/25", None, "2025-03-31"),
        ("04 03 2025", "dmy", "2025-03-04"),
        ("04 03 2025", "mdy", "2025-04-03"),
        ("04/03/05", "ymd", "2004-03-05"),
        ("2025-03-04", "dmy", "2025-03-04"),
    ],
)
def test_short_years_and_a_given_order(written, order, day):
    assert periods([written], every="day", order=order) == [day]


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("german", "Dienstag, 4. März 2025 um 10:30 Uhr"),
        ("german", "04. Mrz 25"),
        ("german", "4 March 2025"),
        ("french", "mardi 4 mars 2025 à 10h30"),
        ("spanish", "mar, 4 de marzo de 2025"),
        ("catalan", "4 de març de 2025"),
        ("russian", "4 марта 2025"),
        ("greek", "4 Μαρτίου 2025".upper()),
        ("finnish", "4. maaliskuuta 2025 klo 10.30"),
        ("hungarian", "2025. március 4."),
        ("norwegian", "4. mars 2025"),
    ],
)
def test_months_are_named_in_the_language_of_the_store(language, written):
    assert periods([written], every="day", language=language) == ["2025-03-04"]


def test_a_tuesday_is_not_march():
    assert periods(["mar. 4 févr. 2025"], language="french") == ["2025-02"]


@pytest.mark.parametrize("language", LANGUAGE_CODES)
def test_english_months_keep_their_meaning_in_every_language(language):
    assert month_numbers(None).items() <= month_numbers(language).items()


def test_a_few_unreadable_dates_are_counted():
    odd = ["unknown"] * 30 + ["31/02/2022", "0001-01-01", "9999-12-31", "2022", "", "NaT"]
    column = periods_of([*DAYS.strftime("%d/%m/%Y"), *odd], "when")
    assert {column.of_value[value] for value in odd} == {""}
    assert column.notes()[0].startswith("Left out 34 rows whose date gives no month, such as 'unk")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["03/04/2025", "05/05/2025"], "day or the month first"),
        (["04 03 2025"], "day or the month first"),
        (["24-01-01", "24-02-01"], "day or the year first.*'dmy'.*'ymd'"),
        ([f"15/06/{year}" for year in range(10, 25)], "day or the year first"),
        (["13/04/2025", "04/13/2025"], "mixes two orders"),
        (["4 March"], "no date with a year"),
        ([*DAYS.strftime("%b-%d")], "no date with a year"),
        (["2025"], "does not say its day. Give `every='year'`"),
        (["2025-W10"], "does not say its day. Give `every='week'`"),
        (["12", "250", "19800"], "no date"),
        (["31/02/2025"], "no date"),
        (["web", "phone"], "no date"),
        (["4 Jan 2025", "4 Mai 2025", "5 Mai 2025"], "2 rows.*`language`"),
    ],
)
def test_a_doubtful_column_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        periods(values, every="day")

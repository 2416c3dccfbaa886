"""Dates, intervals and changes."""

import numpy as np
import pytest
from scipy.stats import binomtest

from narrows.errors import InputError
from narrows.taxonomy.dates import periods_of
from narrows.taxonomy.trends import changes, wilson_interval

FOURTH_OF_MARCH = (
    *("2025-03-04", "2025/03/04", "20250304", "2025-03-04T23:30:00-08:00", "2025-03-04 00:00:00"),
    *(
        "4 March 2025",
        "March 4th, 2025",
        "4-Mar-25",
        "Tue, 04 Mar 2025 10:00:00 GMT",
        " Mar 4 2025 ",
    ),
    *("1741089600", "1741089600000"),
)


def days(*values, order=None, every="day"):
    return [*periods_of(values, "when", every, order).values()]


def test_dates_as_people_write_them():
    assert days(*FOURTH_OF_MARCH, "13/01/2025", "04.03.2025", "") == ["2025-03-04"] * 12 + [
        "2025-01-13",
        "2025-03-04",
        "",
    ]
    assert days("3/4/25 9:05 PM", "3/14/25") == ["2025-03-04", "2025-03-14"]
    assert days("03/04/2025", order="dmy") == ["2025-04-03"]
    assert days("2025-03", "March 2025", "03/2025", every="month") == ["2025-03"] * 3
    assert [days("2024-12-30", every=p)[0] for p in ("week", "quarter", "year")] == [
        "2025-W01",
        "2024-Q4",
        "2024",
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["03/04/2025", "05/05/2025"], "day or the month first"),
        (["13/04/2025", "04/13/2025"], "mixes two orders"),
        (["4 March"], "no date with a year"),
        (["2025"], "does not say its day"),
        (["45720"], "no date"),
        (["31/02/2025"], "no date"),
    ],
)
def test_a_doubtful_date_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        days(*values)


@pytest.mark.parametrize(("count", "total"), [(0, 5), (3, 40), (7, 7)])
def test_the_interval_is_wilson_s(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert np.ravel(wilson_interval(np.array([count]), np.array([total]))) == pytest.approx(
        expected, abs=1e-6
    )


def test_chance_is_seldom_marked_and_one_rise_is_not_the_others_fall():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(20))
    marked = [changes(*rng.multinomial([500, 2000], shares), 20).any() for _ in range(400)]
    assert np.mean(marked) <= 0.02
    assert changes(
        np.array([9000, 1000, 1000, 500]), np.array([1000, 1000, 1000, 1000]), 4
    ).tolist() == [1, 0, 0, -1]


def test_a_share_that_fell_is_never_marked_as_rising():
    new, old = np.array([1000, 70, 30, 30, 30]), np.array([0, 500, 1500, 1500, 1500])
    assert changes(new, old, tests=5).tolist() == [1, 0, 0, 0, 0]

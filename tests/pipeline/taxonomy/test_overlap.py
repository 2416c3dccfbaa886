"""Which rows without ids an update takes for new."""

import pickle

import numpy as np
import pandas as pd
import pytest
from planted import topics
from tickets import month, tickets

import narrows
from narrows.taxonomy.dates import day_key

FEW = {"restarts": 2}
FRAME = pd.DataFrame(month(1, each=15) + month(2, each=10)).drop(columns="id")
FRAME.loc[::10, "text"] = "s0w1"  # a short answer that many give


@pytest.fixture(scope="module")
def models():
    """The first 90 rows, with their dates, as bare texts, and as counts alone."""
    return {
        "dated": pickle.dumps(narrows.Themes(6, settings=FEW).fit(FRAME[:90])),
        "bare": pickle.dumps(narrows.Themes(6, settings=FEW).fit(FRAME[["text"]][:90])),
        "counts": pickle.dumps(
            narrows.Themes(6, settings=FEW | {"snippets": False}).fit(FRAME[:90])
        ),
    }


DAYS = pd.to_datetime(FRAME["date"], dayfirst=True)
EXPORTS = {
    "cumulative": FRAME,
    "newest first": FRAME[::-1],
    "sorted anew": FRAME.sort_values("text"),
    "overlapping": FRAME[71:],
    "with rows deleted": FRAME.drop(index=range(3, 90, 7)),
    "with another status": FRAME.assign(channel="closed"),
    "with the dates respelt": FRAME.assign(date=FRAME["date"].str.replace("/2026", "/26")),
    "with ISO dates": FRAME.assign(date=DAYS.dt.strftime("%Y-%m-%d")),
    "with a spreadsheet's serial dates": FRAME.assign(
        date=(DAYS - pd.Timestamp(1899, 12, 30)).dt.days
    ),
    "only the new rows": FRAME[90:],
}


@pytest.mark.parametrize(
    ("kind", "export"),
    [
        *(("dated", name) for name in EXPORTS),
        *(
            (k, n)
            for k in ("bare", "counts")
            for n in ("cumulative", "overlapping", "only the new rows")
        ),
    ],
)
@pytest.mark.slow
def test_just_the_new_rows_are_added(models, kind, export):
    frame = EXPORTS[export].reset_index(drop=True)
    model = pickle.loads(models[kind]).update(frame[["text"]] if kind == "bare" else frame)
    assert len(model.labels_) == len(FRAME)
    if kind != "counts":
        assert sorted(model.rows()["text"]) == sorted(FRAME["text"])


def test_the_same_texts_on_other_dates_are_new(models):
    assert (
        len(pickle.loads(models["dated"]).update(FRAME[:90].assign(date="9/9/2027")).labels_) == 180
    )


def test_a_survey_with_few_distinct_answers_is_new_each_time():
    rng, answers = np.random.default_rng(0), [r["text"] for r in tickets(100)]
    waves = [rng.choice(answers, 150).tolist() for _ in range(3)]
    model = narrows.Themes(4, settings=FEW).fit(waves[0]).update(waves[1])
    assert len(model.labels_) == 300
    assert len(model.update([*waves[0], *waves[1], *waves[2]]).labels_) == 450


def test_a_matrix_that_has_grown():
    X = topics()[0]
    assert len(narrows.Themes(4, settings=FEW).fit(X[::2]).update(X).labels_) == X.shape[0]


@pytest.mark.parametrize(
    "order", [list, lambda texts: texts[::-1], sorted, lambda texts: texts[80:]]
)
@pytest.mark.slow
def test_daily_exports_that_each_add_a_few_short_rows(models, order):
    model, texts = pickle.loads(models["bare"]), FRAME["text"].tolist()
    for rows in 91, 92, 93, 96, 110:
        assert len(model.update(order(texts[:rows])).labels_) == rows


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("2025-01-02", "2025-02-01", False),
        ("15 January 2025 09:00", "15 February 2025 09:00", False),
        ("2025-01-02T09:00:00Z", "1/2/25 9:00", True),
        ("1735810000", "1735810001", False),
        ("week one", "week two", False),
    ],
)
def test_a_day_has_one_key(first, second, is_same):
    assert (day_key(first) == day_key(second)) == is_same

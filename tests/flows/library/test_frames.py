"""The arguments of `Themes`, and the index of the frames that it is given."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from tickets import month

import narrows
from narrows.flows.library.inputs import refuse_vectors_as_y

FRAME = pd.DataFrame(month(1, each=15)).drop(columns="date")
VECTORS = np.random.default_rng(0).normal(size=(len(FRAME), 4))


def fitted(rows):
    return narrows.Themes(6, settings={"restarts": 2}).fit(rows)


def recovery(frame, model):
    themes = frame.assign(theme=model.rows()["theme"]).dropna()
    return adjusted_rand_score(themes["label"], themes["theme"]), len(themes)


@pytest.mark.parametrize(
    "vectors",
    [VECTORS, VECTORS.tolist(), pd.DataFrame(VECTORS), pd.Series([*VECTORS]), "vectors.npy"],
)
def test_vectors_in_the_place_of_y_are_refused(vectors):
    for method in narrows.Themes().fit, narrows.Themes().fit_predict:
        with pytest.raises(narrows.InputError, match="embeddings=vectors"):
            method(FRAME["text"], vectors)


def test_labels_in_the_place_of_y_are_ignored():
    for y in None, FRAME["label"], FRAME[["label"]], VECTORS[:, 0], np.eye(3), ["1", "2"], range(3):
        assert refuse_vectors_as_y(y) is None


@pytest.mark.parametrize("columns", [["text", "label"], ["id", "text", "label"]])
def test_the_rows_have_the_index_of_a_sorted_frame(columns):
    frame = FRAME[columns].sample(frac=1, random_state=0)
    model = fitted(frame)
    assert model.rows().index.equals(frame.index)
    assert recovery(frame, pickle.loads(pickle.dumps(model))) == (1, 90)


@pytest.mark.slow
def test_the_index_follows_updates_and_forgotten_rows():
    model = fitted(FRAME.sample(frac=1, random_state=0))
    longer = pd.DataFrame([*month(1, each=15), *month(2, each=5)]).sample(frac=1, random_state=1)
    assert recovery(longer, model.update(longer)) == (1, 120)
    assert recovery(longer, model.forget(FRAME["id"][3])) == (1, 119)
    longer = longer.reset_index(drop=True)
    assert recovery(longer, model.refit(longer)) == (1, 119)


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2025-01-01", periods=90),
        pd.date_range("2025-01-01", periods=3, freq="MS", tz="UTC", name="Created").repeat(30),
        pd.period_range("2025-01", periods=3, freq="M").repeat(30),
    ],
)
def test_an_index_of_dates_is_kept_and_gives_trends(dates):
    texts = FRAME["text"].set_axis(dates)
    model = fitted(texts if dates.name is None else texts.to_frame())
    assert model.rows().index.equals(dates)
    for trends in model.trends(), model.trends(time=dates.name or "date"):
        assert [*trends["period"].unique()] == ["2025-01", "2025-02", "2025-03"]
        assert trends["count"].sum() == 90

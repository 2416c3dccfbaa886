"""The explorer's search, pages and trends, against the exports and against plain references."""

import math
import zipfile
from collections import Counter

import anndata
import numpy as np
import pandas as pd
import pytest
from driving import ROOT
from planted import topics
from scipy.spatial.distance import cdist
from tickets import month

from narrows import Themes, open_store
from narrows.explore.filters import Filter
from narrows.explore.pages import PAGE, page_of
from narrows.explore.postings import Postings, postings_of
from narrows.flows.explorer.session import Session
from narrows.io.words.tokens import Tokeniser
from narrows.query.maps.layout import among_anchors
from narrows.query.trends import TrendOptions
from narrows.store.root import INDEX

QUICK = {"settings": {"restarts": 2}}


def views_of(store, folder):
    return Session(str(store), None, folder, TrendOptions(), is_read_only=True).latest()[1]


def found(views, order="best", theme=None, **wanted):
    return views.rows(Filter(**wanted), theme, None, order, page=0, seed=0)


def plain_bm25(blocks, query):
    texts = [text.split() for block in blocks for text in block]
    for block in blocks:
        mean = np.mean([len(text.split()) for text in block])
        for counts in (Counter(text.split()) for text in block):
            damping = 1.2 * (0.25 + 0.75 * counts.total() / mean)
            rows = {word: sum(word in text for text in texts) for word in query}
            yield sum(
                math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) * counts[w] / (counts[w] + damping)
                for w, n in rows.items()
            )


@pytest.mark.parametrize("seed", range(3))
def test_the_search_is_bm25_among_the_rows_with_the_most_words(seed):
    rng = np.random.default_rng(seed)
    words = [f"w{number}" for number in range(12)]
    blocks = [[" ".join(rng.choice(words, rng.integers(1, 9))) for _ in range(n)] for n in (30, 9)]
    batches = [Tokeniser().count_words(block) for block in blocks]
    tables = [postings_of(batch.counts.tocsr(), batch.words) for batch in batches]
    hits = Postings(tables, [0, 30, 39], Tokeniser()).search("w1 W7", np.ones(39, bool))
    np.testing.assert_allclose(hits.scores, list(plain_bm25(blocks, ["w1", "w7"])), rtol=1e-5)
    assert hits.is_hit.tolist() == [{"w1", "w7"} <= {*t.split()} for b in blocks for t in b]


@pytest.mark.parametrize("typed", ["verif", "verificatio", "verifications"])
def test_a_word_is_found_while_it_is_typed(typed):
    tokeniser = Tokeniser(language="english")
    batch = tokeniser.count_words(["verification failed", "very odd"])
    postings = Postings([postings_of(batch.counts.tocsr(), batch.words)], [0, 2], tokeniser)
    assert postings.search(typed, np.ones(2, bool)).is_hit.tolist() == [True, False]


def test_pages_are_slices_of_the_sorted_rows():
    rng = np.random.default_rng(0)
    places, ranks = np.sort(rng.choice(999, 110, replace=False)), rng.integers(-5, 5, 110)
    pages = [page_of(places, ranks, page) for page in range(110 // PAGE + 2)]
    assert np.concatenate(pages).tolist() == places[np.lexsort((places, ranks))].tolist()


def test_a_new_point_never_falls_between_two_islands():
    anchors = np.array([[[0, 0], [1, 0], [0, 1], [50, 50], [51, 50]]] * 2, float)
    near, nowhere = among_anchors(anchors, np.array([[0.8] * 5, [0] * 5]))
    assert (np.abs(near).max() < 1, np.isnan(nowhere).all()) == (True, True)


def test_counts_trends_and_orders_agree_with_the_model(tmp_path):
    first, second = pd.DataFrame(month(1, each=30)), pd.DataFrame(month(2, {6: 40}, each=20))
    first.loc[0, "text"] = "s0w1 s0w2 s1w1 s1w2"
    model = Themes(6, **QUICK).fit(first).update(second.rename(columns={"channel": "Channel"}))
    model.merge(4, 5).save(tmp_path / "store")
    views, rows = views_of(tmp_path / "store", tmp_path / "index"), model.rows()
    wanted = Filter(since="2026-02", values=(("channel", "app"),))
    passed = rows[rows["date"].str.endswith("/2/2026") & (rows["channel"] == "app")]
    assert views.counts(wanted)["sizes"] == passed["theme"].astype(str).value_counts().to_dict()
    for by in None, "channel":
        series = views.trends(Filter(), by)["series"]
        for theme, own in model.trends(by=by).groupby("theme"):
            for column in "count", "change":
                assert series[str(theme)][column] == own[column].tolist()
    assert found(views, "borderline", int(rows["theme"].iloc[0]))["rows"][0]["id"] == "1-0-0"
    assert found(views, query="the")["count"] == 0


@pytest.mark.slow
def test_a_group_is_the_same_with_spaces_around_it(tmp_path):
    rows = pd.DataFrame(month(1, each=30))
    rows.loc[::7, "channel"] += " "
    model = Themes(6, **QUICK).fit(rows)
    model.save(tmp_path / "store")
    views = views_of(tmp_path / "store", tmp_path / "index")
    of_app = found(views, values=(("channel", "app"),))
    assert of_app["count"] == rows["channel"].str.startswith("app").sum()
    drawn = views.trends(Filter(), "channel")
    assert drawn["labels"] == ["app", "web"]
    assert drawn["totals"] == model.trends(by="channel").query("theme == 0")["total"].tolist()


def test_a_stored_map_takes_new_rows_among_their_like_and_goes_with_a_forgotten_row(tmp_path):
    store = tmp_path / "store"
    Themes(6, **QUICK).fit(pd.DataFrame(month(1, each=30))).save(store)
    session = Session(str(store), None, store / INDEX, TrendOptions(), is_read_only=False)
    session.points(session.latest()[1]).result()
    before = open_store(store).table("map")
    model = Themes.load(store).update(pd.DataFrame(month(2, each=5)))
    after = open_store(store).table("map")
    pd.testing.assert_frame_equal(after[: len(before)], before)
    new = after[len(before) :]
    nearest = cdist(new[["x", "y"]], before[["x", "y"]]).argmin(axis=1)
    assert np.mean(before["theme"].to_numpy()[nearest] == new["theme"]) > 0.9
    assert [*store.glob("maps/*-*")]
    model.forget("1-0-0")
    assert not [*store.glob("maps/*-*"), *store.glob(INDEX)]


def test_cells_are_found_by_their_genes(tmp_path):
    counts, _ = topics(rows=60, tokens=10)
    genes = pd.DataFrame(index=[f"MT-G{number}" for number in range(counts.shape[1])])
    Themes(2, **QUICK).fit(anndata.AnnData(counts, var=genes)).save(tmp_path / "store")
    views = views_of(tmp_path / "store", tmp_path / "index")
    assert found(views, query="mt-g3")["count"] == counts[:, [3]].nnz


@pytest.mark.parametrize("name", ["format-2-themes", "format-2-revisions", "format-3"])
def test_released_stores_open(name, tmp_path):
    zipfile.ZipFile(ROOT / f"tests/data/{name}.zip").extractall(tmp_path / "old")
    store = min(
        (path.parent for path in (tmp_path / "old").rglob("zarr.json")), key=lambda p: len(p.parts)
    )
    views = views_of(store, tmp_path / "index")
    assert found(views, "typical")["count"] == len(Themes.load(store).labels_)
    assert views.tree["log"]

"""`narrows.Themes` and `narrows.sweep`."""

import logging
import pickle
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from planted import NOISE, documents, topics, write_corpus
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from tickets import vague

import narrows

FRAME = pd.DataFrame(documents(240))
FEW = {"restarts": 2}


@pytest.fixture(scope="module")
def model():
    return narrows.Themes().fit(FRAME["text"].tolist())


def test_it_finds_k_and_gives_the_answer_of_the_command(model, narrows_cli, tmp_path):
    assert adjusted_rand_score(FRAME["label"], model.labels_) == 1
    narrows_cli(
        "themes", write_corpus(tmp_path / "c.jsonl", documents(240)), "-o", tmp_path / "out"
    ).ok()
    stored = narrows.Themes.load(tmp_path / "out")
    assert stored.themes_.equals(model.themes_)
    assert [*stored.labels_] == [*model.labels_]


def test_it_is_quiet_and_leaves_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(logging.getLogger("narrows"), "handlers", [])  # Other tests run commands.
    twice = pd.concat([FRAME, FRAME]).drop(columns="id").rename(columns={"text": "Review"})
    assert len(narrows.Themes(4, n_jobs=1, settings=FEW).fit_predict(twice)) == 480
    assert (capfd.readouterr(), [*tmp_path.iterdir()]) == (("", ""), [])


def test_it_follows_scikit_learn_s_conventions(model):
    fresh = clone(model).set_params(language="german")
    assert repr(fresh) == "Themes(language='german')"
    with pytest.raises(NotFittedError):
        fresh.predict(["a ship"])
    copy = pickle.loads(pickle.dumps(model))
    assert [*copy.predict(["Two ships sailed", "", None])] == [model.labels_[0], -1, -1]
    with pytest.raises(ValueError, match="put it in a list"):
        model.predict("Two ships sailed")
    with pytest.raises(ValueError, match="n_themes"):
        narrows.Themes("2..5").fit(FRAME)


def test_terms_are_found_by_id_or_name(model):
    terms = model.terms(model.labels_[0])
    assert set(terms["term"][:6]) == {"ship", "harbour", "sail", "tide", "anchor", "wave"}
    assert terms["score"].is_monotonic_decreasing
    name = model.themes_.set_index("theme")["name"][model.labels_[0]]
    assert model.terms(name.upper()).equals(terms)
    with pytest.raises(ValueError, match="no theme 9"):
        model.terms(9)


def test_a_saved_model_is_a_store(model, narrows_cli, tmp_path):
    model.save(tmp_path / "saved")
    model.save(tmp_path / "saved")
    assert narrows_cli("verify", tmp_path / "saved", "--json").ok().json()["notes"] == []
    assert narrows.Themes.load(tmp_path / "saved").get_params() == model.get_params()
    assert [*narrows.open_store(tmp_path / "saved").labels()] == [*model.labels_]
    with pytest.raises(ValueError, match="not a narrows store"):
        model.save(tmp_path)


def test_embeddings_from_an_array():
    (records, vectors), later = vague(), vague(seed=1)
    model = narrows.Themes(4, settings=FEW).fit(pd.DataFrame(records), embeddings=vectors)
    assert adjusted_rand_score([record["label"] for record in records], model.labels_) == 1
    assert [*model.predict([r["text"] for r in later[0]], later[1])] == [*model.labels_]


def test_a_notebook_shows_the_tree_and_text_stays_text():
    counts = pd.DataFrame(topics()[0].toarray()).add_prefix("<img>")
    html = narrows.Themes(4, settings=FEW).fit(counts)._repr_mimebundle_()["text/html"]
    assert (html.count("<li>"), "<img>" in html, "&lt;img&gt;" in html) == (4, False, True)


def test_noise_and_a_few_rows_are_one_theme():
    for rows in NOISE["poisson"](np.random.default_rng(0), (200, 120)), ["a ship", "the law"]:
        model = narrows.Themes().fit(rows)
        assert (set(model.labels_), len(model.themes_)) == ({0}, 1)
        assert "no structure found" in model._repr_html_()


def test_cells_get_their_themes_and_markers_and_a_common_gene_does_not_lead(tmp_path):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(3), 50)
    rates = np.hstack(
        [np.kron(np.eye(3), [3, 3, 3]) + 0.05, [[400], [200], [200]], np.full((3, 20), 2)]
    )
    genes = [*(f"M{j // 3}{j}" for j in range(9)), "MALAT1", *(f"G{j}" for j in range(20))]
    cells = anndata.AnnData(rng.poisson(rates[truth]).astype("f4"), var=pd.DataFrame(index=genes))
    narrows.Themes(3, settings=FEW).annotate(cells)
    assert adjusted_rand_score(truth, cells.obs["theme"]) == 1
    first = cells.obs["theme"].iloc[0]
    assert {*cells.uns["theme_markers"]["names"][first][:3]} == {"M00", "M01", "M02"}
    assert {*cells.obs["theme_name"].iloc[0].split(", ")} == {"M00", "M01", "M02"}
    assert cells.uns["theme_markers"]["logfoldchanges"][first][0] > 4
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(tmp_path / "cells.h5ad")
    assert (
        "share_inside" in anndata.read_h5ad(tmp_path / "cells.h5ad").uns["theme_markers"]["table"]
    )


def test_a_sweep_needs_no_prefect(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect", None)
    results = narrows.sweep(FRAME, tmp_path / "out", k=4, restarts=2, label_column="label")
    assert results.levels()["ari"].tolist() == [1]
    assert narrows.open_store(tmp_path / "out").sweep == results.sweep

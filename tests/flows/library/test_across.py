"""Themes across batches and languages."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score as ari

from narrows import InputError, Themes
from narrows.io.options import MULTILINGUAL_MODEL
from narrows.matrix.correction import corrected
from narrows.preprocess.across import measure_correction

QUICK = {"settings": {"restarts": 2}}
GENES = 150


def cells(kinds_by_batch, each=30, seed=0):
    """Cells of some kinds, on which the batch has a stronger effect than the kind."""
    rng = np.random.default_rng(seed)
    pairs = [(batch, kind) for batch, kinds in kinds_by_batch.items() for kind in kinds] * each

    def effect(name, strength):
        return np.random.default_rng(ord(name)).lognormal(0, strength, GENES)

    rates = np.array([effect(batch, 1.0) * effect(kind, 0.6) for batch, kind in pairs])
    counts = rng.poisson(800 * rates / rates.sum(axis=1, keepdims=True))
    names = [f"c{seed}-{n}" for n in range(len(pairs))]
    obs = pd.DataFrame(pairs, names, ["batch", "kind"])
    return anndata.AnnData(
        csr_array(counts), obs, pd.DataFrame(index=[f"g{j}" for j in range(GENES)])
    )


@pytest.mark.slow
def test_a_kind_that_one_batch_lacks_stays_its_own_and_a_later_batch_joins():
    first = cells({"A": "xyz", "B": "xy"})
    assert ari(first.obs["kind"], Themes(3, **QUICK).fit_predict(first)) < 0.7
    model = Themes(3, across="batch", **QUICK).fit(first)
    assert ari(first.obs["kind"], model.labels_) == 1
    particular = model.themes_.dropna(subset="particular_to")
    assert particular["particular_to"].tolist() == ["A"]
    assert particular["theme"].tolist() == [model.labels_[2]]
    new = cells({"A": "xyz", "B": "xy"}, each=2, seed=1)
    assert (
        model.predict(anndata.AnnData(new.X, var=new.var)).tolist() == model.labels_[:10].tolist()
    )

    later = cells({"C": "wxyz"}, seed=2)
    model.update(later)
    assert ari([*first.obs["kind"], *later.obs["kind"]], model.labels_) == 1
    assert set(model.trends(by="input_batch")["group"]) == {"A", "B", "C"}


def test_groups_with_nothing_in_common_are_not_forced_together(caplog):
    apart = cells({"A": "xy", "B": "z"}, each=40)
    model = Themes(3, across="batch", **QUICK).fit(apart)
    assert ari(apart.obs["kind"], model.labels_) == 1
    assert "too little in common" in caplog.text


def test_the_correction_is_each_rows_own_groups_factors():
    data = cells({"A": "xyz", "B": "xyz"})
    X, batches = csr_array(data.X, dtype=float), data.obs["batch"].to_numpy()
    correction = measure_correction("batch", {name: X[batches == name] for name in "AB"})
    factors = correction.factors[[correction.groups.index(name) for name in batches]]
    np.testing.assert_allclose(corrected(X, correction).toarray(), X.toarray() * factors)


@pytest.mark.slow
def test_the_command_points_to_a_column_that_decides_the_themes(narrows_cli, tmp_path):
    cells({"A": "xyz", "B": "xyz"}).write_h5ad(tmp_path / "cells.h5ad")
    fit = "themes", tmp_path / "cells.h5ad", "-o", tmp_path / "out", "--restarts", 2
    assert "--across batch" in narrows_cli(*fit, "-k", 2).ok().out
    printed = narrows_cli(*fit, "-k", 3, "--across", "batch").ok().out
    assert "No theme is particular to one group" in printed


@pytest.mark.parametrize(
    ("groups", "problem"),
    [
        (["a"] * 119 + ["b"], "The group 'b' of the column 'source' has 1 row"),
        (["a"] * 120, "has 1 value"),
        ([f"g{n}" for n in range(120)], "more than 100 values"),
    ],
)
def test_a_column_that_makes_no_groups_is_refused(groups, problem):
    rows = pd.DataFrame({"text": [f"word{n} other{n % 3}" for n in range(120)], "source": groups})
    with pytest.raises(InputError, match=problem):
        Themes(2, across="source").fit(rows)


FORMS = {
    "english": "I would like to know whether the {} and the {} are there, with all the {}",
    "german": "Ich möchte gerne wissen, ob die {} und die {} nicht mit den {} zusammen sind",
}
WORDS = {
    "english": ["clouds storms winds showers floods", "songs albums singers guitars drums"],
    "german": ["Wolken Stürme Winde Schauer Fluten", "Lieder Alben Sänger Gitarren Trommeln"],
}


def requests():
    rng = np.random.default_rng(0)
    rows = [
        {"text": FORMS[name].format(*rng.permutation(words.split())), "own": name, "topic": topic}
        for name, topics in WORDS.items()
        for topic, words in enumerate(topics)
        for _ in range(40)
    ]
    return pd.DataFrame(rows).drop_duplicates("text")


def test_each_language_gets_its_own_function_words_and_stems(caplog):
    rows = requests()
    model = Themes(4, language="en,de", settings={"restarts": 2, "clean": False}).fit(rows)
    assert (model.rows()["language"] == rows["own"]).all()
    columns = set(model._reader.dataset.columns)
    assert {"wolken (de)", "clouds"} <= columns
    assert not {"die", "die (de)", "the", "wolken"} & columns
    assert "words alone do not link languages" in caplog.text
    singular, plural = model.predict([f"Das ist nicht die {w}" for w in ("Gitarre", "Gitarren")])
    assert singular == plural >= 0


@pytest.mark.slow
def test_with_embed_a_mixed_corpus_gets_the_multilingual_model(monkeypatch):
    used = set()

    def encode(model, texts):
        """The language shifts a vector more than the topic does."""
        used.add(model.name)
        vectors = []
        for text in texts:
            vector = np.random.default_rng(sum(text.encode())).normal(0, 0.1, 32)
            for language, topics in enumerate(WORDS.values()):
                for topic, words in enumerate(topics):
                    vector[[topic, 2 + language]] += np.array([1, 2]) * any(
                        w in text for w in words.split()
                    )
            vectors.append(vector)
        return np.array(vectors, "f4")

    for module in "narrows.io.embeddings.embedder", "narrows.flows.stages.embed":
        monkeypatch.setattr(f"{module}.encode", encode)
        monkeypatch.setattr(f"{module}.current_revision", lambda name: "a commit")
    rows = requests()
    model = Themes(2, embed=True, settings={"restarts": 2, "clean": False}).fit(rows)
    assert ari(rows["topic"], model.labels_) == 1
    assert model.predict(rows["text"]).tolist() == model.labels_.tolist()
    assert used == {MULTILINGUAL_MODEL}

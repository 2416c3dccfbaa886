"""Mess, repeats and non-answers leave the themes as they are, and trends are fair."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from tickets import TOPICS, hashed_words, messages

import narrows
from narrows.report.theme_lines import theme_lines

FEW = {"restarts": 2}
TEXTS, TRUTH = messages(40)
FORMS = [
    "{}",
    '<div dir="ltr">{}<br></div>',
    "{} https://www.example.com/help?from=mail",
    "{}\n\nSent from my phone",
    "From: ana@example.org\nLines: 3\n\n{}\n\n-- \nKind regards",
    "{}\n\nOn 3 March, Support wrote:\n> Your invoice is ready.",
]
MESSY = [FORMS[row % len(FORMS)].format(text) for row, text in enumerate(TEXTS)]
NOTICE = "Scanned for viruses by Acme Shield. Think before you print."


def fit(texts, k=4, **settings):
    return narrows.Themes(k, n_jobs=1, settings=FEW | settings).fit(texts)


def partition(labels):
    return pd.factorize(np.asarray(labels))[0].tolist()


@pytest.fixture(scope="module")
def messy():
    return fit(MESSY)


def test_mess_changes_no_theme_and_no_stored_text(messy, tmp_path):
    clean = fit(TEXTS)
    assert partition(messy.labels_) == partition(TRUTH)
    assert messy.themes_.equals(clean.themes_)
    assert [*messy.rows()["text"]] == MESSY
    assert [*messy.predict(MESSY)] == [*clean.predict(TEXTS)]
    messy.save(tmp_path / "out")
    listed = narrows.open_store(tmp_path / "out").table("set-aside").set_index(["kind", "text"])
    assert listed["rows"]["boilerplate", "Sent from my phone"] == 27
    assert listed["rows"]["mail header", "Lines: 3"] == 26
    assert len(listed) == 7


def test_a_note_shows_what_was_set_aside_and_cleaning_can_be_turned_off(tmp_path, caplog):
    caplog.set_level("INFO")
    assert "phone" not in fit(MESSY)._reader.dataset.columns
    assert "boilerplate in 27 rows, such as 'Sent from my phone'" in caplog.text
    raw = fit(MESSY, clean=False)
    assert {"phone", "div", "https"} <= {*raw._reader.dataset.columns}
    assert "repeats" not in raw.update([MESSY[1] + " ltr"]).rows()
    assert "div" in raw._reader.taxonomy().datasets[-1].columns
    with pytest.raises(narrows.InputError, match="applies to named themes"):
        narrows.sweep(TEXTS, tmp_path / "out", k=2, clean=True)


def test_only_the_clean_text_is_embedded(monkeypatch):
    seen = []

    def encode(model, texts):
        seen.extend(texts)
        return hashed_words(model, texts)

    monkeypatch.setattr("narrows.flows.stages.embed.encode", encode)
    monkeypatch.setattr("narrows.io.embeddings.embedder.encode", hashed_words)
    model = narrows.Themes(4, embed=True, n_jobs=1, settings=FEW).fit([*MESSY, "n/a"])
    assert seen[: len(TEXTS) + 1] == [*TEXTS, ""]
    assert model.labels_[-1] == -1


def test_new_boilerplate_makes_no_new_theme_and_is_known_from_then_on(messy):
    later, truth = messages(30, seed=1)
    model = deepcopy(messy).update([f"{text}\n{NOTICE}\nSent from my phone" for text in later])
    assert len(model.themes_) == 4
    assert partition(model.labels_) == partition(TRUTH + truth)
    assert "acme" not in model._reader.taxonomy().vocabulary.names
    assert model.predict([NOTICE]).tolist() == [-1]
    assert model.rows()["outlier"][len(TEXTS) :].mean() < 0.15


@pytest.mark.slow
def test_repeats_and_non_answers_change_no_theme_but_count_in_sizes():
    copies = [*TEXTS[:30] * 6, *(f"RT {text.upper()}" for text in TEXTS[:30])]
    once = fit(TEXTS[::-1], k=None)
    model = fit([*TEXTS, *copies, "n/a", "Not sure.", "-"], k=None)
    rows = model.rows()
    assert partition(rows["theme"][:160]) == partition(once.labels_[::-1])
    assert [*rows["theme"][160:]] == [*rows["theme"][:30]] * 7 + [-1] * 3
    assert [*rows["repeats"].fillna("")] == [""] * 160 + [*map(str, range(30))] * 7 + [""] * 3
    assert [*rows["text"][-3:]] == ["n/a", "Not sure.", "-"]
    sizes = rows["theme"][:-3].value_counts().sort_index()
    assert [*model.themes_.sort_values("theme")["size"]] == sorted(sizes, reverse=True) == [*sizes]
    assert {*model.themes_["terms"]} == {*once.themes_["terms"]}
    assert f"   -1    0.8%{'':21}(no theme): 3 rows" in theme_lines(model._reader)
    confidence = narrows.results.Results(model._reader).confidence()
    assert [*confidence[160:190]] == [*confidence[:30]]


def test_a_non_answer_has_no_theme_whatever_its_vector():
    texts = [*TEXTS, *["no comment"] * 20]
    model = narrows.Themes(4, n_jobs=1, settings=FEW).fit(texts, embeddings=hashed_words("", texts))
    assert {*model.labels_[160:]} == {-1}


def test_a_few_distinct_texts_all_count():
    assert partition(fit(TEXTS[:3] * 30, k=None).labels_) == [0, 1, 2] * 30


def test_repeats_stay_with_their_originals_through_updates_splits_and_forgetting():
    spam = "Win a free cruise today with our lottery and prize draw"
    model = fit([*TEXTS, *TEXTS[:20]], k=3)
    model.update([*(f"{text} !" for text in TEXTS[10:40]), *[spam] * 40])
    assert len(model.themes_) == 3
    rows = model.split(0, 2).rows()
    assert [*rows["repeats"][180:].fillna("")] == [*map(str, range(10, 40)), "", *["210"] * 39]
    assert [*rows["theme"][160:210]] == [*rows["theme"][:20], *rows["theme"][10:40]]

    rows = model.forget(["10"]).rows().set_index("id")
    assert [*rows["repeats"][["170", "180"]].fillna("")] == ["", "170"]
    leaves = model.themes_.set_index("theme")["size"].drop(0)
    assert leaves.to_dict() == rows["theme"][rows["theme"] >= 0].value_counts().to_dict()
    heir = model._reader.taxonomy().sums.sizes.sum()
    assert heir == len(TEXTS) + (rows["theme"]["210"] >= 0)
    sketches = model._reader.dataset.sketches[0]()[0].reshape(180, -1)
    assert np.flatnonzero(~sketches.any(axis=1)).tolist() == [10]


def test_an_update_says_when_growth_is_one_text_and_skips_a_batch_of_non_answers(messy, caplog):
    caplog.set_level("INFO")
    model = deepcopy(messy).update(["n/a", "Sent from my phone"])
    assert len(model.labels_) == len(TEXTS)
    model.update(["My parcel went up in flames today"] * 90 + messages(10, seed=1)[0])
    assert "; 89 of its rows repeat one text" in caplog.text


def test_a_signature_that_is_a_paragraph_has_no_theme():
    rows = fit([f"{text}\n\n{NOTICE}" for text in TEXTS], paragraphs=True).rows()
    assert {*rows["theme"][1::2]} == {-1}
    assert partition(rows["theme"][::2]) == partition(TRUTH)


@pytest.mark.slow
def test_old_and_new_rows_are_placed_alike():
    """In noise every cluster is overfitted, so the rows of the fit would differ most."""
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice([*"bcdfghklmnprt"], (3000, 6))]
    shares = 1 / np.arange(20, 3020)
    texts = [" ".join(row) for row in rng.choice(words, (1500, 40), p=shares / shares.sum())]
    model = fit(texts[:500], k=8, function_words=False)
    expected = model.predict(texts[500:])
    trends = model.update(texts[500:1000]).merge(0, 1).update(texts[1000:]).trends()
    assert {*trends["change"]} == {""}
    assert [*model.labels_[500:]] == [*expected[:1000] * (expected > 1)]


def test_a_small_theme_keeps_the_rows_that_founded_it():
    odd = ["Zebra quartz violin", "Zebra yacht umbrella", "The mower hose seeds zebra"]
    model = fit([*TEXTS, *odd], k=12, min_size=3)
    assert len({*model.labels_} - {-1}) == 12
    assert np.bincount(model.labels_ + 1)[1:].min() >= 3


@pytest.mark.parametrize("flag", ["snippets", "keep_text"])
def test_a_store_that_keeps_no_text_has_no_part_of_one(tmp_path, flag):
    def batch(seed):
        texts = messages(20, seed)[0]
        texts[0] += f" Card 4111 1111 1111 900{seed} of Zoltan{'abc'[seed]}."
        texts.append(texts[0])
        texts[1:3] = [f"{text} Account 55501234{seed}" for text in texts[1:3]]
        return pd.DataFrame({"text": [f"{text}\n{NOTICE}" for text in texts], "team": "north"})

    model = fit(batch(0), **{flag: False}).update(batch(1))
    model.save(tmp_path / "out")
    taxonomy = model._reader.taxonomy()
    for dataset in taxonomy.datasets:
        assert not any(dataset.artifact.has(f"obs/{name}") for name in ("text", "snippet"))
        assert {*dataset.columns} <= {*" ".join(TOPICS.values()).split()}
    assert ("team" in model.rows()) == (flag == "keep_text")
    files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not any(b"Acme" in path.read_bytes() for path in files)
    with pytest.raises(narrows.InputError, match="keeps no texts"):
        narrows.open_store(tmp_path / "out").table("set-aside")

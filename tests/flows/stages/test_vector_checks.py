"""Vectors reach their own rows, and only vectors of a store's space join it."""

import zlib
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from tickets import month, vague

import narrows
from narrows.flows.stages import embed
from narrows.io.embeddings import columns, embedder
from narrows.io.embeddings.agreement import agreement, dot_products
from narrows.io.embeddings.passages import passages
from narrows.io.embeddings.space import uses_other_directions
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.model.landmarks import Landmarks
from narrows.preprocess.landmarks import draw_landmarks
from narrows.preprocess.nearest import directions
from narrows.query.reader import SweepReader

FEW = {"restarts": 2}


@cache
def word_vector(word, space):
    return np.random.default_rng(zlib.crc32(f"{space} {word}".encode())).normal(size=48)


def embedded(texts, space="first"):
    return np.array([sum(word_vector(w, space) for w in text.split()) for text in texts], "f4")


def shuffled(table, seed=0):
    return table.sample(frac=1, random_state=seed)


FRAME = pd.DataFrame(month(1, each=30))[["id", "text"]]
LATER = pd.DataFrame(month(2, each=15))[["id", "text"]]
VECTORS = pd.DataFrame(embedded(FRAME["text"])).add_prefix("d")
LISTS = pd.Series([*VECTORS.to_numpy()], name="vector")
TEXTS = FRAME[["text"]]
NAMES = FRAME["id"].rename(None)


def matched(rows, vectors, **settings):
    source = Source("it", ReadOptions.parse(settings), values=rows, vectors=vectors)
    return np.vstack([*source.read().vectors.parts])


@pytest.mark.parametrize(
    ("rows", "vectors"),
    [
        (shuffled(TEXTS), shuffled(VECTORS, 1)),
        (shuffled(FRAME), shuffled(VECTORS, 1)),
        (FRAME, shuffled(VECTORS)),
        (TEXTS, shuffled(LISTS)),
        (TEXTS.set_axis(NAMES), shuffled(VECTORS.set_axis(NAMES))),
        (FRAME, shuffled(VECTORS.set_axis(FRAME["id"]))),
        (FRAME, shuffled(VECTORS.assign(doc_id=NAMES)).reset_index(drop=True)),
        (FRAME, shuffled(LISTS.to_frame().assign(id=NAMES))),
        (TEXTS[::-1], VECTORS[::-1]),
        # Only one side has an index here, so the words must tell whether it counts.
        (shuffled(TEXTS).reset_index(drop=True), shuffled(VECTORS)),
        (shuffled(TEXTS), shuffled(VECTORS).reset_index(drop=True)),
    ],
)
def test_vectors_are_matched_by_id_or_index(rows, vectors, tmp_path):
    true = embedded(rows["text"])
    assert np.array_equal(matched(rows, vectors), true)
    pd.DataFrame(vectors).to_parquet(tmp_path / "v.parquet")
    assert np.array_equal(matched(rows, None, embeddings=tmp_path / "v.parquet"), true)


@pytest.mark.parametrize("rows", [shuffled(TEXTS), TEXTS[5::2]])
def test_a_frame_that_was_sorted_or_filtered_later_finds_its_vectors(rows):
    assert np.array_equal(matched(rows, VECTORS), embedded(rows["text"]))


def test_a_missing_id_and_an_order_that_nothing_settles_are_refused():
    with pytest.raises(narrows.InputError, match="lacks 1 of the input's ids, such as '1-0-0'"):
        matched(FRAME, VECTORS.set_axis(NAMES)[1:])
    records, vectors = vague()
    with pytest.raises(narrows.InputError, match="by position or by number"):
        matched(shuffled(pd.DataFrame(records)), pd.DataFrame(vectors))


def test_an_array_in_another_order_is_refused(narrows_cli, tmp_path):
    vectors = shuffled(VECTORS).to_numpy()
    with pytest.raises(narrows.InputError, match="in another order"):
        narrows.Themes().fit(FRAME, embeddings=vectors)
    FRAME.to_csv(tmp_path / "c.csv", index=False)
    np.save(tmp_path / "v.npy", vectors)
    flags = "-o", tmp_path / "out", "--embeddings", tmp_path / "v.npy"
    narrows_cli("themes", tmp_path / "c.csv", *flags).refused("v.npy", "in another order")


def test_true_vectors_pass_with_few_rows_copies_signatures_or_words_that_are_noise():
    rng = np.random.default_rng(0)
    texts = FRAME["text"].to_numpy(object)
    vectors = VECTORS.to_numpy()
    signatures = [" ".join(f"by{sender}x{n}" for n in range(20)) for sender in range(30)]
    signed = [f"{text} {rng.choice(signatures)}" for text in texts]
    noise = [" ".join(f"w{n}" for n in rng.integers(100, size=8)) for _ in texts]
    copies = np.minimum(rng.zipf(1.2, 400), len(texts)) - 1
    cases = [(signed, vectors), (noise, vectors), (texts[copies], vectors[copies])]
    cases += [(texts[:rows], vectors[:rows]) for rows in (1, 2, 12, 60)]
    cases += [(texts, embedded(signed)), (texts, np.ones_like(vectors))]
    for words, true in cases:
        counts = csr_array(CountVectorizer().fit_transform(words))
        assert not agreement(counts, true).is_plainly_absent


def test_long_rows_have_the_same_products_as_short_ones():
    rows = np.random.default_rng(0).poisson(0.5, (5, 5000)).astype("f4")
    assert np.array_equal(dot_products(csr_array(rows), csr_array(rows[:3])), rows @ rows[:3].T)


def test_another_space_is_refused_and_a_new_subject_is_not(narrows_cli, tmp_path):
    model = narrows.Themes(6, settings=FEW).fit(FRAME, embeddings=VECTORS)
    other = embedded(LATER["text"], space="second")
    for method in model.predict, model.update:
        with pytest.raises(narrows.InputError, match="not in the space of the store's"):
            method(LATER, other)
    model.save(tmp_path / "store")
    LATER.to_csv(tmp_path / "c.csv", index=False)
    np.save(tmp_path / "v.npy", other)
    arguments = tmp_path / "store", tmp_path / "c.csv", "--embeddings", tmp_path / "v.npy"
    narrows_cli("assign", *arguments).refused("not in the space", "--refit")
    narrows_cli("update", *arguments, "--cluster", "none").refused("not in the space")

    assert min(model.predict(LATER, embedded(LATER["text"]))) >= 0
    new_subject = pd.DataFrame(month(3, sizes={9: 60}, each=0))[["id", "text"]]
    assert len(model.update(new_subject, embedded(new_subject["text"])).rows()) == 240


def test_one_vector_in_a_direction_that_the_model_never_uses_is_of_another_space():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(601, 128)).astype("f4")
    vectors -= vectors.mean(axis=1, keepdims=True)  # as a layer normalisation does
    landmarks = draw_landmarks(directions(vectors[:600]))
    assert not uses_other_directions(landmarks, vectors[600:])
    assert uses_other_directions(landmarks, vectors[600:] + 1)
    vectors[:600, 100:] = 0  # So many unused directions may belong to other subjects.
    assert not uses_other_directions(draw_landmarks(directions(vectors[:600])), vectors[600:])


class Hub:
    """Stands in for the models. Each name and revision is a space of its own, but for a copy."""

    def __init__(self, monkeypatch):
        self.revision = "first"
        self.used = []
        for module in embed, embedder:
            monkeypatch.setattr(module, "encode", self.encode)
            monkeypatch.setattr(module, "current_revision", lambda name: self.revision)

    def encode(self, model, texts):
        self.used.append((model.revision, model.way))
        return embedded(texts, (model.name.removesuffix("-copy"), model.revision))


@pytest.mark.slow
def test_the_model_s_revision_is_recorded_and_used(monkeypatch, narrows_cli, tmp_path):
    hub = Hub(monkeypatch)
    model = narrows.Themes(6, embed="some/model", settings=FEW).fit(FRAME)
    model.save(tmp_path / "store")
    FRAME[:3].to_csv(tmp_path / "c.csv", index=False)
    assign = "assign", tmp_path / "store", tmp_path / "c.csv", "--embed"
    assert len(narrows_cli(*assign, "some/model-copy").rows()) == 3
    narrows_cli(*assign, "other/model").refused("some/model at the revision first", "other/model")

    hub.revision = "second"
    narrows_cli(*assign, "some/model-copy").refused("another model")
    hub.used.clear()
    assert [*model.update(LATER).predict(FRAME)] == [*model.labels_[:180]]
    assert set(hub.used) == {("first", "whole")}
    hub.used.clear()
    model.refit(FRAME)  # The vectors of these texts are stored, but from the first revision.
    assert set(hub.used) == {("second", "whole")}
    assert len(hub.used) > 2  # The texts are in two parts, and then come the names.


def test_a_store_of_an_earlier_release_embeds_in_its_own_way(monkeypatch, narrows_cli, tmp_path):
    hub = Hub(monkeypatch)
    with monkeypatch.context() as earlier:
        earlier.setattr(columns, "with_model", lambda drawn, m, _: drawn._replace(model=m.name))
        earlier.setattr(Landmarks, "record", lambda s: {"count": len(s.points), "model": s.model})
        narrows.Themes(6, embed="some/model", settings=FEW).fit(FRAME).save(tmp_path / "store")
    dataset = SweepReader(tmp_path / "store").dataset
    assert dataset.landmarks.column_names() == [*dataset.columns[dataset.landmark_columns]]
    hub.used.clear()
    model = narrows.Themes.load(tmp_path / "store").update(LATER)
    assert (len(model.rows()), hub.used) == (270, [("first", "start")])
    hub.revision = "second"  # It was not recorded, so only the vectors can show the change.
    with pytest.raises(narrows.InputError, match="not in the space"):
        model.predict(LATER)


@pytest.mark.parametrize("text", ["", "one two", "word " * 100, "字" * 333, "a " * 40 + "b" * 900])
def test_passages_hold_the_whole_text_and_fit_the_model(text):
    def count_tokens(some):
        return sum(-(-len(word) // 4) for word in some.split())

    cut = passages(text, count_tokens, room=10)
    assert "".join(passage.text for passage in cut) == text
    assert all(passage.tokens == count_tokens(passage.text) <= 10 for passage in cut)
    assert sum(passage.text.split().count("word") for passage in cut) == text.count("word")

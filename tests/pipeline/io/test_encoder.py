"""The encoder and the choice of a model, with stand-ins for the models."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tickets import hashed_words

from narrows.errors import InputError
from narrows.io.embeddings import embedder, encoder, onnx_model
from narrows.io.embeddings.encoder import DEFAULT, Encoder, Model, encode
from narrows.io.embeddings.model_choice import PROBE, choose_model
from narrows.matrix.scratch.staging import HERE
from narrows.model.landmarks import Landmarks


class WordModel:
    width = 24
    prompt = ""
    room = 4

    def __init__(self, is_batch_invariant=True):
        self.is_batch_invariant = is_batch_invariant
        self.seen = []

    def count_tokens(self, text):
        return len(text.split())

    def vectors(self, passages, prompt):
        self.seen += passages
        return hashed_words(None, passages)


def test_a_repeated_text_is_embedded_once_while_it_is_among_the_latest(monkeypatch):
    monkeypatch.setattr(encoder, "REMEMBERED", 2)
    model = WordModel()
    remembering = Encoder(model, "whole")
    for texts in ["a", "b", "a", " "], ["a", "c"], ["a", "b"], [""]:
        assert np.array_equal(remembering.encode(texts), hashed_words(None, texts))
    assert model.seen == ["a", "b", "c", "b"]


def test_a_vector_that_depends_on_its_batch_is_not_used_for_another():
    model = WordModel(is_batch_invariant=False)
    forgetting = Encoder(model, "whole")
    forgetting.encode(["a", "b", "a"])
    forgetting.encode(["a"])
    assert model.seen == ["a", "b", "a"]


def test_the_threads_of_a_process_load_the_model_once(monkeypatch):
    loaded = []
    monkeypatch.setattr(onnx_model, "OnnxModel", lambda *how: loaded.append(how) or WordModel())
    model = DEFAULT._replace(revision="for this test")
    with ThreadPoolExecutor(4) as threads:
        vectors = [*threads.map(lambda text: encode(model, [text]), "abcdefgh")]
    assert np.array_equal(np.vstack(vectors), hashed_words(None, "abcdefgh"))
    assert loaded == [("int8", "for this test")]


@pytest.fixture
def choose(monkeypatch):
    """Choose the model for a store whose probe is so far from the one that every model gives."""
    monkeypatch.setattr(embedder, "encode", hashed_words)
    monkeypatch.setattr(embedder, "current_revision", lambda name: "latest")

    def choose(name, distance=None, model=DEFAULT.identity, **stored):
        if distance is not None:
            stored["probe"] = tuple(hashed_words(None, [PROBE])[0] * (1 + distance))
        landmarks = Landmarks(np.zeros(24), np.zeros((2, 24), np.int16), model=model, **stored)
        return choose_model(name, landmarks, embedder.StagedEmbedder(HERE))

    return choose


def test_a_store_keeps_the_precision_and_the_way_of_the_default_model(choose):
    name = "all-MiniLM-L6-v2"
    float32 = DEFAULT._replace(precision="float32")
    assert choose(name, model=None) == DEFAULT
    assert choose(name) == float32._replace(way="start")
    assert choose(name, 0, revision="old", way="whole") == float32
    assert choose(name, 0, model="a folder", way="whole") == float32
    int8 = choose(name, 0, revision="old", way="whole", precision="int8")
    assert int8 == DEFAULT._replace(revision="old")


def test_the_onnx_copy_stands_in_only_if_it_gives_the_probe(choose):
    chosen = choose(DEFAULT.name, 0.1, revision="old", way="whole")
    assert chosen == Model(DEFAULT.name, DEFAULT.identity, "old", runtime="torch")
    for distance in None, 0.1:
        with pytest.raises(InputError, match="another model"):
            choose(DEFAULT.name, distance, model="other/model")


def test_a_copy_may_differ_from_the_int8_model_by_its_rounding(choose):
    assert choose("some/copy", 0.15, precision="int8").name == "some/copy"
    with pytest.raises(InputError, match="another model"):
        choose("some/copy", 0.4, precision="int8")

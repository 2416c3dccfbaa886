"""`--embed` with the real all-MiniLM-L6-v2, which is downloaded from the Hugging Face Hub."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from driving import NARROWS, call
from planted import write_corpus
from sentence_transformers import SentenceTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from tickets import messages

import narrows
from narrows.io.embeddings import model_choice
from narrows.io.embeddings.encoder import DEFAULT, MOST_CHARACTERS, Model, encode, model_identity
from narrows.io.embeddings.hub import current_revision
from narrows.io.embeddings.onnx_model import REVISION, OnnxModel
from narrows.io.options import DEFAULT_MODEL
from narrows.query.reader import SweepReader

# No word occurs twice, so only a model can tell which belong together.
KINDS = (
    "violin cello flute oboe trumpet clarinet piano guitar harp tuba trombone saxophone",
    "mango peach banana cherry apricot papaya lemon melon pear plum grape raspberry",
    "Paris Berlin Madrid Vienna Lisbon Prague Warsaw Rome Dublin Oslo Helsinki Budapest",
)
TEXTS = [f"It is the {word}" for kind in KINDS for word in kind.split()]


def model_named(name):
    return Model(str(name), model_identity(str(name)), current_revision(str(name)))


ON_TORCH = Model(DEFAULT_MODEL, DEFAULT_MODEL)
FLOAT32 = DEFAULT._replace(precision="float32")
ODD_TEXTS = ["Ünïcödé 東京 🙂", "[SEP] a\x00b", "\u200b", " ".join(KINDS) * 9]


@pytest.mark.parametrize("model", [ON_TORCH, FLOAT32], ids=["torch", "onnx"])
def test_the_vectors_are_the_model_s_own(model):
    texts = TEXTS + ODD_TEXTS[:-1]
    vectors = encode(model, [*texts, " "])
    assert np.allclose(vectors[:-1], SentenceTransformer(DEFAULT_MODEL).encode(texts), atol=1e-5)
    assert not vectors[-1].any()


def test_the_int8_vectors_are_close_to_the_model_s_own():
    texts = TEXTS + ODD_TEXTS
    cosines = (normalize(encode(DEFAULT, texts)) * normalize(encode(ON_TORCH, texts))).sum(axis=1)
    assert cosines.min() > 0.97


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_a_vector_is_the_same_alone_and_in_a_batch(precision):
    model = OnnxModel(precision, REVISION)
    texts = TEXTS + ODD_TEXTS + messages(10)[0]
    alone = np.vstack([model.vectors([text], prompt=None) for text in texts])
    assert np.array_equal(model.vectors(texts, prompt=None), alone)


@pytest.mark.parametrize("model", [ON_TORCH, DEFAULT], ids=["torch", "onnx"])
def test_threads_share_a_model(model):
    parts = [[f"{number} {text}" for text in TEXTS[:8] + ODD_TEXTS] for number in range(8)]
    with ThreadPoolExecutor(4) as threads:
        together = [*threads.map(lambda texts: encode(model, texts), parts)]
    expected = [encode(FLOAT32, texts) for texts in parts]
    assert np.allclose(together, expected, atol=1e-5 if model is ON_TORCH else 0.05)


def test_the_default_model_needs_no_pytorch(tmp_path):
    script = f"""
import sys, narrows
model = narrows.Themes(3, embed=True).fit({TEXTS})
assert [model.predict([text])[0] for text in {TEXTS}] == [*model.labels_]
print("torch" in sys.modules)"""
    assert call(sys.executable, "-c", script, cwd=tmp_path).ok().out.strip() == "False"


@pytest.mark.parametrize("way", ["start", "whole"])
def test_a_store_that_pytorch_made_goes_on_with_the_same_vectors(way, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(model_choice, "DEFAULT", model_named(DEFAULT_MODEL)._replace(way=way))
        model = narrows.Themes(3, embed=True).fit(TEXTS)
    used = []
    monkeypatch.setattr(
        "narrows.io.embeddings.embedder.encode", lambda m, t: used.append(m) or encode(m, t)
    )
    assert [*model.predict(TEXTS)] == [*model.labels_]
    assert set(used) == {FLOAT32._replace(way=way)}


def test_a_model_by_name_on_workers_and_from_a_folder_in_process(tmp_path):
    corpus = write_corpus(tmp_path / "c.jsonl", [{"text": text} for text in TEXTS])
    call(NARROWS, "themes", corpus, "-o", tmp_path / "out", "-k", 3, "--embed", "--workers", 1).ok()
    labels = narrows.open_store(tmp_path / "out").labels()
    assert adjusted_rand_score(np.arange(36) // 12, labels) == 1
    SentenceTransformer(DEFAULT_MODEL).save(str(tmp_path / "model"))
    model = narrows.Themes(3, embed=tmp_path / "model").fit(TEXTS)
    assert [*model.predict(["banjo", "tangerine", "Stockholm"])] == [*model.labels_[::12]]
    assert adjusted_rand_score(labels, model.labels_) == 1


def test_a_folder_that_holds_no_model_is_refused(narrows_cli, corpus, tmp_path):
    (tmp_path / "empty").mkdir()
    flags = "-o", tmp_path / "out", "--embed", tmp_path / "empty"
    narrows_cli("themes", corpus, *flags).refused("Cannot load the model")


@pytest.mark.parametrize("model", [ON_TORCH, FLOAT32], ids=["torch", "onnx"])
def test_the_whole_text_counts_up_to_the_limit(model):
    disclaimer = "This message is confidential, and is meant only for the person named. " * 30
    subjects = [KINDS[0], KINDS[1]]
    texts = [disclaimer + f"{subject}. " * 8 for subject in subjects]
    cosines = normalize(encode(model, texts)) @ normalize(encode(model, subjects)).T
    assert cosines[0, 0] > cosines[1, 0] + 0.1
    assert cosines[1, 1] > cosines[0, 1] + 0.1
    earlier = encode(model._replace(way="start"), texts)
    assert np.allclose(earlier, SentenceTransformer(DEFAULT_MODEL).encode(texts), atol=1e-5)
    assert np.allclose(*earlier, atol=1e-5)
    beyond = [f"{'word':<{MOST_CHARACTERS}}{subject}" for subject in subjects]
    assert np.allclose(*encode(model, beyond), atol=1e-5)


def test_a_model_gets_its_prompt(tmp_path):
    name = "intfloat/e5-small-v2"
    transformer = SentenceTransformer(name)
    transformer.save(str(tmp_path / "copy"))
    transformer.prompts = {"query": "question: ", "document": "passage: "}
    transformer.save(str(tmp_path / "declared"))
    for model, prompt in [
        (model_named(name), "query: "),
        (model_named(tmp_path / "copy"), "query: "),
        (model_named(tmp_path / "declared"), "passage: "),
        (model_named(name)._replace(way="start"), ""),
    ]:
        expected = transformer.encode([prompt + text for text in TEXTS[:3]])
        assert np.allclose(encode(model, TEXTS[:3]), expected, atol=1e-5)


def test_the_revision_is_recorded_and_only_a_copy_of_the_model_can_stand_in(tmp_path):
    narrows.Themes(3, embed=True).fit(TEXTS).save(tmp_path / "store")
    assert re.fullmatch("[0-9a-f]{40}", SweepReader(tmp_path / "store").dataset.landmarks.revision)
    results = narrows.open_store(tmp_path / "store")
    SentenceTransformer(DEFAULT_MODEL).save(str(tmp_path / "copy"))
    assert results.assign(["banjo"], embed=tmp_path / "copy")["cluster"][0] == results.labels()[0]
    with pytest.raises(narrows.InputError, match="another model"):
        results.assign(["banjo"], embed="intfloat/e5-small-v2")

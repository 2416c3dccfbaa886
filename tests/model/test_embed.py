"""`--embed` with the real all-MiniLM-L6-v2, which is downloaded from the Hugging Face Hub."""

import numpy as np
from driving import NARROWS, call
from planted import write_corpus
from sentence_transformers import SentenceTransformer
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.io.embeddings.encoder import encode
from narrows.io.options import DEFAULT_MODEL
from narrows.query.reader import SweepReader

# No word occurs twice, so only a model can tell which belong together.
KINDS = (
    "violin cello flute oboe trumpet clarinet piano guitar harp tuba trombone saxophone",
    "mango peach banana cherry apricot papaya lemon melon pear plum grape raspberry",
    "Paris Berlin Madrid Vienna Lisbon Prague Warsaw Rome Dublin Oslo Helsinki Budapest",
)
TEXTS = [f"It is the {word}" for kind in KINDS for word in kind.split()]


def test_the_vectors_are_the_model_s_own():
    found = encode(DEFAULT_MODEL, [*TEXTS, " "])
    assert np.allclose(found[:-1], SentenceTransformer(DEFAULT_MODEL).encode(TEXTS), atol=1e-5)
    assert not found[-1].any()


def test_a_model_by_name_on_workers_and_from_a_folder_in_process(tmp_path):
    corpus = write_corpus(tmp_path / "c.jsonl", [{"text": text} for text in TEXTS])
    call(NARROWS, "themes", corpus, "-o", tmp_path / "out", "-k", 3, "--embed", "--workers", 1).ok()
    labels = narrows.open_store(tmp_path / "out").labels()
    assert adjusted_rand_score(np.arange(36) // 12, labels) == 1
    SentenceTransformer(DEFAULT_MODEL).save(str(tmp_path / "model"))
    model = narrows.Themes(3, embed=tmp_path / "model").fit(TEXTS)
    assert [*model.predict(["banjo", "tangerine", "Stockholm"])] == [*labels[::12]]
    model.save(tmp_path / "saved")
    stores = (SweepReader(tmp_path / name) for name in ("out", "saved"))
    assert len({reader.sweep.fingerprint for reader in stores}) == 1


def test_a_folder_that_holds_no_model_is_refused(narrows_cli, corpus, tmp_path):
    (tmp_path / "empty").mkdir()
    flags = "-o", tmp_path / "out", "--embed", tmp_path / "empty"
    narrows_cli("themes", corpus, *flags).refused("Cannot load the model")

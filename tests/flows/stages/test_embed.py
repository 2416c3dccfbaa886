"""Embeddings from files, columns and a model, as landmark columns."""

import sys

import numpy as np
import pandas as pd
import pytest
from planted import write_corpus
from sklearn.metrics import adjusted_rand_score
from tickets import hashed_words, tickets, vague

import narrows
from narrows.flows.stages import embed, ingest
from narrows.io.embeddings import columns, embedder
from narrows.preprocess import landmarks, nearest
from narrows.query.reader import SweepReader
from narrows.taxonomy.naming.subject import CHOICES

QUICK = "-k", 4, "--restarts", 2


def fingerprint(narrows_cli, input, store, *flags):
    narrows_cli("themes", input, "-o", store, "--prepare-only", *flags).ok()
    return SweepReader(store).sweep.fingerprint


def test_embeddings_find_what_the_words_do_not_and_new_rows_meet_the_same_landmarks(
    narrows_cli, tmp_path
):
    files = {}
    for seed, name in enumerate(["old", "new"]):
        records, vectors = vague(seed=seed)
        np.save(tmp_path / f"{name}.npy", vectors)
        files[name] = (
            write_corpus(tmp_path / f"{name}.jsonl", records),
            "--embeddings",
            tmp_path / f"{name}.npy",
        )
    store, truth = tmp_path / "out", [record["label"] for record in records]
    shown = narrows_cli("themes", *files["old"], "-o", store, *QUICK).ok().out
    labels = narrows.open_store(store).labels()
    assert adjusted_rand_score(truth, labels) == 1
    tables = [
        narrows_cli("export", store, "--what", w).ok().out for w in ("terms", "clusters", "tree")
    ]
    assert not any(
        "#landmark" in text
        for text in (shown, *tables, narrows_cli("report", store, "-o", "-").out)
    )
    assert [int(row["cluster"]) for row in narrows_cli("assign", store, *files["new"]).rows()] == [
        *labels
    ]

    narrows_cli("rerun", store, *files["new"], "-o", tmp_path / "next").ok()
    assert (
        SweepReader(tmp_path / "next").dataset.landmarks.key
        == SweepReader(store).dataset.landmarks.key
    )
    (tmp_path / "old.npy").unlink()
    narrows_cli("rerun", store, "-o", tmp_path / "copy").ok()
    assert [*narrows.open_store(tmp_path / "copy").labels()] == [*labels]

    for command in ("assign", store), ("rerun", "-o", tmp_path / "never", store):
        narrows_cli(*command, files["new"][0]).refused("these rows need theirs")
        np.save(tmp_path / "new.npy", vague(width=9)[1])
        narrows_cli(*command, *files["new"]).refused("have 9 numbers each, and the store's have 16")


def test_every_way_to_give_the_vectors_gives_the_same_matrix(narrows_cli, tmp_path, monkeypatch):
    records, vectors = vague()
    frame, store = pd.DataFrame(records), tmp_path / "out"
    corpus, whole = write_corpus(tmp_path / "c.jsonl", records), frame.assign(v=vectors.tolist())
    np.save(tmp_path / "v.npy", vectors.astype("f8"))
    whole[["id", "v"]][::-1].to_parquet(tmp_path / "by_id.parquet")
    pd.DataFrame(vectors).add_prefix("d").to_parquet(tmp_path / "wide.parquet")
    whole.to_parquet(tmp_path / "all.parquet")
    whole.to_csv(tmp_path / "all.csv")
    write_corpus(tmp_path / "all.jsonl", whole.to_dict("records"))
    ways = [(corpus, tmp_path / name) for name in ("v.npy", "by_id.parquet", "wide.parquet")]
    ways += [(tmp_path / f"all.{ending}", "v") for ending in ("parquet", "csv", "jsonl")]
    found = {fingerprint(narrows_cli, input, store, "--embeddings", given) for input, given in ways}
    monkeypatch.setattr(ingest, "SMALL_SECONDS", 0)
    monkeypatch.setattr("narrows.io.embeddings.given.PART", 7)
    found.add(fingerprint(narrows_cli, corpus, tmp_path / "staged", "--embeddings", ways[0][1]))
    assert len(found) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda v: v[1:], "has 159 vectors, and the input has 160 rows"),
        (lambda v: np.where(np.arange(160)[:, None] == 6, np.nan, v), "row 7 has NaN"),
        (lambda v: v[:, 0], "shape (rows, width)"),
        (lambda v: 0 * v, "all the same or zero"),
        (lambda v: np.array([*v[:-1], None], object), "v.npy"),
    ],
)
def test_bad_vectors(narrows_cli, tmp_path, change, message):
    records, vectors = vague()
    np.save(tmp_path / "v.npy", change(vectors))
    corpus = write_corpus(tmp_path / "c.jsonl", records)
    narrows_cli(
        "themes", corpus, "-o", tmp_path / "out", "--embeddings", tmp_path / "v.npy"
    ).refused(message)


@pytest.mark.slow
def test_embedding_resumes_and_is_not_repeated_for_other_words(narrows_cli, tmp_path, monkeypatch):
    seen, most = [], [2]

    def encode(model, texts):
        if len(seen) >= most[0]:
            raise narrows.InputError("The model broke.")
        seen.append(texts)
        return hashed_words(model, texts)

    for module in embed, embedder:
        monkeypatch.setattr(module, "encode", encode)
        monkeypatch.setattr(module, "current_revision", lambda name: "first")
    monkeypatch.setattr(columns, "PART", 40)
    corpus, store = write_corpus(tmp_path / "c.jsonl", tickets()), tmp_path / "out"
    command = "themes", corpus, "-o", store, *QUICK, "--embed", "--cluster", "none"
    narrows_cli(*command).refused("The model broke.")
    most[0] = 99
    narrows_cli(*command).ok()
    first = narrows.open_store(store)
    narrows_cli(*command, "--drop-words", "odd").ok()
    # The model's probe follows the texts, and then come only the names that it is to judge.
    assert [*map(len, seen[:5])] == [40, 40, 40, 40, 1]
    assert max(map(len, seen[5:])) <= CHOICES
    rows = narrows_cli("assign", store, corpus).rows()
    assert [int(row["cluster"]) for row in rows] == [*narrows.open_store(store).labels()]
    narrows_cli("prune", store, first.sweep, "--leftovers", "--yes").ok()
    assert len([*store.glob("embeddings/*-*")]) == 5
    narrows_cli("prune", store, narrows.open_store(store).sweep, "--yes").ok()
    assert not [*store.glob("embeddings/*-*")]


def test_a_non_answer_gets_no_landmarks_whatever_its_vector(monkeypatch):
    monkeypatch.setattr("narrows.io.embeddings.given.PART", 7)
    monkeypatch.setattr(columns, "MEASURED_AT_ONCE", 20)
    records, vectors = vague()
    texts = [record["text"] for record in records]
    texts[100] = "n/a"
    model = narrows.Themes(4, settings={"restarts": 2}).fit(texts, embeddings=vectors)
    assert np.flatnonzero(model.labels_ < 0).tolist() == [100]


def test_a_store_keeps_the_cells_of_its_landmarks(tmp_path, monkeypatch):
    monkeypatch.setattr(landmarks, "USUAL_LANDMARKS", 20)
    monkeypatch.setattr(landmarks, "ROWS_PER_LANDMARK", 2)
    monkeypatch.setattr(nearest, "CELL", 1)
    records, vectors = vague()
    frame = pd.DataFrame(records)
    model = narrows.Themes(4, settings={"restarts": 2}).fit(frame, embeddings=vectors)
    model.save(tmp_path / "store")
    assert len(SweepReader(tmp_path / "store").dataset.landmarks.cells) > nearest.PROBED_CELLS
    assert adjusted_rand_score(frame["label"], model.labels_) == 1
    placed = narrows.Themes.load(tmp_path / "store").predict(frame, embeddings=vectors)
    assert [*placed] == [*model.labels_]


@pytest.mark.parametrize(
    ("model", "package", "extra"),
    [((), "onnxruntime", "embed"), (("some/model",), "sentence_transformers", "models")],
)
def test_without_the_extra_the_message_names_it(
    narrows_cli, corpus, tmp_path, monkeypatch, model, package, extra
):
    monkeypatch.setitem(sys.modules, package, None)
    flags = "-o", tmp_path / "out", "--embed", *model
    narrows_cli("themes", corpus, *flags).refused(f"extra '{extra}'")

"""Clustering words, using their classes, and inputs that are not files."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sparse
from driving import write_matrix
from planted import THEMES, documents, topics, write_corpus
from scipy.sparse import csr_matrix
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.flows.config.sweep import IN_MEMORY, Config
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.io.source import Source

PARTS = ["a the every", "dog cat owl fox", "sees likes bites", "in on under"]
QUICK = ("--restarts", 2, "--recombine", 0)


def test_words_fall_into_their_parts_of_speech(narrows_cli, tmp_path):
    rng, out = np.random.default_rng(0), tmp_path / "out"
    lines = [" ".join(rng.choice(PARTS[p].split()) for p in (0, 1, 2, 3, 0, 1)) for _ in range(300)]
    (tmp_path / "c.txt").write_text("\n".join(lines))
    ran = narrows_cli("run", tmp_path / "c.txt", "-o", out, "--rows", "words", "-k", 4, *QUICK).ok()
    rows = narrows_cli("export", out, "--what", "clusters").rows()
    assert {frozenset(row["terms"].split(", ")) for row in rows} == {
        frozenset(p.split()) for p in PARTS
    }
    assert ("the _" in rows[0]["contexts"], "13 rows, 26 columns" in ran.err) == (True, True)
    (tmp_path / "new.txt").write_text("the wolf sees in a cat")
    placed = {
        row["id"]: row["cluster"] for row in narrows_cli("assign", out, tmp_path / "new.txt").rows()
    }
    assert placed["wolf"] == placed["cat"] != placed["sees"]


def test_word_classes_replace_the_features_of_documents(narrows_cli, corpus, tmp_path):
    words, out = tmp_path / "words", tmp_path / "out"
    narrows_cli(
        "run", corpus, "-o", words, "--transpose", "-k", "4,6", "--no-held-out", *QUICK
    ).ok()
    command = ("run", corpus, "-o", out, "-k", 4, "--word-classes", words, *QUICK)
    narrows_cli(*command).refused("--word-classes-k one of: 4, 6")
    assert "120 rows, 4 columns" in narrows_cli(*command, "--word-classes-k", 4).ok().err
    labels = narrows.open_store(out).labels()
    assert adjusted_rand_score([record["label"] for record in documents()], labels) == 1
    words.rename(tmp_path / "gone")
    new = write_corpus(tmp_path / "new.jsonl", [{"text": text} for text in THEMES.values()])
    assert narrows.open_store(out).assign(new)["cluster"].tolist() == labels[::30].tolist()


def test_another_store_is_an_input(narrows_cli, corpus, tmp_path):
    flags = ("-k", 3, *QUICK)
    first = narrows_cli("run", corpus, "-o", tmp_path / "a", "--label-column", "label", *flags).ok()
    assert narrows_cli("run", tmp_path / "a", "-o", tmp_path / "b", *flags).ok().out == first.out
    assert narrows.open_store(tmp_path / "a").sweep == narrows.open_store(tmp_path / "b").sweep


X = topics(boost=2)[0].toarray()
IN_PYTHON = {
    "scipy": csr_matrix,
    "pydata": sparse.COO.from_numpy,
    "pandas": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: float}),
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(int, 0)),
    "dask": lambda X: da.from_array(X, (70, 25)),
    "dask of sparse": lambda X: da.from_array(X, (70, -1)).map_blocks(sparse.COO.from_numpy),
    "dask of scipy": lambda X: da.from_array(X, (70, -1)).map_blocks(csr_matrix),
}


@pytest.mark.parametrize("convert", IN_PYTHON.values(), ids=IN_PYTHON)
def test_a_matrix_from_python(convert, scheduler, tmp_path):
    expected = narrows.SIB(4, 0, n_init=1, recombine=0).fit_predict(X).tolist()
    assert narrows.SIB(4, 0, n_init=1, recombine=0).fit_predict(convert(X)).tolist() == expected
    settings = {"k": 4, "restarts": 1, "recombine": 0, "scheduler": scheduler}
    config = Config.parse({"input": IN_MEMORY, "output": tmp_path, **settings})
    run_sweep(Workspace(config, Source(IN_MEMORY, config, values=convert(X))))
    assert narrows.open_store(tmp_path).labels().tolist() == expected


def test_a_data_frame_is_assigned_by_its_names(narrows_cli, tmp_path):
    frame = pd.DataFrame(X, columns=[f"w{j}" for j in range(60)]).rename(index="r{}".format)
    given = write_matrix(tmp_path / "m", X, frame.columns)
    narrows_cli("run", *given, "-o", tmp_path / "out", "-k", 4, *QUICK).ok()
    results = narrows.open_store(tmp_path / "out")
    placed = results.assign(frame.iloc[:, ::-1])
    assert (placed["id"][0], placed["cluster"].tolist()) == (
        "r0",
        results.assign(X)["cluster"].tolist(),
    )

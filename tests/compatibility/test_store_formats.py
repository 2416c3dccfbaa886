"""A store of every format version opens, whole."""

import shutil
from pathlib import Path

import pandas as pd
from planted import documents, views, write_corpus
from sklearn.metrics import adjusted_rand_score
from tickets import month

import narrows
from narrows.store.root import Store


def test_format_1(format_1, narrows_cli):
    """Made from `documents(12)`, with -k 2,4 --restarts 2 --label-column label
    -m sib,ib,pairwise,aib,two-way --set pairwise.top=5."""
    narrows_cli("verify", format_1).ok()
    report = narrows_cli("status", format_1, "--json").ok().json()
    assert report["runs"] == {"planned": 18, "done": 18, "failed": 0}
    results = narrows.open_store(format_1)
    records = documents(12)
    assert results.ids.tolist() == [record["id"] for record in records]
    for method in "sib", "ib", "pairwise", "aib", "two-way":
        assert adjusted_rand_score([r["label"] for r in records], results.labels(method, 4)) == 1
    assert results.memberships("ib", 4).argmax(axis=1).tolist() == results.labels("ib", 4).tolist()
    assert (results.linkage("aib").shape, len(results.blocks("two-way", 4))) == ((11, 4), 16)
    assert len(results.splits("ib")) == 7
    assert results.hierarchy("sib")["k"].tolist() == [2, 2, 4, 4, 4, 4]
    assert results.matrix.compute().nnz == report["dataset"]["nonzeros"]


def test_the_further_matrices_of_format_1(format_1):
    """Its other sweeps have a reduction, constraints and groups; directed ties; a second view."""
    kmeans, blockmodel, associative = (
        narrows.open_store(format_1, name)
        for name in ("904f9708a19f", "c0d9f5b9eb40", "6c2881b6d2e5")
    )
    texts = [record["text"] for record in documents(12)]
    assert kmeans.assign(texts)["cluster"].tolist() == kmeans.labels().tolist()
    assert kmeans.clusters()["seed"][kmeans.labels()[0]] == "a"
    assert kmeans.analogies()[["size:a", "size:b"]].sum().tolist() == [6, 6]
    assert sorted(blockmodel.blocks()["density"]) == [0] * 6 + [1] * 3
    assert associative.blocks()["count"].sum() == 24
    assert associative.assign(views(24)[0])["cluster"].tolist() == associative.labels().tolist()


def test_a_sweep_of_format_1_goes_on_without_refitting(format_1, narrows_cli, tmp_path):
    corpus = write_corpus(tmp_path / "corpus.jsonl", documents(12))
    command = "run", corpus, "-o", format_1, "-m", "sib,ib", "-k", "2,4", "--label-column", "label"
    assert "8 already done, 0 to do" in narrows_cli(*command, "--restarts", 2).ok().err
    # Restarts of two versions of `ib` are never mixed.
    assert "4 already done, 8 to do" in narrows_cli(*command, "--restarts", 3).ok().err
    assert Store(format_1).format == 1
    assert len([*format_1.glob("runs/*/rows")]) == len([*format_1.glob("runs/*-*")])
    narrows_cli("verify", format_1).ok()


def test_format_2(narrows_cli, tmp_path):
    """Made from `documents(12)`, with -k 2,4 --restarts 2 --label-column label -m sib,ib."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-2.zip", tmp_path)
    narrows_cli("verify", tmp_path).ok()
    results, records = narrows.open_store(tmp_path), documents(12)
    assert (Store(tmp_path).format, len(results.runs)) == (2, 8)
    for method in "sib", "ib":
        assert adjusted_rand_score([r["label"] for r in records], results.labels(method, 4)) == 1
    assert results.memberships("ib", 4).argmax(axis=1).tolist() == results.labels("ib", 4).tolist()
    assigned = results.assign([record["text"] for record in records], "sib", 4)
    assert assigned["cluster"].tolist() == results.labels("sib", 4).tolist()


def test_format_2_with_themes_that_were_updated_and_edited(narrows_cli, tmp_path):
    """Made from `month(1, each=10)` with k=6, `month(2, each=5)`, and then one new name."""
    shutil.unpack_archive(Path(__file__).parents[1] / "data/format-2-themes.zip", tmp_path)
    narrows_cli("verify", tmp_path).ok()
    model, later = narrows.Themes.load(tmp_path), pd.DataFrame(month(3, each=5))
    assert (len(model.log()), len(model.rows()), model.themes_["name"][0]) == (3, 90, "Mine")
    assert len(narrows.open_store(tmp_path, revision=0).table("rows")) == 60
    rows = model.undo().update(later).rows()
    assert (len(rows), adjusted_rand_score(rows["label"], rows["theme"])) == (120, 1)

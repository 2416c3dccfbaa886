"""Reading a store: exports, `open_store`, and other programs."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sparse
import xarray
import zarr
from planted import documents, topics, write_corpus

import narrows
from narrows.matrix import blocked as blocks

X = topics(boost=2)[0]


@pytest.fixture
def store(narrows_cli, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 400)
    sp.save_npz(tmp_path / "m.npz", X)
    out = tmp_path / "out"
    narrows_cli(
        "run", tmp_path / "m.npz", "-o", out, "-k", "2,4", "--restarts", 3, "--seed", 5
    ).ok()
    return out


def test_open_store_gives_results_in_input_order(store):
    results = narrows.open_store(store)
    runs = results.runs.query("k == 4")
    model = narrows.SIB(4, random_state=5, n_init=3).fit(X)
    assert results.labels("sib", 4).tolist() == model.labels_.tolist()
    assert runs["objective"].max() == model.score_
    assert results.clusters(k=4)["size"].tolist() == np.bincount(model.labels_).tolist()
    assert results.ids.tolist() == [str(i) for i in range(200)]
    matrix = results.matrix.compute()
    assert isinstance(matrix, sparse.COO)
    assert np.array_equal(matrix.todense(), X.toarray())


def test_other_programs_read_the_store(narrows_cli, store):
    report = narrows_cli("status", store, "--json").ok().json()
    cells = anndata.read_zarr(report["dataset"]["path"])
    assert np.array_equal(cells.X.toarray(), X.toarray()[cells.obs["position"]])
    assert cells.obs_names.tolist() == [str(i) for i in cells.obs["position"]]
    view = xarray.open_zarr(report["summary"], group="sib", consolidated=False)
    assert view["labels"].sel(k=4).values.tolist() == narrows.open_store(store).labels(k=4).tolist()
    members = dict(zarr.open_group(store, mode="r").members(max_depth=None))
    assert sum(name.startswith("runs/") and name.endswith("/rows") for name in members) == 6


@pytest.mark.parametrize(
    "what", ["labels", "clusters", "hierarchy", "tree", "levels", "confidence", "runs"]
)
def test_every_format_holds_the_same_table(narrows_cli, store, tmp_path, what):
    command = ("export", store, "-k", 4, "--what", what)
    narrows_cli(*command, "-o", tmp_path / "t.parquet").ok()
    lines = narrows_cli(*command, "--format", "jsonl").ok().out.splitlines()
    records = [json.loads(line) for line in lines]
    parquet = pd.read_parquet(tmp_path / "t.parquet")
    assert parquet.astype(object).where(parquet.notna(), None).to_dict("records") == records
    as_text = [{k: "" if v is None else str(v) for k, v in record.items()} for record in records]
    assert narrows_cli(*command).rows() == as_text


def test_export_lists_the_choices_and_overwrites_only_on_request(narrows_cli, store, tmp_path):
    narrows_cli("export", store, "-k", 3).refused("no result at k = 3")
    narrows_cli("export", store, "-m", "ib").refused("-m one of: sib")
    narrows_cli("export", store, "--sweep", "zz").refused("--sweep one of")
    file = tmp_path / "labels.csv"
    narrows_cli("export", store, "-k", 2, "-o", file).ok()
    narrows_cli("export", store, "-k", 2, "-o", file).ok()
    narrows_cli("export", store, "-k", 4, "-o", file).refused("--overwrite")
    narrows_cli("export", store, "-k", 4, "-o", file, "--overwrite").ok()


def test_ids_stay_text_in_a_spreadsheet(narrows_cli, tmp_path):
    ids = ["=1+1", "@x", "-2+3", " +a", "-5", "007", "NA", 'a,"b"', "two\rlines", "é\n"]
    records = [record | {"id": name} for record, name in zip(documents(10), ids, strict=True)]
    out = tmp_path / "out"
    narrows_cli("run", write_corpus(tmp_path / "c.jsonl", records), "-o", out, "-k", 2).ok()
    exported = [row["id"] for row in narrows_cli("export", out).rows()]
    assert exported == [f"'{name}" for name in ids[:4]] + ids[4:]
    lines = narrows_cli("export", out, "--export-format", "jsonl").out.splitlines()
    assert [json.loads(line)["id"] for line in lines] == ids


def test_names_cannot_drive_the_terminal(narrows_cli, tmp_path):
    sp.save_npz(tmp_path / "m.npz", X)
    (tmp_path / "names").write_text("".join(f"\x1b[2J[red]{j}\n" for j in range(60)))
    flags = ("-o", tmp_path / "out", "-k", 2, "--column-names", tmp_path / "names")
    printed = narrows_cli("run", tmp_path / "m.npz", *flags).ok().out
    assert "\\x1b[2J[red]" in printed
    assert "\x1b" not in printed

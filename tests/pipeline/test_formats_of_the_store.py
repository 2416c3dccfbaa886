"""A store of every format version opens, whole."""

import zipfile

from driving import ROOT
from planted import documents
from sklearn.metrics import adjusted_rand_score

import narrows


def test_format_1(tmp_path, narrows_cli):
    """Made from `documents(12)`, with -k 2,4 --restarts 2 --label-column label
    -m sib,ib,pairwise,aib,two-way --set pairwise.top=5."""
    with zipfile.ZipFile(ROOT / "tests/data/format-1.zip") as archive:
        archive.extractall(tmp_path)
    report = narrows_cli("status", tmp_path, "--json").ok().json()
    assert report["runs"] == {"planned": 18, "done": 18, "failed": 0}
    results = narrows.open_store(tmp_path)
    records = documents(12)
    assert results.ids.tolist() == [record["id"] for record in records]
    for method in "sib", "ib", "pairwise", "aib", "two-way":
        assert adjusted_rand_score([r["label"] for r in records], results.labels(method, 4)) == 1
    assert results.memberships("ib", 4).argmax(axis=1).tolist() == results.labels("ib", 4).tolist()
    assert (results.linkage("aib").shape, len(results.blocks("two-way", 4))) == ((11, 4), 16)
    assert len(results.splits("ib")) == 7
    assert results.hierarchy("sib")["k"].tolist() == [2, 2, 4, 4, 4, 4]
    assert results.matrix.compute().nnz == report["dataset"]["nonzeros"]

"""`narrows export`."""

import json

import pandas as pd
import pytest
import scipy.sparse as sp
from planted import documents, topics, write_corpus

X = topics(boost=2)[0]


@pytest.fixture
def store(finished):
    return finished.store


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
    narrows_cli("export", store, "-k", 7).refused("no result at k = 7")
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


def test_a_result_is_not_written_to_a_url(narrows_cli, store):
    narrows_cli("export", store, "-o", "memory://labels.csv").refused("local files only")

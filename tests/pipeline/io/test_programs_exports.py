"""What other programs export: references, chats, and R's lists of names."""

import json

import numpy as np
import pandas as pd
import pytest
from reading import read, refused, write_tenx

from narrows.io.options import ReadOptions
from narrows.io.other_columns import unpack_fields
from narrows.io.source import Source

REFERENCES = {
    "a.ris": (
        "Provider: A library\n\nTY  - JOUR\nTI  - Red foxes\nAU  - Ames, A\nAU  - Bell, B\n"
        "AB  - They hunt\nat night.\nPY  - 2019/05/01/\nDO  - 10.1/fox\nER  - \n\n"
        "TY  - BOOK\nT1  - Grey owls\nER  -\n"
    ),
    "a.nbib": (
        "PMID- 11\nDP  - 2019 May\nTI  - Red foxes\nAB  - They hunt\n      at night.\n"
        "FAU - Ames, A\nAU  - Ames A\nFAU - Bell, B\nAID - S01 [pii]\nAID - 10.1/fox [doi]\n\n"
        "PMID- 12\nTI  - Grey owls\n"
    ),
    "a.ciw": (
        "\ufeffFN An index\nVR 1.0\nPT J\nAU Ames, A\n   Bell, B\nTI Red\n   foxes\n"
        "AB They hunt at night.\nPY 2019\nDI 10.1/fox\nER\n\nPT B\nTI Grey owls\nER\n\nEF\n"
    ),
    "a.enw": (
        "%0 Journal Article\n%T Red foxes\n%A Ames, A\n%A Bell, B\n%X They hunt at night.\n"
        "%D 2019\n%R 10.1/fox\n\n%0 Book\n%T Grey owls\n"
    ),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_tagged_export_has_a_row_for_each_record(tmp_path, name):
    for path in tmp_path / name, tmp_path / "saved.txt":
        rows = read(path, REFERENCES[name], keep_columns=True).rows
        assert list(rows["snippet"]) == ["Red foxes They hunt at night.", "Grey owls"]
        fields = unpack_fields(rows["fields"])
        first = [fields[column][0] for column in ("authors", "year", "doi")]
        assert first == ["Ames, A; Bell, B", "2019", "10.1/fox"]


def test_a_folder_of_tagged_exports(tmp_path):
    for name, content in REFERENCES.items():
        (tmp_path / f"{name}.txt").write_text(content, encoding="utf-8")
    assert read(tmp_path).values.shape[0] == 8
    assert read(tmp_path, format="files").values.shape[0] == 4
    (tmp_path / "notes.txt").write_text("My notes\n")
    with refused("notes.txt starts with no record"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.bib", "@article{ames,\n title={Red foxes}\n}\n"),
        ("a.txt", "Exported today\n@ARTICLE{ames2019,\n title={Red foxes}\n}\n"),
        ("a.txt", "Title: Red foxes\nYear: 2019\nAbstract: They hunt.\n\n" * 2),
        ("a.txt", "1. Nature. 2019.\n\nRed foxes\n\nThey hunt.\n\nPMID: 11\n\n" * 2),
    ],
)
def test_references_in_other_forms_are_refused(tmp_path, name, content):
    with refused("as RIS or CSV"):
        read(tmp_path / name, content)


@pytest.mark.parametrize(
    "content",
    ["PT reports pain\nBP is high\n", "Abstract: red fox\nAbstract: owl\n", "@ann hi\n@bo {hi},\n"],
)
def test_prose_is_not_taken_for_references(tmp_path, content):
    assert read(tmp_path / "t.txt", content).values.shape[0] == 2


PIECES = {
    "a red fox": "a red fox",
    "an unseen owl": ["an un", {"type": "bold", "text": "seen"}, " owl"],
    "one hare two stoats": [
        {"type": "text", "text": "one hare"},
        {"type": "image_url", "image_url": {"url": "hare.png"}},
        {"type": "text", "text": "two stoats"},
    ],
    "deep mole": {"type": "doc", "content": [{"type": "p", "content": [{"text": "deep mole"}]}]},
    "": [{"type": "sticker"}],
}


def test_a_text_may_be_a_list_of_pieces(tmp_path):
    records = [{"text": pieces} for pieces in PIECES.values()]
    as_lines = "\n".join(map(json.dumps, records))
    readings = [
        read(tmp_path / "t.json", json.dumps({"name": "Chat", "messages": records})),
        read(tmp_path / "t.jsonl", as_lines),
        Source("x", ReadOptions(), values=pd.DataFrame(records)).read(),
        Source("x", ReadOptions(), values=[*PIECES.values()]).read(),
    ]
    for reading in readings:
        assert list(reading.rows["snippet"]) == [*PIECES]
    with refused("line 1: 'text' is a string, so it has no 'text.0.'. Give --text-column text"):
        read(tmp_path / "t.jsonl", text_column="text[0]")


def test_pieces_in_parquet_and_under_a_usual_name(tmp_path):
    pieces = [[{"type": "text", "text": "red fox"}], [{"type": "text", "text": "grey owl"}]]
    frame = pd.DataFrame({"role": "user", "content": pieces})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for name in "t.parquet", "t.jsonl":
        reading = read(tmp_path / name, find_columns=True)
        assert list(reading.rows["snippet"]) == ["red fox", "grey owl"]


def test_an_object_without_text_is_still_refused(tmp_path):
    with refused("'text' is an object.*text.en"):
        read(tmp_path / "t.jsonl", '{"text": {"en": "red fox"}}\n' * 2)


@pytest.mark.parametrize(
    ("barcodes", "features"),
    [
        ('"1"\t"AC-1"\n"2"\t"GT-1"\n', '"1"\t"E1"\t"ACTB"\n"2"\t"E2"\t"MYC"\n'),
        ('"x"\n"1" "AC-1"\n"2" "GT-1"\n', '"V1" "V2"\n"1" "E1" "ACTB"\n"2" "E2" "MYC"\n'),
        ('"","x"\n"4","AC-1"\n"9","GT-1"\n', '"","x"\n"1","ACTB"\n"2","MYC"\n'),
        ("x\n1 AC-1\n2 GT-1\n", "1 E1 ACTB\n2 E2 MYC\n"),
        ("\t0\n0\tAC-1\n1\tGT-1\n", "0\tE1\tACTB\tGene Expression\n1\tE2\tMYC\tGene Expression\n"),
        ("AC-1\nGT-1\n", "60\tACTB\tGene Expression\n4609\tMYC\tGene Expression\n"),
    ],
)
def test_row_numbers_in_10x_lists_are_not_names(tmp_path, barcodes, features):
    write_tenx(tmp_path, np.array([[1, 2], [0, 3]]))
    (tmp_path / "barcodes.tsv").write_text(barcodes)
    (tmp_path / "features.tsv").write_text(features)
    reading = read(tmp_path)
    assert (reading.rows["id"], reading.columns) == (["AC-1", "GT-1"], ["ACTB", "MYC"])


def test_row_numbers_in_a_file_of_names(tmp_path):
    np.save(tmp_path / "m.npy", np.eye(2))
    (tmp_path / "rows.txt").write_text('"x"\n"1" "red fox"\n"2" "owl"\n')
    (tmp_path / "columns.txt").write_text("1 May\n2 June\n")
    files = {"row_names": str(tmp_path / "rows.txt"), "column_names": str(tmp_path / "columns.txt")}
    reading = read(tmp_path / "m.npy", **files)
    assert (reading.rows["id"], reading.columns) == (["red fox", "owl"], ["1 May", "2 June"])

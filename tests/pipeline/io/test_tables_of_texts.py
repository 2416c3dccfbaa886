"""Tables of texts as programs write them: delimiters, headers, ids, workbooks, Parquet and JSON."""

import json
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import annotations, dense, notes, read, refused

from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.io.tables.delimited import open_delimited

TEXTS = ["goal, match; coach", 'oven "flour"', "orbit, rocket, planet"]
FRAME = pd.DataFrame({"id": [*"abc"], "text": TEXTS})
READ = {"id": [*"abc"], "snippet": TEXTS}

WORDS = st.sampled_from(
    ["the", "text", "id", "goal", "café", "naïve", "1,200", "3.5", "won't", "κύμα", "NA", "O'Neil"]
)
MARKS = st.sampled_from(
    [" ", " ", ", ", ",", "; ", ";", '" ', ' "', ". ", "\n", "\n\n", " | ", "\t"]
)
PROSE = st.lists(st.tuples(WORDS, MARKS).map("".join), max_size=12).map(
    lambda s: "".join(s).strip()
)


@settings(max_examples=400)
@given(
    st.lists(PROSE, min_size=1, max_size=70),
    st.sampled_from([(",", "csv"), (";", "csv"), ("\t", "tsv"), ("\t", "csv"), ("|", "csv")]),
    st.sampled_from(["text", "id text", "text id", "id text title", "n text", "id body"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_prose_that_pandas_writes_is_read_back_exactly(
    tmp_path_factory, texts, dialect, header, newline, index
):
    delimiter, ending = dialect
    columns = {"id": [f"r{i}" for i in range(len(texts))], "n": [*map(str, range(len(texts)))]}
    frame = pd.DataFrame({name: columns.get(name, texts) for name in header.split()})
    path = tmp_path_factory.getbasetemp() / f"prose.{ending}"
    frame.to_csv(path, sep=delimiter, index=index, lineterminator=newline)

    def cells(**options):
        table = open_delimited(
            path, ReadOptions.parse(options), "body" * ("body" in header) or "text"
        )
        assert table.header[index:] == header.split()
        return [line[index:] for batch in table.batches for line in batch.cells.tolist()]

    expected = [line for line in frame.to_numpy().tolist() if index or any(line) or len(line) == 1]
    expected = [line for line in expected if index or len(line) == 1 or line != header.split()]
    try:
        assert cells() == expected
    except ValueError as error:  # A quoted line break in TSV can look like a further record.
        assert (delimiter, "runs on into the next line" in str(error)) == ("\t", True)
        assert cells(quotes=True) == expected


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("t.tsv", "id\ttext\n" + "".join(map("{}\t{}\n".format, "abc", TEXTS)), {}),
        ("t.csv", "Export, March\n\n" + FRAME.to_csv(index=False), {}),
        ("t.csv", "Export, March\n" + FRAME.to_csv(index=False), {}),
        ("t.csv", "Export, March\n\n" + FRAME.to_csv(index=False, sep=";"), {}),
        ("t.csv", FRAME.to_csv(index=False, sep=";", quotechar="'"), {"quote_char": "'"}),
        (
            "t.csv",
            FRAME.to_csv(index=False, doublequote=False, escapechar="\\"),
            {"escape_char": "\\"},
        ),
        ("t.json", FRAME.to_json(orient="records"), {}),
        ("t.json", FRAME.to_json(orient="records", indent=2), {}),
        ("t.json", FRAME.to_json(), {}),
        ("t.json", FRAME.to_json(orient="split"), {}),
        ("t.json", FRAME.to_json(orient="table"), {}),
        ("t.json", FRAME.set_index("id").to_json(orient="index"), {}),
        ("t.json", FRAME.set_index("id").to_json(), {}),
        ("t.json", json.dumps(FRAME.to_dict("list")), {}),
        ("t.json", "\n".join(json.dumps(r, indent=1) for r in FRAME.to_dict("records")), {}),
        ("t.jsonl", FRAME.to_json(orient="records"), {}),
    ],
)
def test_one_table_in_many_forms(tmp_path, name, content, options):
    assert annotations(read(tmp_path / name, content, **options)) == READ


def test_a_header_that_two_delimiters_cut_asks_for_one(tmp_path):
    with refused("--delimiter , or --delimiter ';'"):
        read(tmp_path / "m.csv", "id;price, EUR\nx;1,5\ny;2,5\n")
    assert dense(read(tmp_path / "m.csv", delimiter=";")).tolist() == [[1.5], [2.5]]


def test_r_names_no_column_for_its_row_numbers(tmp_path):
    reading = read(tmp_path / "t.tsv", '"name"\t"text"\n"1"\t"a"\t"red fox"\n"2"\t"b"\t"owl"\n')
    assert annotations(reading) == {"snippet": ["red fox", "owl"]}
    assert "--id-column first" in notes(reading)
    assert list(read(tmp_path / "t.tsv", id_column="first").rows["id"]) == ["1", "2"]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_an_unused_column_of_ids_is_named(tmp_path, name):
    frame = pd.DataFrame({"doc_id": [1, 2, 3], "text": TEXTS})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "t.parquet")
    assert "give --id-column doc_id" in notes(read(tmp_path / name))
    labels = tmp_path / "y.csv"
    labels.write_text("label,doc_id\nq,3\np,1\np,2\nz,9\n")
    reading = read(tmp_path / name, labels=str(labels), id_column="doc_id")
    assert (reading.rows["label"], "Left out 1 id of y.csv" in notes(reading)) == ([*"ppq"], True)
    labels.write_text("doc_id,label\n1,p\n2,p\n3,q\n")
    with refused("--labels could name the rows .*--id-column doc_id or --id-column none"):
        read(tmp_path / name, labels=str(labels))
    with refused("numbered from 0 to 2.*--id-column"):
        read(tmp_path / name, labels=str(labels), id_column="none")


def test_a_mark_for_a_missing_text_is_no_word(tmp_path):
    content = 'id,text,y\na,"red fox",NA\nb,NA,p\nc,NULL,p\nd,"NA fox",p\n'
    reading = read(tmp_path / "t.csv", content)
    assert dense(reading).sum(axis=1).tolist() == [2, 0, 0, 2]
    assert "2 texts of only 'NA' or 'NULL'" in notes(reading)
    assert dense(read(tmp_path / "t.csv", missing_text="none")).sum() == 6


@pytest.mark.parametrize("header", ["id,y,text,b,c", "id,y,a,b,c"])
def test_a_label_that_may_stand_for_a_missing_one(tmp_path, header):
    cell = "fox" if "text" in header else "1"
    content = f"{header}\nr,NA,{cell},0,2\ns,#N/A,{cell},1,0\nt,EU,{cell},1,1\n"

    def labels(content, **options):
        return list(read(tmp_path / "t.csv", content, label_column="y", **options).rows["label"])

    with refused("label of 1 row is 'NA'.*--missing-text none"):
        labels(content)
    assert labels(content, missing_text="NA,#N/A") == ["", "", "EU"]
    assert labels(content, missing_text="none") == ["NA", "#N/A", "EU"]
    assert labels(content.replace(",NA,", ",US,")) == ["US", "", "EU"]


def test_the_further_header_lines_of_a_survey(tmp_path):
    names, answers = (
        "Start,Q1\nStart Date,What did you enjoy?\n",
        "2024-01-02,goal\n2024-01-03,oven\n",
    )
    marks = '"{""ImportId"":""startDate""}","{""ImportId"":""QID1""}"\n'
    reading = read(tmp_path / "s.csv", names + marks + answers, text_column="Q1")
    assert (reading.columns, "Skipped 2 lines" in notes(reading)) == (["goal", "oven"], True)
    with refused("line 2 may be a further header.*'Start Date'.*--skip-rows 1"):
        read(tmp_path / "s.csv", names + answers, text_column="Q1")
    assert read(tmp_path / "s.csv", text_column="Q1", skip_rows=1).columns == ["goal", "oven"]
    assert "enjoy" in read(tmp_path / "s.csv", text_column="Q1", skip_rows=0).columns
    monkey = "Start,Q1\n,Open-Ended Response\n" + answers
    assert read(tmp_path / "s.csv", monkey, text_column="Q1").columns == ["goal", "oven"]


@pytest.mark.parametrize("first", ["unknown,", "not recorded,", "early May,7"])
def test_a_first_row_without_a_date_is_no_header(tmp_path, first):
    content = f"day,stars,text\n{first},owl\n2024-01-02,3,goal\n2024-01-03,4,oven\n"
    assert read(tmp_path / "s.csv", content).columns == ["goal", "oven", "owl"]


def test_skipped_lines_are_counted_and_an_empty_text_keeps_its_row(tmp_path):
    assert "Skipped 2 blank lines" in notes(
        read(tmp_path / "t.csv", "id,text\na,x1\n\n,\nb,y1\n\n")
    )
    assert dense(read(tmp_path / "t.csv", 'text\nfox\n""\nowl\n')).tolist() == [
        [1, 0],
        [0, 0],
        [0, 1],
    ]


@pytest.mark.parametrize(
    ("name", "content", "options", "column"),
    [
        ("t.csv", "id,label\na,sport\nb,food\n", {"label_column": "label"}, "label"),
        ("t.csv", "id,created_at,likes,body\n1,2024-01-02,3,a late goal\n", {}, "body"),
        ("t.csv", "review\na late goal\n", {}, "review"),
        ("t.jsonl", '{"by": "ann", "data": {"body": "a late goal"}}\n' * 2, {}, "data.body"),
    ],
)
def test_texts_under_another_name_are_pointed_to(tmp_path, name, content, options, column):
    with refused(f"--text-column {column}"):
        read(tmp_path / name, content, **options)


def test_nested_fields_and_lists_of_tokens(tmp_path):
    records = [
        {"meta": {"the-id": "a"}, "data": {"text": ["red", "fox"]}, "turns": [{"say": "hello"}]},
        {"meta": {"the-id": "b"}, "data": {"text": None}, "turns": [{"say": "bye"}]},
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, records)))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    for name in "t.jsonl", "t.parquet":
        reading = read(tmp_path / name, text_column="data.text", id_column="meta.the-id")
        assert annotations(reading) == {"id": ["a", "b"], "snippet": ["red fox", ""]}
        assert "lists of tokens" in notes(reading)
        with refused("has no (field|column) 'data.txt'"):
            read(tmp_path / name, text_column="data.txt")
    assert read(tmp_path / "t.jsonl", text_column="turns[0].say").columns == ["bye", "hello"]
    for values in (
        [["red", "fox"], ["owl"]],
        pd.DataFrame({"text": [np.array(["red", "fox"]), "owl"]}),
    ):
        assert Source("x", ReadOptions(), values=values).read().columns == ["fox", "owl", "red"]
    assert read(tmp_path / "t.json", '["red fox", null, ["owl"]]').values.shape == (3, 3)


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index([*"xyz"]), [*"xyz"]),
        (pd.Index([7, 3, 5], name="nr"), [*"735"]),
        (pd.RangeIndex(10, 16, 2), ["10", "12", "14"]),
        (pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]), ["a/1", "a/2", "b/1"]),
        (pd.Index([0, 1, 0]), []),
        (pd.RangeIndex(3), []),
    ],
)
def test_the_index_of_pandas_gives_the_ids_of_parquet(tmp_path, index, ids):
    for columns in {"text": TEXTS}, {name: [1, 0, 1] for name in "abcd"}:
        pd.DataFrame(columns, index).to_parquet(tmp_path / "t.parquet")
        reading = read(tmp_path / "t.parquet")
        assert list(reading.rows.get("id", [])) == ids
        assert "text" in columns or reading.columns == [*"abcd"]
        assert "id" not in read(tmp_path / "t.parquet", id_column="none").rows


def test_the_parts_that_dask_writes_are_read_in_their_order(tmp_path):
    import dask.dataframe

    texts = [f"word{i}" for i in range(24)]
    frame = dask.dataframe.from_pandas(pd.DataFrame({"text": texts}), npartitions=12)
    frame.to_parquet(tmp_path / "parts", compute_kwargs={"scheduler": "sync"})
    (tmp_path / "parts/_old.parquet").write_bytes(b"")
    for name in "parts", "parts/part.*.parquet":
        assert annotations(read(tmp_path / name)) == {"snippet": texts}
    assert "Left out 1 file named like _old.parquet" in notes(read(tmp_path / "parts"))


def test_hive_partitions_and_binary_text(tmp_path):
    table = pa.table({"text": [t.encode() for t in TEXTS], "year": ["2020", "20/21", None]})
    pq.write_to_dataset(table, tmp_path / "parts", partition_cols=["year"], use_threads=False)
    found = annotations(read(tmp_path / "parts", label_column="year"))
    assert dict(zip(found["snippet"], found["label"], strict=False)) == dict(
        zip(TEXTS, ["2020", "20/21", ""], strict=False)
    )


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Blank"
    sheet = book.create_sheet("Tickets")
    rows = [
        ["Export"],
        [],
        ["ID", "Text", "Day"],
        *zip([7, 8, "009"], TEXTS, [date(2024, 1, 2)] * 3, strict=False),
    ]
    for number, row in enumerate(rows, 2):
        for column, cell in enumerate(row, 2):
            sheet.cell(number, column, cell)
    counts = book.create_sheet("Counts")
    for row in ["", "a", "b"], ["x", 1.5, 0], ["y", None, 1234]:
        counts.append(row)
    book.save(path := tmp_path / "book.xlsx")
    reading = read(path, label_column="day")
    assert annotations(reading) == {**READ, "id": ["7", "8", "009"], "label": ["2024-01-02"] * 3}
    assert "left out 1 other: 'Counts'. Choose with --sheet" in notes(reading)
    assert annotations(read(path, header_line=4, sheet="tickets"))["snippet"] == TEXTS
    assert dense(read(path, sheet=3)).tolist() == [[1.5, 0], [0, 1234]]
    with refused("no sheet 'Count'. Did you mean 'Counts'"):
        read(path, sheet="Count")
    counts["XFD1048576"] = 1
    book.save(path)
    with refused("XFD1048576, past the limit"):
        read(path)
    with refused("cut short"):
        read(path, path.read_bytes()[:900])


def test_labels_in_a_workbook(tmp_path):
    pd.DataFrame({"id": [*"cab"], "label": [2, 1, 1]}).to_excel(tmp_path / "y.xlsx", index=False)
    reading = read(tmp_path / "t.csv", FRAME.to_csv(), labels=str(tmp_path / "y.xlsx"))
    assert reading.rows["label"] == [*"112"]


def test_word_files_are_named_for_what_they_are(tmp_path):
    (tmp_path / "letters").mkdir()
    for name in "letters/a.docx", "letters/b.docx", "renamed.csv":
        (tmp_path / name).write_bytes(b"PK\x03\x04 words \xff")
    for name in "letters", "letters/a.docx", "renamed.csv":
        with refused("Word"):
            read(tmp_path / name, encoding="latin-1")

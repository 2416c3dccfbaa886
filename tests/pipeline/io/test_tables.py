"""Tables of numbers and of labels, as people save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import annotations, dataset, dense, read, refused

WIDE = "id,é,b,c\n007,1.5,0,1200\nNA,0,2,3\nz,4,0,0\n"
SAVED = {
    "semicolons": "ID;é;b;c\n007;1,5;0;1200\nNA;0;2;3\nz;4;0;0\n",
    "thousands": "id;é;b;c\n007;1,5;0;1.200,0\nNA;0;2;3\nz;4;0;0\n",
    "spaced thousands": "id;é;b;c\n007;1,5;0;1\u00a0200\nNA;0;2;3\nz;4;0;0\n",
    "english thousands": 'id,é,b,c\n007,1.5,0,"1,200.00"\nNA,0,2,3\nz,4,0,0\n',
    "title": "Counts for May\n\n" + WIDE,
    "padded title": "Counts,,,\n,,,\n" + WIDE + ",,,\n",
    "spaces": WIDE.replace(",", " , "),
    "nfd": WIDE.replace("é", "e\u0301"),
    "blank cells": WIDE.replace(",0", ","),
    "as R writes it": WIDE.removeprefix("id,"),
    "another corner": WIDE.replace("id", "document"),
    "header again": WIDE.replace("z", "id,é,b,c\nz"),
    "margins": "id,é,b,c,All\n007,1.5,0,1200,1201.5\nNA,0,2,3,5\nz,4,0,0,4\nAll,5.5,2,1203,1210.5",
    "pipes": WIDE.replace(",", "|"),
}
SAVED["as R writes it"] = SAVED["as R writes it"].replace("007", '"007"')


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_wide_table_as_people_save_it(tmp_path, content):
    reading = read(tmp_path / "m.csv", content)
    assert dense(reading).tolist() == [[1.5, 0, 1200], [0, 2, 3], [4, 0, 0]]
    assert (list(reading.rows["id"]), reading.columns) == (["007", "NA", "z"], ["é", "b", "c"])


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_very_wide_table(tmp_path, delimiter):
    cell = "0,5" if delimiter == ";" else "0.5"
    lines = [["", *(f"g{j}" for j in range(3000))], *([f"c{i}", *[cell] * 3000] for i in range(3))]
    assert dense(read(tmp_path / "m.csv", "\n".join(map(delimiter.join, lines)))).sum() == 4500


@given(
    st.integers(0, 10**9), st.integers(0, 99), st.sampled_from(["point", "comma"]), st.booleans()
)
def test_numbers_in_either_convention(tmp_path_factory, whole, cents, decimal, grouped):
    written = f"{whole:{',' * grouped}}.{cents:02}"
    if decimal == "comma":
        written = written.translate(str.maketrans(",.", ".,"))
    path = tmp_path_factory.getbasetemp() / "number.tsv"
    for options in {}, {"decimal": decimal}:
        reading = read(path, f"id\ta\nx\t{written}\n", delimiter="tab", **options)
        assert dense(reading).item() == float(f"{whole}.{cents:02}")


def test_repeated_pairs_add_up_and_columns_go_by_name(tmp_path):
    text = "Word;Doc;N\nw10;007;1\ncafé;NA;2\nw2; 007;0,5\ncafe\u0301;NA;3\nw10;007;4\n"
    reading = read(tmp_path / "m.csv", text)
    assert (reading.rows["id"], reading.columns) == (["007", "NA"], ["café", "w2", "w10"])
    assert dense(reading).tolist() == [[0, 0.5, 5], [5, 0, 0]]
    pairs = read(tmp_path / "m.csv", "a,x\na,x\nb,y\n", layout="long", header_line=0)
    assert dense(pairs).tolist() == [[2, 0], [0, 1]]


def test_a_list_of_edges_is_square(tmp_path):
    reading = read(
        tmp_path / "m.csv", "id,neighbour,similarity\na,b,1\nc,d,2\n", kind="similarities"
    )
    assert reading.rows["id"] == reading.columns == [*"acbd"]
    assert dense(reading)[[0, 1], [2, 3]].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("content", "message", "settled", "shape"),
    [
        (
            "id;a\nx;1,234\n",
            "line 2, column 'a': '1,234' may be a fraction",
            {"decimal": "comma"},
            (1, 1),
        ),
        ("id,body,stars\n1,aa,5\n2,bb,4\n3,cc,5", "--text-column", {"text_column": "body"}, (3, 3)),
        ("id;a\nx;1.234\n", "may be a fraction.*--decimal", {"decimal": "point"}, (1, 1)),
        ("id;a\nx;1.200\ny;2,5\n", "'1.200' may be.*--decimal", {"decimal": "comma"}, (2, 1)),
        ("i,j,x\n1,1,5\n2,3,1\n", "three columns.*--layout long", {"layout": "long"}, (2, 2)),
        ("nr,a,b,c\n1,0,1,0\n2,3,1,0\n", "--id-column nr", {"id_column": "nr"}, (2, 3)),
        ("nr,a,b,c\n1,0,1,0\n2,3,1,0\n", "--id-column none", {"id_column": "none"}, (2, 4)),
        ("x,3,0,2\ny,1,1,0\n", "--header-line 0", {"header_line": 0}, (2, 3)),
        ("a,x,3\nb,y,1\n", "--header-line 0", {"header_line": 0}, (2, 2)),
        ("id,text,b,c\nx,10,1,0\n", "--layout wide", {"layout": "wide"}, (1, 3)),
        (
            "id,y,a,b\nx,p,1,0\n",
            "'p' is not a number.*--label-column",
            {"label_column": "y"},
            (1, 2),
        ),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(
    tmp_path, content, message, settled, shape
):
    with refused(message):
        read(tmp_path / "m.csv", content)
    assert read(tmp_path / "m.csv", **settled).values.shape == shape


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,a,b,c\n", "nothing below its header"),
        (WIDE + "y,1,2\n", "line 5 has 3 fields, and the header 4"),
        (WIDE.replace(",b,c", ",b"), "line 2 has 4 fields, and the header 3"),
        (WIDE.replace(",b,c", ""), "line 2 has 4 fields, and the header 2"),
        (WIDE + "NA,1,2,3\n", "line 5: the id 'NA' is also on line 3"),
        (WIDE + "y,1,NA,3\n", "line 5, column 'b': 'NA' is not a number"),
        (WIDE + "y,1,1_0,3\n", "'1_0' is not a number"),
        (WIDE + "y,1,-2,3\n", "-2 at row 'y', column 'b'"),
        ("id;a\nx;1.5\ny;2,5\n", "line 2.*decimal point, but .*line 3"),
        ("d,w,count\na,x,1\nb,y,\n", "line 3 has no count"),
        ("d,w,count\na,x,1\n,y,1\n", "line 3 lacks"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_table_is_refused_with_the_place(tmp_path, content, message):
    with refused(message):
        dataset(tmp_path / "m.csv", content)


def labelled(tmp_path, name, text, column):
    (tmp_path / name).write_bytes(text.encode())
    matrix = "id,x\na,1\nb,1\nc,1\nd,1"
    return read(tmp_path / "m.csv", matrix, labels=str(tmp_path / name), label_column=column)


@pytest.mark.parametrize(
    ("name", "text", "column", "expected"),
    [
        ("y.txt", "p\r\np, too\r\nq\r\nq\r\n\r\n", None, ["p", "p, too", "q", "q"]),
        ("y.csv", "label\np\np\nq\nq\n", None, [*"ppqq"]),
        ("y.csv", "p\np\nq\nq\n", None, [*"ppqq"]),
        ("y.csv", '\ufeff,y\nd,q\nc,q\n"a", p\nz,r\n', None, ["p", "", "q", "q"]),
        ("y.csv", "Types\ny;ID\np;a\np;b\nq;c\nq;d\n", None, [*"ppqq"]),
        ("y.tsv", "b\tp\na\tp\nc\tq\nd\tq\n", None, [*"ppqq"]),
        ("y.tsv", "id\tx\tType\na\t1\tp\nb\t2\tp\nc\t3\tq\nd\t4\t\n", "type", [*"ppq", ""]),
    ],
)
def test_labels_by_place_or_by_id(tmp_path, name, text, column, expected):
    assert annotations(labelled(tmp_path, name, text, column))["label"] == expected


@pytest.mark.parametrize(
    ("name", "text", "column", "phrase"),
    [
        ("y.txt", "p\nq\n", None, "2 labels, but the input has 4"),
        ("y.csv", "id\na\nb\nc\nd\n", None, "only the rows' ids"),
        ("y.csv", "id,y\n1,p\n", None, "none of the input's ids"),
        ("y.csv", "id,y\na,p\na,q\n", None, "line 3 .* two labels"),
        ("y.csv", "id,type\na,p\n", "typ", "no column 'typ'; it has 'id', 'type'"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, name, text, column, phrase):
    with refused(phrase):
        labelled(tmp_path, name, text, column)

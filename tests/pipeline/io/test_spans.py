"""Cutting a file into spans changes nothing that is read from it."""

import gzip
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import annotations, dense, read, refused

from narrows import InputError
from narrows.io.locate import spans
from narrows.io.locate.files import numbered_lines
from narrows.io.matrices import coordinates
from narrows.io.tables import long
from narrows.matrix.scratch import strings
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.staging import HERE, Staging


@given(
    st.lists(st.sampled_from(["a", "é中", "\n", "\n", "\r\n", "\r", " "]), max_size=40).map(
        "".join
    ),
    st.sampled_from([("a.txt", "utf-8"), ("a.txt.gz", "utf-8"), ("a.txt", "utf-16")]),
    st.integers(1, 4),
    st.booleans(),
)
def test_spans_hold_the_lines_with_their_numbers(tmp_path_factory, text, kind, first, is_shared):
    path, encoding = tmp_path_factory.getbasetemp() / kind[0], kind[1]
    path.write_bytes((gzip.compress if path.suffix == ".gz" else bytes)(text.encode(encoding)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "SPAN", 5)
        reader = partial(spans.read_range, path) if is_shared else None
        found = [*spans.spans(path, encoding, reader, first)]
    batches = (batch for span in found for batch in span.line_batches())
    lines = [pair for number, some in batches for pair in enumerate(some, number)]
    assert lines == [*numbered_lines(path, encoding)][first - 1 :]


def test_a_span_that_changed_after_it_was_cut_is_refused(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("one\ntwo\n")
    [span] = spans.spans(path, "utf-8", partial(spans.read_range, path))
    path.write_text("one\nsix\n")
    with pytest.raises(InputError, match="changed while it was read"):
        span.content()


@given(st.lists(st.text(max_size=9), min_size=1, max_size=50), st.randoms())
def test_a_column_of_strings_is_reordered_in_buckets(texts, rng):
    order = np.array(rng.sample(range(len(texts)), len(texts)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strings, "PIECE", 3)
        patch.setattr(Staging, "bytes_at_once", 500)
        column = strings.StringColumn(texts).reordered("", Column.of(np.argsort(order)), HERE)
    assert [*column] == [column[i] for i in range(len(texts))] == [texts[i] for i in order]


@pytest.fixture
def quickly(monkeypatch):
    """Read with the parsers for large files, in tiny spans."""

    def call(*arguments, **options):
        with monkeypatch.context() as patch:
            for module in long, coordinates:
                patch.setattr(module, "QUICK_BYTES", 0)
            patch.setattr(spans, "SPAN", 20)
            return read(*arguments, **options)

    return call


@pytest.mark.parametrize(
    "line",
    [
        "d2,b,3",
        '"d2","b","3"',
        " d2 , é ,3",
        "d2,e\u0301,1.250",
        "NA,null,007",
        'd2,"b,c",3',
        'd2,"x\nd9,y,4\nz",3',
        'd2,"say ""b""",3',
        'd2, "b",3',
        "d2,b,1e2",
        "\ufeffd2,b,3",
        "",
        ",,",
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_arrow_reads_a_long_table_as_python_does(tmp_path, quickly, line, ending):
    lines = ["Title", "doc,word,count", *["d1,a,1", "d1,é,2", "d3,a,5"] * 3, line, "d2,a,1"]
    expected = read(tmp_path / "a.csv", ending.join(lines), header_line=2)
    found = quickly(tmp_path / "a.csv", header_line=2)
    assert (annotations(found), found.columns) == (annotations(expected), expected.columns)
    assert (dense(found).tolist(), found.notes) == (dense(expected).tolist(), expected.notes)


@pytest.mark.parametrize("line", ["d2,,3", "d2,b,", "d2,b,x", "d2,b,3,4", 'd2,"b,3'])
def test_a_bad_line_of_a_large_long_table_is_named(tmp_path, quickly, line):
    with refused("line 302"):
        quickly(tmp_path / "a.csv", "doc,word,count\n" + "d1,a,1\n" * 300 + line)


@pytest.mark.parametrize("field", ["integer", "real"])
@pytest.mark.parametrize(
    "line", ["2 2 7", "2  2\t7 ", "2 2 7\r", "2 2 +7", "\n2 2 7", " 2e+00 2 7", " \n2 2 7"]
)
def test_every_parser_of_coordinates_reads_the_same(tmp_path, quickly, field, line):
    text = f"%%MatrixMarket matrix coordinate {field} general\n2 2 10\n" + "1 1 1\n" * 9
    assert dense(quickly(tmp_path / "a.mtx", f"{text}{line}\n")).tolist() == [[9, 0], [0, 7]]


@pytest.mark.parametrize(
    "line",
    [
        "2 2 0x7",
        "2 2 1.5",
        "1.5 2 1",
        "nan 2 1",
        "2 2 1,5",
        "2 3 1",
        "0 1 1",
        "2 2",
        "2 2 1 1",
        "2 2 ",
    ],
)
def test_a_bad_line_of_large_coordinates_is_named(tmp_path, quickly, line):
    text = "%%MatrixMarket matrix coordinate integer general\n2 2 10\n" + "1 1 1\n" * 9
    with refused("line 12"):
        quickly(tmp_path / "a.mtx", f"{text}{line}\n")

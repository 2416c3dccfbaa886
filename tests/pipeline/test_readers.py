import gzip
import json
import unicodedata

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from planted import as_jsonl, documents, topics
from sklearn.feature_extraction.text import CountVectorizer

from narrows import InputError
from narrows.io import corpus, files
from narrows.io.formats import Source
from narrows.io.options import ReadOptions
from narrows.io.tokens import count_words, merge_batches, select_words
from narrows.model.dataset import build_dataset

RECORDS = [*documents(12), {"id": "007", "label": "NA", "text": "Café naïve Москва café"}]
CLEAN = as_jsonl(RECORDS)


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Source(str(path), ReadOptions(**options)).read()


@given(st.lists(st.text("abAB_1 .-'\n\x1céΣж中", max_size=30), max_size=8))
def test_tokens_are_those_of_count_vectorizer(texts):
    texts = [*texts, "some words"]
    batches = [count_words(texts[i : i + 3]) for i in range(0, len(texts), 3)]
    counted, _ = select_words(merge_batches(batches), set(), 0)
    vectoriser = CountVectorizer()
    assert np.array_equal(counted.counts.toarray(), vectoriser.fit_transform(texts).toarray())
    assert counted.words == vectoriser.get_feature_names_out().tolist()


def test_the_commonest_words_are_kept_and_ties_go_alphabetically(tmp_path):
    text = json.dumps({"text": "zz zz zz cc bb aa the the the the"})
    assert read(tmp_path / "c.jsonl", text, max_features=3).columns == ["aa", "bb", "zz"]
    (tmp_path / "stop.txt").write_text("ZZ\r\n\r\naa\r\n")
    own = read(tmp_path / "c.jsonl", stop_words=str(tmp_path / "stop.txt"))
    assert own.columns == ["bb", "cc", "the"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("c.jsonl.gz", gzip.compress(CLEAN.encode()), {}),
        ("C.JSONL", "\ufeff" + CLEAN, {}),
        ("c.jsonl", CLEAN.replace("\n", "\r\n"), {}),
        ("c.jsonl", "\n" + CLEAN.replace("\n", "\n \n").rstrip(), {}),
        ("c.jsonl", CLEAN.replace('"text"', '"Text"').replace('"id"', '"ID"'), {}),
        ("c.jsonl", unicodedata.normalize("NFD", CLEAN), {}),
        ("c.jsonl", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("c [1]*.txt", CLEAN, {"format": "jsonl"}),
    ],
    ids=["gzip", "bom", "crlf", "blank lines", "letter case", "nfd", "utf-16", "odd name"],
)
def test_a_corpus_as_people_save_it(tmp_path, name, content, options):
    common = {"label_column": "label", "snippets": False}
    clean = build_dataset(read(tmp_path / "clean.jsonl", CLEAN, **common), "")
    assert build_dataset(read(tmp_path / name, content, **common, **options), "").key == clean.key


def test_batches_do_not_change_the_matrix(tmp_path, monkeypatch):
    whole = build_dataset(read(tmp_path / "c.jsonl", CLEAN), "")
    monkeypatch.setattr(corpus, "BATCH_CHARACTERS", 100)
    assert build_dataset(read(tmp_path / "c.jsonl"), "").key == whole.key


def test_odd_values_are_kept_as_written(tmp_path):
    lines = '{"id": 1.10, "text": "half \\ud83d pair", "y": true}\n{"id": 1.1, "text": null}'
    rows = read(tmp_path / "c.jsonl", lines, label_column="y").rows
    assert rows == {
        "id": ["1.10", "1.1"],
        "label": ["true", ""],
        "snippet": ["half \\ud83d pair", ""],
    }


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN + '{"id": "x", "text": "cut', {}, "line 14, column 21"),
        (CLEAN + "[1]", {}, "line 14 is not an object"),
        (CLEAN + '{"id": "x", "body": "a"}', {}, "line 14 has no field 'text'.*'body'"),
        (CLEAN + '{"id": "x", "text": ["a"]}', {}, "line 14: 'text' is a list"),
        (CLEAN + '{"id": "d003", "text": "a"}', {}, "line 14: the id 'd003' is also on line 4"),
        (CLEAN + '{"text": "a"}', {}, "line 14 has no field 'id'"),
        ('{"text": "aa"}\n' + CLEAN, {}, "line 2 has an id"),
        (CLEAN, {"label_column": "topic"}, "no field 'topic'.*--label-column"),
        (CLEAN.encode() + '{"text": "é"}'.encode("cp1252"), {}, "line 14 is not utf-8.*--encoding"),
        (CLEAN.encode("utf-16"), {}, "line 1 is not utf-8"),
        ("[" * 10**5, {}, "line 1"),
        ("\n\n", {}, "holds no documents"),
        ('{"text": "the a of"}', {}, "--stop-words none"),
        (CLEAN, {"row_names": "x"}, "--row-names does not apply"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_a_bad_corpus_is_refused_with_the_place(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "c.jsonl", content, **options)


def test_an_overlong_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE", 1000)
    with pytest.raises(InputError, match="line 14 is longer than the limit"):
        read(tmp_path / "c.jsonl", CLEAN + "x" * 5000)


@pytest.fixture
def matrix_files(tmp_path):
    X = topics(30, 12)[0]
    sp.save_npz(tmp_path / "m.npz", X.tocsc())
    scipy.io.mmwrite(tmp_path / "m.mtx", X)
    scipy.io.mmwrite(tmp_path / "dense.mtx", X.toarray())
    (tmp_path / "m.mtx.gz").write_bytes(gzip.compress((tmp_path / "m.mtx").read_bytes()))
    return [tmp_path / name for name in ("m.npz", "m.mtx", "dense.mtx", "m.mtx.gz")]


def test_one_matrix_in_every_format(matrix_files):
    assert len({build_dataset(read(path), "").key for path in matrix_files}) == 1


def test_files_cut_short_are_refused(matrix_files, tmp_path):
    (tmp_path / "c.jsonl.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for path in [*matrix_files, tmp_path / "c.jsonl.gz"]:
        whole = path.read_bytes()
        for length in 0, 1, len(whole) // 2:
            with pytest.raises(InputError, match=path.name):
                read(path, whole[:length])


def test_an_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "m.npz", format=np.array([{"a": 1}], dtype=object))
    with pytest.raises(InputError, match="save_npz"):
        read(tmp_path / "m.npz")


@pytest.mark.parametrize("header", ["999999999999 3 1", "3 3 99999999999"])
def test_absurd_headers_are_refused(tmp_path, header):
    with pytest.raises(InputError, match="limit"):
        read(
            tmp_path / "m.mtx", f"%%MatrixMarket matrix coordinate real general\n{header}\n1 1 1\n"
        )


@pytest.mark.parametrize(
    ("field", "entry"), [("real", "1,5"), ("real", "1 200"), ("integer", "1.5"), ("integer", "1e3")]
)
def test_a_number_is_never_read_in_part(tmp_path, field, entry):
    header = f"%%MatrixMarket matrix coordinate {field} general\n% note\n2 2 2\n"
    with pytest.raises(InputError, match=f"line 5: '2 2 {entry}'"):
        read(tmp_path / "m.mtx", f"{header}1 1 3\n2 2 {entry}")


def test_names_must_match_the_matrix(matrix_files, tmp_path):
    names = tmp_path / "names.txt"
    names.write_text("".join(f"w{j}\n" for j in range(12)))
    assert read(matrix_files[0], column_names=str(names)).columns[11] == "w11"
    with pytest.raises(InputError, match=r"12 names, but .* has 30 rows"):
        read(matrix_files[0], row_names=str(names))

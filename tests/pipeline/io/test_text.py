"""Corpora, and how their words are counted."""

import csv
import gzip
import io
import json
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import as_jsonl, documents
from reading import annotations, dataset, dense, read, refused
from sklearn.feature_extraction.text import CountVectorizer

from narrows.errors import InputError
from narrows.io.locate import files, spans

RECORDS = [
    *documents(12),
    {"id": "007", "label": "EU", "text": 'Café, "naïve";\n Москва\tcafé'},
    {"id": "NA", "label": "é", "text": ""},
]
CLEAN = as_jsonl(RECORDS)
TEXTS = st.lists(st.text("abAB_1 .-'\n\x1céΣж中", max_size=30), max_size=8)


def table(**dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(
        [RECORDS[0], *(r.values() for r in RECORDS)]
    )
    return text.getvalue()


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    path = tmp_path_factory.mktemp("texts") / "c.jsonl"

    def count(texts, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(spans, "SPAN", 90)
            return read(path, as_jsonl({"text": text} for text in texts), **options)

    return count


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        (
            {"ngrams": "1..3", "stop_words": ["ab", "aa"]},
            {"ngram_range": (1, 3), "stop_words": ["ab", "aa"]},
        ),
        ({"min_df": "2", "max_df": "0.9"}, {"min_df": 2, "max_df": 0.9}),
        (
            {"token_pattern": r"[ab]\w*", "lowercase": False},
            {"token_pattern": r"[ab]\w*", "lowercase": False},
        ),
    ],
)
@given(TEXTS)
def test_counts_are_those_of_count_vectorizer(counted, ours, theirs, texts):
    texts = [*texts, "a bad word", "a bad day", "none"]
    reading, vectoriser = counted(texts, **{"stop_words": "none"} | ours), CountVectorizer(**theirs)
    assert np.array_equal(dense(reading), vectoriser.fit_transform(texts).toarray())
    assert reading.columns == vectoriser.get_feature_names_out().tolist()


@pytest.mark.parametrize("contexts", ["apart", "pooled"])
@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=12), max_size=8), st.integers(1, 4))
def test_contexts_are_the_neighbours_within_a_text(counted, contexts, texts, window):
    texts = [*texts, [*"aab"]]
    options = {"rows": "words", "window": window, "contexts": contexts, "min_count": 2}
    reading, totals = counted(map(" ".join, texts), **options), Counter(sum(texts, []))  # noqa: RUF017
    expected = Counter(
        (word, other if contexts == "pooled" else f"{other} _" if j < i else f"_ {other}")
        for text in texts
        for i, word in enumerate(text)
        for j, other in enumerate(text)
        if 0 < abs(i - j) <= window and min(totals[word], totals[other]) >= 2
    )
    X, words = dense(reading), reading.rows["id"]
    assert {(words[i], reading.columns[j]): X[i, j] for i, j in np.argwhere(X)} == expected


def test_the_commonest_words_are_kept_and_what_is_dropped_is_said(counted, tmp_path):
    texts = ["zz zz zz cc bb aa the the the the", "zz"]
    assert counted(texts, max_features=3).columns == ["aa", "bb", "zz"]
    (tmp_path / "stop.txt").write_text("ZZ\r\n\r\naa\r\n")
    assert counted(texts, stop_words=str(tmp_path / "stop.txt")).columns == ["bb", "cc", "the"]
    assert counted(texts, min_count=2).notes == [
        "Left out 3 words with a count under 2 (`min_count`)."
    ]
    assert counted(texts, max_df=1).columns == ["aa", "bb", "cc"]


def test_other_scripts(counted):
    assert counted(["हिन्दी भाषा, ภาษาไทย; ok\ufe0f"]).columns == ["ok", "भाषा", "हिन्दी", "ภาษาไทย"]
    with pytest.raises(InputError) as refusal:
        counted(["我们今天去公园散步"])
    hint = str(refusal.value)
    pattern = hint.partition("`token_pattern=r'")[2].partition("'")[0]
    assert "公 园" in counted(["我们今天去公园散步"], token_pattern=pattern, ngrams=2).columns


SAVED = {
    "gzip": ("c.jsonl.gz", gzip.compress(CLEAN.encode()), {}),
    "bom": ("C.JSONL", "\ufeff" + CLEAN, {}),
    "crlf": ("c.jsonl", CLEAN.replace("\n", "\r\n"), {}),
    "blank lines": ("c.jsonl", "\n" + CLEAN.replace("\n", "\n \n").rstrip(), {}),
    "letter case": ("c.jsonl", CLEAN.replace('"text"', '"Text"').replace('"id"', '"ID"'), {}),
    "nfd": ("c.jsonl", unicodedata.normalize("NFD", CLEAN), {}),
    "utf-16": ("c.jsonl", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "odd name": ("c [1]*.txt", CLEAN, {"format": "jsonl"}),
    "csv": ("c.csv", table(), {}),
    "tsv": ("c.tsv", table(delimiter="\t"), {}),
    "excel": ("c.csv", "\ufeff" + table(delimiter=";", lineterminator="\r\n"), {}),
    "all quoted": ("c.csv", table(quoting=csv.QUOTE_ALL).replace('"text"', '" TEXT "'), {}),
    "title": ("c.csv", "Posts, May\n\n" + table(delimiter=";"), {}),
    "padded title": ("c.csv", "Posts,,\nMade:,today,\n,,\n" + table() + ",,\n\n", {}),
    "sep line": ("c.csv", "sep=;\n" + table(delimiter=";"), {}),
    "trailing delimiter": ("c.csv", table(lineterminator="\r").replace("\r", ",\n"), {}),
    "header line": (
        "c.csv",
        'a "b,c\n\n' + table(delimiter="~"),
        {"header_line": 3, "delimiter": "~"},
    ),
    "parquet": ("c.parquet", pd.DataFrame(RECORDS).set_index("id").to_parquet(), {}),
}


@pytest.mark.parametrize(("name", "content", "options"), SAVED.values(), ids=SAVED)
def test_a_corpus_as_people_save_it(tmp_path, name, content, options):
    clean = dataset(tmp_path / "clean.jsonl", CLEAN, label_column="label")
    assert dataset(tmp_path / name, content, label_column="label", **options).key == clean.key


def test_odd_values_are_kept_as_written(tmp_path):
    lines = '{"id": 1.10, "text": "half \\ud83d pair", "y": true}\n{"id": 1.1, "text": null}'
    assert annotations(read(tmp_path / "c.jsonl", lines, label_column="y")) == {
        "id": ["1.10", "1.1"],
        "label": ["true", ""],
        "snippet": ["half \\ud83d pair", ""],
    }


def test_lines_and_paragraphs(tmp_path):
    text = "\nred fox\nblue\n\n \nold owl\n\n"
    by_line = read(tmp_path / "c.txt", text)
    assert list(by_line.rows["snippet"]) == ["red fox", "blue", "old owl"]
    assert by_line.notes[0].startswith("Skipped 3 blank lines")
    assert list(read(tmp_path / "c.txt", paragraphs=True).rows["snippet"]) == [
        "red fox blue",
        "old owl",
    ]
    cut = read(tmp_path / "c.jsonl", json.dumps({"id": "a", "text": text}), paragraphs=True)
    assert annotations(cut) == {"id": ["a/0", "a/1"], "snippet": ["red fox blue", "old owl"]}


def test_a_folder_has_a_document_in_each_file_and_labels_in_its_subfolders(tmp_path):
    for name in "sea/1.txt", "sea/2.TXT", "law/1.txt", "law/.DS_Store", "law/scan.pdf":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("ship\nsail")
    reading = read(tmp_path, snippets=False)
    assert annotations(reading) == {
        "id": ["law/1.txt", "sea/1.txt", "sea/2.TXT"],
        "label": ["law", "sea", "sea"],
    }
    assert reading.notes == ["Read 3 files.", "Left out 1 file of another kind (.pdf)."]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("c.jsonl", CLEAN + '{"id": "x", "text": "cut', {}, "line 15, column 21"),
        ("c.jsonl", CLEAN + "[1]", {}, "line 15 is not an object"),
        ("c.jsonl", CLEAN + '{"id": "x", "body": "a"}', {}, "line 15 has no field 'text'.*'body'"),
        ("c.jsonl", CLEAN + '{"id": "x", "text": [{}]}', {}, "line 15: 'text' is a list"),
        (
            "c.jsonl",
            CLEAN + '{"id": "d003", "text": "a"}',
            {},
            "line 15: .*'d003' is also on line 4",
        ),
        ("c.jsonl", CLEAN + '{"text": "a"}', {}, "line 15 has no field 'id'"),
        ("c.jsonl", '{"text": "aa"}\n' + CLEAN, {}, "line 2 has an id"),
        ("c.jsonl", CLEAN, {"label_column": "topic"}, "no field 'topic'.*--label-column"),
        ("c.jsonl", CLEAN.encode() + b'{"text": "\xe9"}', {}, "line 15 is not utf-8.*--encoding"),
        ("c.jsonl", CLEAN.encode("utf-16"), {}, "line 1 is not utf-8"),
        ("c.txt", "red fox".encode("utf-16-le"), {}, "line 1 is not utf-8"),
        ("c.jsonl", "[" * 10**5, {}, "line 1"),
        ("c.jsonl", "\n\n", {}, "holds no documents"),
        ("c.jsonl", '{"text": "the a of"}', {}, "--stop-words none"),
        ("c.txt", "red fox", {"rows": "words"}, "--min-count"),
        ("c.jsonl", CLEAN, {"row_names": "x"}, "--row-names does not apply"),
        ("c.csv", table(), {"kind": "vectors"}, "is text, which gives counts, not vectors"),
        ("c.csv", "text\nred fox\nold, grey owl\n", {"delimiter": ","}, "line 3 has 2 fields"),
        ("c.csv", "id,text\n1,red fox\n2,old, grey owl\n3,cat\n", {}, "line 3 has 3 fields"),
        ("c.csv", 'id,text\n1,red\n2,"cut\nshort', {}, "line 3: unexpected end"),
        ("c.csv", "id,text\n1,red\n\n1,fox\n", {}, "line 4: the id '1' is also on line 2"),
        ("c.csv", "id,body\n1,red\n", {}, "line 2, column 'body'.*--text-column"),
        ("c.tsv", 'id\ttext\n1\t"red\n2\tfox"\n', {}, "line 2: a quote.*--no-quotes"),
        ("c.tsv", 'id\ttext\n1\t"red\n2\n3\ta\tb\n4\tfox"\n', {}, "line 2: a quote"),
        ("c.tsv", 'text\n"red\nhen\nfox"\n', {}, "line 2: a quote"),
        ("c.parquet", pd.DataFrame({"text": [[1]]}).to_parquet(), {}, "row 1 holds list"),
        ("c.txt", "red", {"token_pattern": "(a"}, "not a regular expression"),
        ("c.txt", "red", {"window": 2}, "--rows words"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_a_bad_corpus_is_refused_with_the_place(tmp_path, name, content, options, message):
    with refused(message):
        dataset(tmp_path / name, content, **options)


@pytest.mark.parametrize(
    ("delimiter", "columns"),
    [(",", ["text"]), *((d, c) for d in ",;\t" for c in (["id", "text"], ["text", "id"]))],
)
@pytest.mark.parametrize("seed", range(4))
def test_texts_of_several_lines_that_hold_every_delimiter(tmp_path, delimiter, columns, seed):
    rng = np.random.default_rng(seed)
    pieces = ["red fox", "owl", ", ", "; ", "\n", "\n", "\n\t\t-- ", ' "so" ', " | "]
    texts = [f"cat {''.join(rng.choice(pieces, 25))}\nend" for _ in range(30)]
    frame = pd.DataFrame({"id": [f"d{i}" for i in range(30)], "text": texts})[columns]
    found = dataset(tmp_path / "c.csv", frame.to_csv(index=False, sep=delimiter))
    assert found.key == dataset(tmp_path / "c.parquet", frame.to_parquet()).key


def test_an_indented_line_inside_quotes_is_no_record(tmp_path):
    content = 'id\ttext\n1\t"red fox\n\t\t-- Aesop"\n2\then\n'
    assert list(read(tmp_path / "c.tsv", content).rows["id"]) == ["1", "2"]


def test_a_doubt_about_quotes_is_settled_either_way(tmp_path):
    path, content = tmp_path / "c.tsv", 'id\ttext\n1\t"red\n2\tfox"\n'
    assert [len(read(path, content, quotes=q).rows["id"]) for q in (True, False)] == [1, 2]


def test_a_single_column_loses_no_line_to_its_commas(tmp_path):
    content = "text\nred, fox\nowl\nold, grey, cat\n"
    for name in "c.csv", "c.tsv":
        reading = read(tmp_path / name, content)
        assert list(reading.rows["snippet"]) == ["red, fox", "owl", "old, grey, cat"]


def test_an_overlong_line_is_refused(tmp_path):
    with refused("line 15 is longer than the limit"):
        read(tmp_path / "c.jsonl", CLEAN + "x" * (files.MAX_LINE + 1))

"""Inputs that could be misread with no error. Each is read rightly, or is refused with a remedy."""

import re
import shlex
from types import SimpleNamespace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from planted import topics
from reading import dense, notes, read, refused, write_anndata, write_tenx, write_tenx_hdf5
from scipy.io import savemat
from scipy.sparse import coo_array, csc_array, save_npz
from sklearn.datasets import dump_svmlight_file
from sklearn.exceptions import ConvergenceWarning

from narrows import SIB
from narrows.errors import InputError
from narrows.flows.cli.flags import as_flags
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.io.words import tokens

X = topics(8, 6)[0].toarray()
COUNTS = "\tgA\tgB\tgC\tgD\nc1\t5\t4\t0\t0\nc2\t6\t3\t0\t0\nc3\t0\t0\t7\t2\nc4\t0\t0\t4\t5\n"


@pytest.mark.parametrize(
    ("content", "format"),
    [
        (COUNTS, "csv"),
        (COUNTS.replace("\t", ","), "csv"),
        ("id\ttext\na\tred fox\nb\tgrey owl\n", "csv"),
        ("day,text\nMonday,red fox\nFriday,grey owl\n", "csv"),
        ('[\n {\n  "text": "red fox"\n },\n {"text": "owl"}\n]\n', "jsonl"),
        ('{"text": "red fox"}\n{"text": "owl"}\n', "jsonl"),
    ],
)
def test_a_table_that_is_named_like_prose(tmp_path, content, format):
    with refused(f"named like prose.*--format {format}.*--format lines"):
        read(tmp_path / "t.txt", content)
    assert read(tmp_path / "t.txt", format="lines").values.shape[0] == content.count("\n")
    assert read(tmp_path / "t.txt", format=format).values.shape[0] in (2, 4)


def test_one_table_among_texts_is_a_text(tmp_path):
    (tmp_path / "a.txt").write_text(COUNTS)
    (tmp_path / "b.txt").write_text("red fox")
    assert list(read(tmp_path).rows["id"]) == ["a.txt", "b.txt"]
    (tmp_path / "b.txt").write_text(COUNTS)
    with refused("looks like a table.*--format files"):
        read(tmp_path)


def test_a_list_of_labels_for_files_with_two_orders(tmp_path):
    (tmp_path / "texts").mkdir()
    for name in "2.txt", "10.txt":
        (tmp_path / "texts" / name).write_text("red fox")
    (tmp_path / "labels").write_text("two\nten\n")
    with refused("10 before 2.*--labels a .csv table"):
        read(tmp_path / "texts", labels=str(tmp_path / "labels"))
    (tmp_path / "y.csv").write_text("id,label\n2.txt,two\n10.txt,ten\n")
    assert read(tmp_path / "texts", labels=str(tmp_path / "y.csv")).rows["label"] == ["ten", "two"]


@pytest.mark.parametrize("setting", ["constraints", "second_view"])
def test_a_file_is_not_joined_to_rows_whose_ids_are_in_doubt(tmp_path, setting):
    (tmp_path / "other.csv").write_text("doc_id,text\n0,owl\n1,fox\n")
    content = "doc_id,text\n1,red fox\n0,grey owl\n"
    with refused("--id-column doc_id or --id-column none"):
        read(tmp_path / "t.csv", content, **{setting: str(tmp_path / "other.csv")})


def test_sentences_are_not_the_columns_of_a_long_table(tmp_path):
    content = "user,said,stars\n" + "ann,the fox ran far away,3\nann,an owl flew over it,2\n"
    with refused("whole sentences.*--text-column said.*--layout long"):
        read(tmp_path / "t.csv", content)
    assert dense(read(tmp_path / "t.csv", layout="long")).tolist() == [[2, 3]]


def test_prose_with_indents_and_numbers_gets_no_warning(tmp_path):
    assert not notes(
        read(tmp_path / "t.txt", "\tIn 1990, 12 foxes ran.\n\tAn owl, aged 3, flew.\n")
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("doc_id", [9, 2, 7, 4]),
        ("Start", [9, 2, 7, 4]),
        ("n", [1, 2, 3, 4]),
        ("t", [901, 77, 5, 60]),
    ],
)
def test_ids_or_positions_among_the_counts(tmp_path, name, values):
    frame = pd.DataFrame({name: values, "a": [3, 2, 0, 0], "b": 1, "c": 2}, index=[*"wxyz"])
    advice = f"--ignore-columns {name}.*--ignore-columns none"
    with refused(advice):
        read(tmp_path / "m.csv", frame.to_csv())
    with refused(advice):
        Source("x", ReadOptions(), values=frame).read()
    as_data = read(tmp_path / "m.csv", ignore_columns="none")
    assert (as_data.columns, as_data.notes) == ([name, *"abc"], [])
    options = ReadOptions(ignore_columns="none")
    assert Source("x", options, values=frame).read().columns == as_data.columns
    reading = read(tmp_path / "m.csv", id_column=name)
    assert (reading.columns, "Warning" in notes(reading)) == ([*"abc"], False)


def test_words_that_are_named_like_ids_get_no_warning(tmp_path):
    frame = pd.DataFrame(X, [*"abcdefgh"], ["id_", "start", "end", "key", "index", "row"])
    assert "Warning" not in notes(read(tmp_path / "m.csv", frame.clip(0, 3).to_csv()))


def test_a_repeated_gene(tmp_path):
    content = "gene,c1,c2,c3\n1-Mar,5,0,1\nACTB,2,3,0\n1-Mar,0,4,2\n"
    assert read(tmp_path / "m.csv", content, transpose=True).columns == ["1-Mar", "ACTB", "1-Mar"]
    with refused("--id-column none"):
        read(tmp_path / "m.csv")
    assert dense(read(tmp_path / "m.csv", id_column="none"))[0].tolist() == [5, 0, 1]


def test_a_list_of_words_and_counts_has_no_rows(tmp_path):
    with refused("no column that names the rows"):
        read(tmp_path / "m.csv", "word,count\nfox,3\nowl,2\n")


def test_stop_words_with_apostrophes_and_comments(tmp_path):
    text, words = "we don\u2019t like bread\nthey've won new york\n", tmp_path / "stop.txt"
    words.write_text("# Function words\ndon't\nThey've\nlike | a comment\nwe\n")
    reading = read(tmp_path / "t.txt", text, stop_words=str(words))
    assert reading.columns == ["bread", "new", "won", "york"]
    assert notes(reading) == "Skipped 2 comments in --stop-words."
    words.write_text("we, like, bread\nnew york\n")
    assert read(tmp_path / "t.txt", stop_words=str(words)).columns == ["don", "they", "ve", "won"]


def test_invisible_characters_cut_no_word(tmp_path):
    pairs = [("Schieds\xadrichter", "Schiedsrichter"), ("İstanbul", "istanbul")]
    pairs += [("کتاب\u200cها", "کتابها"), ("गर्\u200dयो", "गर्यो"), ("re\u2060do", "redo")]  # noqa: RUF001
    reading = read(tmp_path / "t.txt", "\n".join(map(" ".join, pairs)))
    assert sorted(reading.columns) == sorted(word.lower() for _, word in pairs)


def test_the_pattern_suggested_for_chinese_and_japanese_gives_single_characters(tmp_path):
    with pytest.raises(InputError) as refusal:
        read(tmp_path / "t.txt", "等了2个小时才送到\nコーヒーを飲みました\niPhone很好用的啊")
    advice = as_flags(str(refusal.value))
    pattern = shlex.split(advice.partition("pairs: ")[2])[1]
    words = read(tmp_path / "t.txt", token_pattern=pattern).columns
    assert [word for word in words if len(word) > 1] == ["iphone"]
    assert {"ー", "个", "很"} <= set(words)


def test_a_pattern_that_backtracks_without_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "PATTERN_SECONDS", 0.05)
    with refused("--token-pattern passed its limit"):
        read(tmp_path / "t.txt", "a" * 60 + "!", token_pattern="(?:a|aa)+$")


def test_fewer_distinct_rows_than_clusters(narrows_cli, tmp_path):
    (tmp_path / "t.txt").write_text("red fox\nred fox red fox\nred fox\ngrey owl\ngrey owl\nthe\n")
    ran = narrows_cli("run", tmp_path / "t.txt", "-o", tmp_path / "out", "-k", 3, "--dry-run").ok()
    assert "Warning: there are only 2 distinct rows" in ran.err
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        SIB(3, n_init=1).fit([[1, 0], [1, 0], [0, 1], [0, 2]])


def test_svmlight_that_counts_from_zero_and_never_uses_it(tmp_path):
    path, names = tmp_path / "m.svm", tmp_path / "names.txt"
    names.write_text("a\nb\nc\n")
    matrix = np.array([[0, 1, 0], [0, 2, 3]])
    dump_svmlight_file(matrix, [1, 2], str(path))
    with refused("could be 'a' or 'b'.*--index-base 0"):
        read(path, column_names=str(names))
    reading = read(path, column_names=str(names), index_base=0)
    assert (dense(reading).tolist(), reading.notes) == (matrix.tolist(), [])
    assert read(path, column_names=str(names), index_base=1).notes == []
    dump_svmlight_file(matrix, [1, 2], str(path), comment="This adds a line on the base.")
    assert dense(read(path, column_names=str(names))).tolist() == matrix.tolist()


def test_a_guard_against_formulas_is_reported(narrows_cli, tmp_path):
    (tmp_path / "t.csv").write_text("id,text\n@nasa,red fox\nesa,grey owl\n")
    narrows_cli("run", tmp_path / "t.csv", "-o", tmp_path / "out", "-k", 2, "--restarts", 1).ok()
    exported = narrows_cli("export", tmp_path / "out").ok()
    assert "'@nasa" in exported.out
    assert re.search("1 value such as '@nasa'.*JSON Lines or Parquet", exported.err)
    assert not narrows_cli("export", tmp_path / "out", "--format", "jsonl").ok().err


def test_several_genomes(tmp_path):
    write_tenx_hdf5(tmp_path / "m.h5", X, "hg19", "gene_names")
    with h5py.File(tmp_path / "m.h5", "a") as file:
        file.copy("hg19", "mm10")
        file["mm10/data"][:] *= 2
    (tmp_path / "outs").mkdir()
    write_tenx(tmp_path / "outs/hg19", X)
    assert np.array_equal(dense(read(tmp_path / "outs")), X)
    write_tenx(tmp_path / "outs/mm10", 2 * X)
    for name in "m.h5", "outs":
        with refused("--genome"):
            read(tmp_path / name)
        assert np.array_equal(dense(read(tmp_path / name, genome="mm10")), 2 * X)
    assert read(tmp_path / "outs/*/").values.shape == (16, 6)
    write_tenx_hdf5(tmp_path / "m.h5", X)
    with h5py.File(tmp_path / "m.h5", "a") as file:
        file["matrix/features/genome"] = np.array(["hg19"] * 4 + ["mm10"] * 2, "S")
    assert np.array_equal(dense(read(tmp_path / "m.h5", genome="mm10")), X[:, 4:])
    with refused("no genome 'mm9'"):
        read(tmp_path / "m.h5", genome="mm9")


def test_what_anndata_keeps_in_uns_is_not_opened(tmp_path):
    write_anndata(tmp_path / "m.zarr", X)
    (tmp_path / "m.zarr/uns/scores").mkdir()
    (tmp_path / "m.zarr/uns/scores/zarr.json").write_text('{"node_type": "array", "data_type": 1}')
    assert np.array_equal(dense(read(tmp_path / "m.zarr")), X)


def test_anndata_in_memory():
    cells = anndata.AnnData(csc_array(X))
    assert np.array_equal(SIB(2, 0).fit(cells).labels_, SIB(2, 0).fit(X).labels_)
    newer = SimpleNamespace(X=X, layers={None: X}, raw=None, obs=cells.obs, var=cells.var)
    newer.obs_names, newer.to_memory = cells.obs_names, lambda: newer
    with refused("no layer 'counts'. Choose from: X[.]"):
        Source("x", ReadOptions(layer="counts"), values=newer).read()


@pytest.mark.parametrize("version", ["4", "5"])
def test_matlab(tmp_path, version):
    savemat(tmp_path / "m.mat", {"fea": csc_array(X), "gnd": np.ones((8, 1))}, format=version)
    reading = read(tmp_path / "m.mat")
    assert (np.array_equal(dense(reading), X), "1 other variable" in notes(reading)) == (True, True)
    savemat(tmp_path / "m.mat", {"a": X, "b": 2 * X}, format=version)
    with refused("--variable; its arrays are: a, b"):
        read(tmp_path / "m.mat")
    assert np.array_equal(dense(read(tmp_path / "m.mat", variable="b")), 2 * X)


def test_matlab_in_hdf5(tmp_path):
    with h5py.File(path := tmp_path / "m.mat", "w", userblock_size=512) as file:
        file["full"], matrix = X.T, csc_array(X)
        for name, values in {
            "data": matrix.data,
            "ir": matrix.indices,
            "jc": matrix.indptr,
        }.items():
            file[f"thin/{name}"] = values
        file["full"].attrs["MATLAB_class"] = np.bytes_("double")
        file["thin"].attrs["MATLAB_sparse"] = len(X)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
    for name in "full", "thin":
        assert np.array_equal(dense(read(path, variable=name)), X)


@pytest.mark.parametrize("shape", [(200_000_000, 4), (4, 50_000_000)])
def test_a_huge_matrix_with_next_to_nothing_in_it_is_refused(tmp_path, shape):
    save_npz(tmp_path / "m.npz", coo_array(([1], ([0], [0])), shape=shape))
    banner = "%%MatrixMarket matrix coordinate real general"
    (tmp_path / "m.mtx").write_text(f"{banner}\n{shape[0]} {shape[1]} 1\n1 1 1\n")
    (tmp_path / "m.svm").write_text("1 49999999:1\n")
    (tmp_path / "m.ldac").write_text("1 49999999:1\n")
    for name in "m.npz", "m.mtx", "m.svm", "m.ldac":
        with refused("the limit is 100 for each entry"):
            read(tmp_path / name)

"""CLUTO files, 10x folders and files of labels."""

import gzip

import numpy as np
import pytest
from scipy.io import mmwrite
from scipy.sparse import csr_array

from narrows import InputError
from narrows.io.formats import Source
from narrows.io.options import ReadOptions

X = [[1, 0, 2.5], [0, 0, 0], [0, 3, 0], [0, 0, 0]]
SPARSE = "4 3 3\n1 1 3 2.5\n\n2 3\n\n"


def read(path, **options):
    return Source(str(path), ReadOptions(**options)).read()


@pytest.fixture
def cluto(tmp_path):
    (tmp_path / "x.mat").write_text(SPARSE)
    (tmp_path / "x.mat.rlabel").write_text("a\nb\nc\nd\n")
    return tmp_path / "x.mat"


@pytest.mark.parametrize(
    "text",
    [SPARSE, "\ufeff" + SPARSE.replace("\n", " \r\n") + "\n", "4 3\n1 0 2.5\n0 0 0\n0\t3 0\n0 0 0"],
)
def test_cluto_with_the_files_beside_it(cluto, text):
    cluto.write_bytes(text.encode())
    before = Source(str(cluto), ReadOptions()).identity()
    cluto.with_name("x.clabel").write_text("u\nv\nw\n")
    cluto.with_name("x.mat.rclass").write_text("p\np\nq\nq\n")
    reading = read(cluto)
    assert csr_array(reading.values).toarray().tolist() == X
    assert (reading.rows, reading.columns) == ({"id": [*"abcd"], "label": [*"ppqq"]}, [*"uvw"])
    assert Source(str(cluto), ReadOptions()).identity() != before


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "not a CLUTO header"),
        ("4 3 3\n1 1 3 2.5\n", "1 rows and 2 entries"),
        (SPARSE.replace("2.5", "2,5"), "line 2.*2,5"),
        (SPARSE.replace("2 3\n", "0 3\n"), "line 4 is not pairs"),
        (SPARSE.replace("2 3\n", "2 3 1\n"), "line 4 is not pairs"),
        ("2 3\n1 2 3\n1 2\n", "line 3 has 2 values"),
        ("999999999999 3 1\n", "limits"),
    ],
)
def test_a_broken_cluto_file_is_refused(cluto, text, phrase):
    cluto.write_text(text)
    with pytest.raises(InputError, match=phrase):
        read(cluto)


def write_tenx(folder, matrix, features="features.tsv", kinds=("",) * 3, prefix="", zipped=False):
    mmwrite(folder / f"{prefix}matrix.mtx", csr_array(matrix))
    (folder / f"{prefix}barcodes.tsv").write_text("A-1\nB-1\nC-1\nD-1\n")
    lines = [f"E{j}\tg{j}\t{kind}\n" for j, kind in enumerate(kinds)]
    (folder / f"{prefix}{features}").write_text("".join(lines))
    for file in [*folder.iterdir()] * zipped:
        file.with_name(file.name + ".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return folder


@pytest.mark.parametrize("matrix", [np.transpose(X), np.array(X)], ids=["genes x cells", "turned"])
@pytest.mark.parametrize("how", [{"features": "genes.tsv"}, {"zipped": True, "prefix": "GSM1_"}])
def test_cells_are_the_rows_of_a_tenx_folder(tmp_path, matrix, how):
    reading = read(write_tenx(tmp_path, matrix, **how))
    assert reading.values.toarray().tolist() == X
    assert (reading.rows["id"][0], reading.columns) == ("A-1", ["g0", "g1", "g2"])


def test_only_genes_are_kept_among_several_types(tmp_path):
    kinds = "Gene Expression", "Antibody Capture", "Gene Expression"
    reading = read(write_tenx(tmp_path, np.transpose(X), kinds=kinds))
    assert (reading.columns, reading.values.shape) == (["g0", "g2"], (4, 2))
    assert "Left out 1 features" in reading.notes[0]


def test_a_tenx_folder_that_does_not_add_up_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"0 files like matrix\.mtx"):
        read(tmp_path)
    with pytest.raises(InputError, match="3 features and 4 barcodes"):
        read(write_tenx(tmp_path, np.ones((3, 5))))


@pytest.mark.parametrize(
    ("name", "text", "column", "expected"),
    [
        ("y.txt", "p\r\np, too\r\nq\r\nq\r\n\r\n", None, ["p", "p, too", "q", "q"]),
        ("y.csv", "label\np\np\nq\nq\n", None, [*"ppqq"]),
        ("y.csv", '\ufeff,y\nd,q\nc,q\n"a", p\nz,r\n', None, ["p", "", "q", "q"]),
        ("y.tsv", "b\tp\na\tp\nc\tq\nd\tq\n", None, [*"ppqq"]),
        ("y.tsv", "id\tx\tType\na\t1\tp\nb\t2\tp\nc\t3\tq\nd\t4\n", "type", [*"ppq", ""]),
    ],
)
def test_labels_by_place_or_by_id(cluto, name, text, column, expected):
    cluto.with_name(name).write_bytes(text.encode())
    reading = read(cluto, labels=str(cluto.with_name(name)), label_column=column)
    assert reading.rows["label"] == expected


@pytest.mark.parametrize(
    ("name", "text", "column", "phrase"),
    [
        ("y.txt", "p\nq\n", None, "2 labels, but the input has 4"),
        ("y.csv", "id;y\na;p\nb;p\nc;q\nd;q\n", None, "several columns"),
        ("y.csv", "id\na\nb\nc\nd\n", None, "only the rows' ids"),
        ("y.csv", "id,y\n1,p\n", None, "none of the input's ids"),
        ("y.csv", "id,y\na,p\na,q\n", None, "two labels"),
        ("y.csv", "id,type\na,p\n", "typ", "Did you mean 'type'"),
    ],
)
def test_labels_that_do_not_fit_are_refused(cluto, name, text, column, phrase):
    cluto.with_name(name).write_text(text)
    with pytest.raises(InputError, match=phrase):
        read(cluto, labels=str(cluto.with_name(name)), label_column=column)

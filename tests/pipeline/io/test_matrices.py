"""Every format of matrix: round trips, damage, and what is particular to each."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import noise, topics
from reading import (
    WRITERS,
    annotations,
    dataset,
    dense,
    names,
    read,
    refused,
    write_anndata,
    write_tenx,
)
from scipy.io import mmwrite
from scipy.sparse import csr_array

from narrows import InputError
from narrows.io.locate import files, spans
from narrows.io.matrices import compressed
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.matrix import blocked as matrix
from narrows.matrix import coo as entries
from narrows.matrix.scratch import files as scratch
from narrows.matrix.scratch.staging import Staging
from narrows.model.dataset import InputData, build_dataset

X = np.array([[1, 0, 2.5], [0, 0, 0], [0, 3, 0], [0, 0, 0]])
OWN_PARSERS = ["m.mtx", "dense.mtx", "m.mat", "dense.mat", "docword.m.txt", "m.ldac", "m.svm"]
OWN_PARSERS += ["wide.csv", "german.csv", "long.tsv"]
SEEDS = st.integers(0, 10**6)


def random_matrix(seed):
    rng = np.random.default_rng(seed)
    A = noise(rng.integers(2, 12), rng.integers(3, 9), seed).round(rng.choice([0, 1, 5]))
    A[rng.integers(len(A))] = 0
    A[-1, -1] = 0.5
    return A


@pytest.fixture
def small_pieces(monkeypatch):
    """So that a tiny file takes every path that a huge one does."""
    sizes = [
        (files, "PIECE", 30),
        (entries, "BATCH", 7),
        (compressed, "BATCH", 5),
        (scratch, "IN_MEMORY", 64),
    ]
    sizes += [(Staging, "sorted_at_once", 9), (spans, "SPAN", 50), (matrix, "BLOCK_NONZEROS", 11)]
    for module, name, size in sizes:
        monkeypatch.setattr(module, name, size)


@pytest.mark.parametrize("name", WRITERS)
def test_one_matrix_in_every_format_has_one_fingerprint(tmp_path, small_pieces, name):
    A = topics(30, 12)[0].toarray() / 2
    A[3] = 0
    WRITERS[name](tmp_path / name, A)
    assert dataset(tmp_path / name).fingerprint == build_dataset(InputData(A), "A").fingerprint
    reading = read(tmp_path / name)
    assert list(reading.rows.get("id", names(A)[0])) == names(A)[0]
    assert reading.columns in (None, names(A)[1], [str(j + 1) for j in range(12)])


@pytest.mark.parametrize("name", OWN_PARSERS)
@settings(max_examples=15)
@given(SEEDS)
def test_round_trip(name, seed):
    with TemporaryDirectory() as folder:
        WRITERS[name](Path(folder, name), A := random_matrix(seed))
        assert np.array_equal(dense(read(Path(folder, name))), A)


@pytest.mark.parametrize("name", [*OWN_PARSERS, "m.npz", "m.npy", "wide.parquet", "m.h5"])
@given(SEEDS)
def test_damage_ends_in_a_matrix_or_a_message_that_names_the_file(name, seed):
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as folder:
        WRITERS[name](path := Path(folder, name), random_matrix(seed))
        content = path.read_bytes()
        at = rng.integers(len(content))
        junk = [b"", b"\n", b"-", b",", b":", b"x", b"9" * 25, b"\xff", b'"', b"e"]
        rest = content[at + rng.integers(4) :] * (rng.random() < 0.8)
        try:
            assert dataset(path, content[:at] + junk[rng.integers(len(junk))] + rest).fingerprint
        except InputError as error:
            assert folder in str(error)


@pytest.mark.parametrize("name", ["m.mtx", "dense.mtx", "m.mat", "dense.mat", "docword.m.txt"])
@given(SEEDS)
def test_a_lost_or_repeated_line_never_passes_a_header(name, seed):
    with TemporaryDirectory() as folder:
        WRITERS[name](path := Path(folder, name), A := random_matrix(seed))
        lines = path.read_text().splitlines(keepends=True)
        at = np.random.default_rng(seed).integers(len(lines))
        with suppress(InputError):  # It may have been a comment, or an empty last row.
            changed = read(
                path, "".join(lines[:at] + [lines[at]] * (seed % 2 * 2) + lines[at + 1 :])
            )
            assert np.array_equal(dense(changed), A) or not lines[at].strip()


@pytest.mark.parametrize("symmetry", ["symmetric", "skew-symmetric"])
@pytest.mark.parametrize("layout", [np.array, csr_array])
def test_matrix_market_triangles(tmp_path, small_pieces, symmetry, layout):
    A = noise(7, 7, 0)
    A = A + A.T if symmetry == "symmetric" else A - A.T
    mmwrite(tmp_path / "m.mtx", layout(A), symmetry=symmetry)
    assert np.array_equal(dense(read(tmp_path / "m.mtx")), A)


MTX = "%%MatrixMarket matrix coordinate {} general\n% note\n2 2 2\n1 1 3\n2 2 {}"
SPARSE = "4 3 3\n1 1 3 2.5\n\n2 3\n\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.mtx", MTX.format("real", "1,5"), "line 5: '2 2 1,5'"),
        ("m.mtx", MTX.format("real", "1 200"), "line 5"),
        ("m.mtx", MTX.format("integer", "1.5"), "line 5.*whole number"),
        ("m.mtx", MTX.format("real", "-1"), "-1 at row 1 .*not counts"),
        ("m.mtx", MTX.format("complex", "1 1"), "line 1"),
        ("m.mtx", MTX.format("real", "").replace("2 2 2", "999999999999 3 1"), "limit"),
        ("m.mtx", MTX.format("real", "").replace("2 2 2", "3 3 99999999999"), "limit"),
        ("m.mat", "", "not a CLUTO header"),
        ("m.mat", "4 3 3\n1 1 3 2.5\n", "1 rows and 2 entries"),
        ("m.mat", SPARSE.replace("2.5", "2,5"), "line 2.*2,5"),
        ("m.mat", SPARSE.replace("2 3\n", "0 3\n"), "line 4 is not pairs"),
        ("m.mat", "2 3\n1 2 3\n1 2\n", "line 3 has 2 values"),
        ("m.mat", "999999999999 3 1\n", "limits"),
        ("docword.txt", "2\n2\n2\n1 1 1\n3 1 1\n", "line 5.*a row from 1 to 2"),
        ("docword.txt", "2\n2\n2\n1 1 1\n", "1 entries, but its header declares 2"),
        ("docword.txt", "2\n99999999999\n2\n", "limits"),
        ("m.ldac", "1 0:1\n3 0:1 1:2\n", "line 2 declares 3 words, but has 2"),
        ("m.ldac", "1 99999999999:1\n", "limits"),
        ("m.svm", "1 1:1\n\n1 1:1,5\n", "line 3"),
        ("m.svm", "1 2000000000:1\n", "limits"),
        ("m.dat", "1 1:1\n", "--format one of.*svmlight"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_file_is_refused_with_the_place(tmp_path, name, content, message):
    with refused(message):
        dataset(tmp_path / name, content)


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "m.npz", format=np.array([{"a": 1}], dtype=object))
    np.save(tmp_path / "m.npy", np.array([[{"a": 1}]], dtype=object))
    (tmp_path / "m.zarr/X").mkdir(parents=True)
    (tmp_path / "m.zarr/.zgroup").write_text('{"zarr_format": 2}')
    metadata = {"zarr_format": 2, "shape": [1, 1], "chunks": [1, 1], "dtype": "<f8", "order": "C"}
    metadata |= {"fill_value": 0, "filters": None, "compressor": {"id": "pickle"}}
    (tmp_path / "m.zarr/X/.zarray").write_text(json.dumps(metadata))
    for name, message in {"m.npz": "save_npz", "m.npy": "numpy.save", "m.zarr": "pickled"}.items():
        with refused(message):
            read(tmp_path / name)


def test_the_files_beside_a_matrix_are_read_and_are_part_of_its_identity(tmp_path):
    (path := tmp_path / "x.mat").write_text("\ufeff" + SPARSE.replace("\n", " \r\n") + "\n")
    before = Source(str(path), ReadOptions()).identity()
    for name, text in {"x.clabel": "uvw", "x.mat.rclass": "ppqq", "x.rlabel": "abcd"}.items():
        (tmp_path / name).write_text("\n".join(text))
    reading = read(path)
    assert np.array_equal(dense(reading), X)
    assert (annotations(reading), reading.columns) == (
        {"id": [*"abcd"], "label": [*"ppqq"]},
        [*"uvw"],
    )
    assert Source(str(path), ReadOptions()).identity() != before
    with refused(r"3 names, but .* has 4 rows"):
        read(path, row_names=str(tmp_path / "x.clabel"))
    (tmp_path / "x.rlabel").write_text("\n".join("abca"))
    with refused("the id 'a' to rows 1 and 4"):
        read(path)


def test_a_vocabulary_may_be_longer_than_its_matrix_but_not_shifted(tmp_path):
    WRITERS["docword.m.txt"](tmp_path / "docword.m.txt", X)
    (tmp_path / "vocab.m.txt").write_text("a\nb\nc\nspare")
    reading = read(tmp_path)
    assert (reading.columns, "'spare'" in reading.notes[0]) == ([*"abc"], True)
    (tmp_path / "vocab.m.txt").write_text("a\n\nb\nc\nspare")
    with refused("4 names"):
        read(tmp_path)


def test_svmlight_keeps_its_labels_and_counts_from_0_only_if_it_has_a_0(tmp_path):
    reading = read(tmp_path / "m.svm", "# note\n+1 qid:3 1:2 # x\n\n2,3 3:1\n-1\n")
    assert (dense(reading).tolist(), list(reading.rows["label"])) == (
        [[2, 0, 0], [0, 0, 1], [0, 0, 0]],
        ["+1", "2,3", "-1"],
    )
    assert dense(read(tmp_path / "m.svm", "1 0:2\n1 1:1")).tolist() == [[2, 0], [0, 1]]


@pytest.mark.parametrize(
    "how", [{"features": "genes.tsv", "turn": False}, {"zipped": True, "prefix": "GSM1_"}]
)
def test_cells_are_the_rows_of_a_tenx_folder(tmp_path, how):
    assert np.array_equal(dense(read(write_tenx(tmp_path, X, **how))), X)
    assert all(dense(read(file)).shape == X.shape for file in tmp_path.glob("matrix.mtx"))


def test_only_genes_are_kept_and_a_folder_must_add_up(tmp_path):
    reading = read(
        write_tenx(tmp_path, X, ["Gene Expression", "Antibody Capture", "Gene Expression"])
    )
    assert (reading.columns, dense(reading).tolist()) == (["w0", "w2"], X[:, ::2].tolist())
    assert "Left out 1 feature " in reading.notes[0]
    [features] = tmp_path.glob("features.tsv*")
    features.unlink()
    as_r_writes = '"e0"\t"w0"\t"gene expression "\n"e1"\t"w1"\t"x"\n"e2"\t"w2"\t"Gene Expression"\n'
    (tmp_path / "features.tsv").write_text(as_r_writes)
    assert read(tmp_path).columns == reading.columns
    (tmp_path / "features.tsv").write_text(as_r_writes.replace("\t", ";"))
    with refused("Save it as TSV"):
        read(tmp_path)
    (tmp_path / "features.tsv").write_text(as_r_writes)
    (tmp_path / "barcodes.tsv").write_text("a\nb\n")
    with refused("3 features and 2 barcodes"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["m.h5ad", "m.zarr"])
def test_anndata_offers_its_layers(tmp_path, name):
    write_anndata(
        path := tmp_path / name, X - 1, layers={"counts": X}, obs={"type": ["b", "t", None, "b"]}
    )
    with refused(r"not scaled or centred ones\. Try --layer counts"):
        dataset(path)
    reading = read(path, layer="counts", label_column="type")
    assert (dense(reading).tolist(), reading.rows["label"]) == (X.tolist(), ["b", "t", "", "b"])
    with refused("Did you mean 'counts'"):
        read(path, layer="count")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with refused("pip install h5py"):
        read(tmp_path / "m.h5", "")


def test_transposing_swaps_the_names_too(tmp_path):
    reading = read(tmp_path / "m.csv", "gene,a,b,a\nx,1,2,3\ny,4,5,6\n", transpose=True)
    assert (dense(reading).tolist(), reading.columns) == ([[1, 4], [2, 5], [3, 6]], ["x", "y"])
    assert reading.rows["id"] == ["a", "b", "a#2"]

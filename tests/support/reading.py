"""Reading inputs in tests, and writing one matrix in every format."""

import gzip
import re
import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite
from scipy.sparse import csc_array, csr_array, save_npz

from narrows import InputError
from narrows.flows.cli.flags import as_flags
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.model.dataset import build_dataset


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Source(str(path), ReadOptions.parse(options)).read()


def dataset(path, content=None, **options):
    return build_dataset(read(path, content, **options), str(path))


@contextmanager
def refused(pattern):
    """Expect an input error whose message, as the command line shows it, matches a pattern."""
    with pytest.raises(InputError) as caught:
        yield
    assert re.search(pattern, as_flags(str(caught.value)))


def notes(reading):
    """A reading's notes, as the command line shows them."""
    return as_flags("\n".join(reading.notes))


def dense(reading):
    return reading.values.whole().toarray()


def annotations(reading):
    return {name: list(column) for name, column in reading.rows.items()}


def names(X):
    return [f"r{i}" for i in range(X.shape[0])], [f"w{j}" for j in range(X.shape[1])]


def _number(value):
    return repr(int(value) if value == int(value) else float(value))


def _pairs(row, first, between):
    return [f"{j + first}{between}{_number(row[j])}" for j in np.flatnonzero(row)]


def _lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _frame(X):
    return pd.DataFrame(X, *names(X))


def _long(X):
    return _frame(X).stack().rename_axis(["doc", "word"]).rename("count").reset_index()


def write_cluto(path, X):
    rows = [" ".join(_pairs(row, 1, " ")) for row in X]
    _lines(path, [f"{len(X)} {X.shape[1]} {np.count_nonzero(X)}", *rows])


def write_uci(path, X):
    entries = [f"{i + 1} {pair}" for i, row in enumerate(X) for pair in _pairs(row, 1, " ")]
    _lines(path, [*X.shape, len(entries), *entries])


def write_ldac(path, X):
    _lines(path, (" ".join([str(np.count_nonzero(r)), *_pairs(r, 0, ":")[::-1]]) for r in X))
    _lines(path.with_suffix(".vocab"), names(X)[1])


def write_svmlight(path, X):
    _lines(path, (" ".join(["+1", *_pairs(row, 1, ":")]) for row in X))


def write_tenx(folder, X, types=None, features="features.tsv", prefix="", zipped=False, turn=True):
    folder.mkdir(exist_ok=True)
    cells, genes = names(X)
    mmwrite(folder / f"{prefix}matrix.mtx", csr_array(X.T if turn else X))
    _lines(folder / f"{prefix}barcodes.tsv", cells)
    kinds = types or [""] * len(genes)
    _lines(folder / f"{prefix}{features}", map("E\t{}\t{}".format, genes, kinds))
    for file in [*folder.iterdir()] * zipped:
        file.with_name(file.name + ".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return folder


def write_tenx_hdf5(path, X, group="matrix", genes="features/name"):
    import h5py

    with h5py.File(path, "w") as file:
        matrix = csc_array(X.T)
        for name in "data", "indices", "indptr", "shape":
            file[f"{group}/{name}"] = getattr(matrix, name)
        for name, texts in zip(("barcodes", genes), names(X), strict=True):
            file[f"{group}/{name}"] = np.array(texts, "S")


def write_anndata(path, X, layout=csr_array, **parts):
    import anndata

    cells = anndata.AnnData(layout(X), **parts)
    cells.obs_names, cells.var_names = names(X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (cells.write_zarr if path.suffix == ".zarr" else cells.write_h5ad)(path)


WRITERS = {
    "m.npz": lambda path, X: save_npz(path, csr_array(X)),
    "csc.npz": lambda path, X: save_npz(path, csc_array(X), compressed=False),
    "coo.npz": lambda path, X: save_npz(path, csr_array(X).tocoo()),
    "bsr.npz": lambda path, X: save_npz(path, csr_array(X).tobsr()),
    "m.npy": np.save,
    "m.mtx": lambda path, X: mmwrite(path, csr_array(X)),
    "dense.mtx": mmwrite,
    "m.mat": write_cluto,
    "dense.mat": lambda path, X: np.savetxt(path, X, header=f"{len(X)} {X.shape[1]}", comments=""),
    "docword.m.txt": write_uci,
    "m.ldac": write_ldac,
    "m.svm": write_svmlight,
    "wide.csv": lambda path, X: _frame(X).to_csv(path),
    "german.csv": lambda path, X: _frame(X).to_csv(path, sep=";", decimal=",", index_label="ID"),
    "wide.parquet": lambda path, X: _frame(X).to_parquet(path),
    "long.tsv": lambda path, X: _long(X).to_csv(path, sep="\t", index=False),
    "long.parquet": lambda path, X: _long(X).to_parquet(path),
    "tenx": write_tenx,
    "m.h5": write_tenx_hdf5,
    "v2.h5": lambda path, X: write_tenx_hdf5(path, X, "GRCh38", "gene_names"),
    "m.h5ad": write_anndata,
    "csc.h5ad": lambda path, X: write_anndata(path, X, csc_array),
    "dense.h5ad": lambda path, X: write_anndata(path, X, np.array),
    "m.zarr": write_anndata,
}

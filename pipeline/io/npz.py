"""A sparse matrix written by `scipy.sparse.save_npz`."""

import zipfile
from pathlib import Path

from scipy.sparse import load_npz

from narrows.io.corpus import Mapper
from narrows.io.files import open_bytes
from narrows.io.options import ReadOptions
from narrows.model.dataset import Reading
from narrows.model.errors import InputError


def read_npz(path: Path, options: ReadOptions, mapper: Mapper) -> Reading:
    with open_bytes(path) as stream:
        try:
            return Reading(load_npz(stream))  # It never unpickles.
        except (
            ValueError,
            KeyError,
            TypeError,
            MemoryError,
            NotImplementedError,
            zipfile.BadZipFile,
        ):
            raise InputError(
                f"{path} is not a whole sparse matrix in scipy's format. "
                "Write it with scipy.sparse.save_npz(path, scipy.sparse.csr_array(matrix))."
            ) from None

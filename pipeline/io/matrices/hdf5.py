"""Opening HDF5 files, whose libraries are an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.io.locate.files import read_errors, seekable


def optional(module: str, path: Path) -> Any:
    """Import a module of the extra `cells`, or raise an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"Reading {path} needs a package that is not installed. Install it with: "
            f"pip install {module.partition('.')[0]}  (or narrows with its extra 'cells')"
        ) from None


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    h5py = optional("h5py", path)
    with (
        seekable(path) as plain,
        read_errors(path, Exception),  # h5py raises many kinds for a bad file.
        h5py.File(plain, "r", locking=False) as file,
    ):
        yield file

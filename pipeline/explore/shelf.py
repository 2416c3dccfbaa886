"""The files of an index: Arrow tables, which are built once and then mapped into memory."""

import secrets
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import pyarrow as pa

from narrows.model.keys import content_key
from narrows.store.datasets import StoredDataset

VERSION = 2
ENDING = ".narrows-index"  # No other file of the folder is ever removed.


def _owner(dataset: StoredDataset) -> str:
    """A data set's path changes when rows are forgotten."""
    return content_key(dataset.artifact.path, VERSION)


def _read(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


class Shelf:
    """A table is built within `guard`, which keeps `forget` away."""

    def __init__(
        self, folder: Path, guard: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        self._folder = folder
        self._guard = guard

    def _remove(self, is_unwanted: Callable[[str], bool]) -> None:
        for path in self._folder.glob(f"*{ENDING}"):
            if is_unwanted(path.name):
                with suppress(OSError):  # On Windows, another explorer may have it open.
                    path.unlink()

    def table(
        self, dataset: StoredDataset, name: str, basis: object, build: Callable[[], pa.Table]
    ) -> pa.Table:
        """Return a table of a data set. It is built again if what else it rests on has changed."""
        start = f"{_owner(dataset)}-{name}-"
        path = self._folder / f"{start}{content_key(basis)}{ENDING}"
        with suppress(FileNotFoundError, pa.ArrowInvalid):
            return _read(path)
        with self._guard():
            table = build().combine_chunks()
            self._folder.mkdir(parents=True, exist_ok=True)
            self._remove(lambda other: other.startswith(start) and other != path.name)
            partial = self._folder / f"{_owner(dataset)}-{secrets.token_hex(8)}{ENDING}"
            with pa.ipc.new_file(str(partial), table.schema) as writer:
                writer.write_table(table)
            del table
            pa.default_memory_pool().release_unused()
            return _read(partial.replace(path))

    def keep_only(self, datasets: Collection[StoredDataset]) -> None:
        owners = tuple(map(_owner, datasets))
        self._remove(lambda name: not name.startswith(owners))

"""Bytes by name: what a store needs of the place that holds it, and that place as a folder."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from narrows.errors import InputError


class Objects(Protocol):
    """Any failure other than a missing object is an `OSError`."""

    url: str

    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, content: bytes) -> None:
        """Write one object atomically."""

    def children(self, name: str) -> list[str]: ...

    def size(self, name: str) -> int:
        """The bytes of all that lies under a name."""

    def remove(self, name: str) -> None:
        """One object, if it is there."""

    def clear(self, name: str) -> None:
        """All that lies under a name."""


class Folder:
    def __init__(self, path: str) -> None:
        self._root = Path(path).expanduser().absolute()
        if self._root.exists() and not self._root.is_dir():
            raise InputError(
                f"{self._root} is a file, but a store is a folder. Name another place."
            )
        self.url = str(self._root)

    def get(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def put(self, name: str, content: bytes) -> None:
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{secrets.token_hex(8)}.partial")
        try:
            partial.write_bytes(content)
            partial.replace(path)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(path)) from None

    def children(self, name: str) -> list[str]:
        try:
            return os.listdir(self._root / name)  # noqa: PTH208  A shelf may hold a million.
        except (FileNotFoundError, NotADirectoryError):
            return []

    def size(self, name: str) -> int:
        return sum(file.stat().st_size for file in (self._root / name).rglob("*") if file.is_file())

    def remove(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    def clear(self, name: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / name)

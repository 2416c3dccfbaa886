"""The interface that a store needs from its storage, and its implementation for a local folder."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from narrows.errors import InputError


class Objects(Protocol):
    """Storage of bytes by name. A missing object is not an error; other failures are `OSError`."""

    url: str
    concurrency: int  # the number of reads that are best made at once

    def get(self, name: str) -> bytes | None:
        """Return the content of an object, or None if it does not exist."""

    def put(self, name: str, content: bytes) -> None:
        """Write one object atomically."""

    def put_new(self, name: str, content: bytes) -> None:
        """Write the only object of a folder, unless it exists. The first writer wins."""

    def children(self, name: str) -> list[str]:
        """List the names directly under a name."""

    def size(self, name: str) -> int:
        """Return the total number of bytes in the objects under a name."""

    def remove(self, name: str) -> None:
        """Remove one object, if it exists."""

    def clear(self, name: str) -> None:
        """Remove every object under a name."""


class Folder:
    """An implementation of `Objects` that keeps each object as a file."""

    concurrency = 1

    def __init__(self, path: str) -> None:
        self._root = Path(path).expanduser().absolute()
        if self._root.exists() and not self._root.is_dir():
            raise InputError(f"{self._root} is a file, but a store is a folder. Name another path.")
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
            raise OSError(error.errno, error.strerror, str(path)) from None
        finally:
            partial.unlink(missing_ok=True)

    def put_new(self, name: str, content: bytes) -> None:
        """Rename a new folder into place. That never replaces a full one, and needs no links."""
        folder, _, file = name.rpartition("/")
        partial = f"{folder}.{secrets.token_hex(8)}.partial"
        try:
            self.put(f"{partial}/{file}", content)
            (self._root / partial).rename(self._root / folder)
        except OSError:
            if self.get(name) is None:
                raise
        finally:
            self.clear(partial)

    def children(self, name: str) -> list[str]:
        try:
            return os.listdir(self._root / name)  # noqa: PTH208  Faster for a million names.
        except (FileNotFoundError, NotADirectoryError):
            return []

    def size(self, name: str) -> int:
        total = 0
        for folder, _, files in os.walk(self._root / name):
            for file in files:
                with suppress(FileNotFoundError):  # A writer has just renamed or removed it.
                    total += Path(folder, file).stat().st_size
        return total

    def remove(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    def clear(self, name: str) -> None:
        path = self._root / name
        shutil.rmtree(path, ignore_errors=True)  # Another process may be changing it too.
        with suppress(FileNotFoundError):
            shutil.rmtree(path)

"""Resolving a path, a glob, a URL or an archive to files on this machine."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from narrows.errors import InputError, NarrowsError
from narrows.io.locate.archives import is_archive, unpack
from narrows.io.locate.downloads import Sidecars, download
from narrows.io.locate.files import natural_key
from narrows.io.locate.urls import is_url, without_secrets
from narrows.matrix.scratch.folders import ScratchFolder, naming_temporary_folder
from narrows.matrix.scratch.staging import ReadBytes

_IGNORED_NAMES = re.compile(r"[._].*|~\$.*|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort paths by each folder in turn, with part.2 before part.10."""
    return sorted(paths, key=lambda path: ([*map(natural_key, path.parts)], path))


def files_under(path: Path) -> list[Path]:
    """Return the files anywhere below a folder in natural order, or just `path` if it is a file.

    Hidden files and the markers that programs leave, such as _SUCCESS and __MACOSX, are skipped.
    """
    if not path.is_dir():
        return [path]
    return [file for child in _in_order(_children(path)) for file in files_under(child)]


def _children(folder: Path) -> list[Path]:
    return [
        child
        for child in folder.iterdir()
        if not _IGNORED_NAMES.fullmatch(child.name)
        or (child.name[0] == "_" and child.suffix == ".txt")
    ]


class Locator:
    """A finder of local files. What it downloads or unpacks is deleted along with it."""

    def __init__(self, anonymous: bool = False) -> None:
        self._anonymous = anonymous
        self._aliases: dict[ScratchFolder, str] = {}
        self.origins: dict[Path, ReadBytes] = {}  # of the files that were copied from S3

    def _scratch(self, alias: str) -> Path:
        """Create a temporary folder that messages will refer to as `alias`."""
        folder = ScratchFolder()
        self._aliases[folder] = self.shown(alias)
        return folder.path

    def shown(self, message: str) -> str:
        """Return a message with temporary folders replaced by the names that the user gave."""
        for folder, alias in self._aliases.items():
            message = message.replace(str(folder.path), alias)
        return message

    @contextmanager
    def naming_originals(self) -> Iterator[None]:
        """Apply `shown` to the message of any error that the block raises."""
        try:
            with naming_temporary_folder():
                yield
        except NarrowsError as error:
            raise type(error)(self.shown(str(error))) from None

    def find(self, name: str, sidecars: Sidecars = lambda name: ()) -> list[Path]:
        """Return one file, one folder, or the sorted matches of a glob, as local paths.

        A URL is downloaded along with any of its `sidecars` that exist, and archives are unpacked.
        """
        found = self._download(name, sidecars) if is_url(name) else _local(name)
        return [self._unpack(p) if is_archive(p.name) and p.is_file() else p for p in found]

    def file(self, name: str) -> Path:
        """Return the local path for a name that must stand for exactly one file."""
        with self.naming_originals():
            found, shown = self.find(name), without_secrets(name)
        if len(found) > 1 or not found[0].is_file():
            raise InputError(f"{shown} is a folder or several files. Name one file.")
        return found[0]

    def _download(self, url: str, sidecars: Sidecars) -> list[Path]:
        parent = re.split(r"[*?[]", without_secrets(url))[0].rstrip("/").rpartition("/")[0]
        return download(url, self._scratch(parent), sidecars, self._anonymous, self.origins)

    def _unpack(self, archive: Path) -> Path:
        """Extract an archive, and return its content without any folders that merely wrap it."""
        found = self._scratch(str(archive))
        unpack(archive, found)
        while found.is_dir() and len(inside := _children(found)) == 1:
            found = inside[0]
        return found


def _local(name: str) -> list[Path]:
    path = Path(name.removeprefix("file://")).expanduser()
    if path.is_file() or path.is_dir():
        return [path]
    if path.exists():
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Name a file.")
    if not glob.has_magic(name):
        raise InputError(f"There is no file {path}. Check the path.")
    if found := _in_order(map(Path, glob.glob(str(path), recursive=True))):  # noqa: PTH207
        return [match for match in found if match.is_file()] or found
    raise InputError(f"No file matches {path}. Check the pattern.")

"""From what a user names (a path, a glob, a URL or an archive) to files on this machine."""

import glob
import re
import shutil
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

import fsspec

from narrows.errors import InputError
from narrows.io.locate.files import unreadable
from narrows.io.locate.urls import is_url, without_secrets

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_LITTER = re.compile(r"[._].*|Thumbs\.db|desktop\.ini", re.IGNORECASE)

Beside = Callable[[str], Iterable[str]]  # from a file's name to those that may belong to it


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVES)


def files_under(folder: Path) -> list[Path]:
    """Without hidden files and the markers that programs leave, such as _SUCCESS and __MACOSX."""
    return sorted(file for child in _children(folder) for file in _walk(child))


def _children(folder: Path) -> list[Path]:
    return [
        child
        for child in folder.iterdir()
        if not _LITTER.fullmatch(child.name) or (child.name[0] == "_" and child.suffix == ".txt")
    ]


def _walk(path: Path) -> list[Path]:
    return files_under(path) if path.is_dir() else [path]


class Locator:
    """What it downloads or unpacks lasts as long as it does."""

    def __init__(self) -> None:
        self._aliases: dict[str, str] = {}

    def _scratch(self, alias: str) -> Path:
        folder = mkdtemp(prefix="narrows-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._aliases[folder] = self.shown(alias)
        return Path(folder)

    def shown(self, message: str) -> str:
        for folder, alias in self._aliases.items():
            message = message.replace(folder, alias)
        return message

    @contextmanager
    def naming_originals(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self.shown(str(error))) from None

    def find(self, name: str, beside: Beside = lambda name: ()) -> list[Path]:
        """One file, one folder, or the matches of a glob in the order of their names."""
        found = self._download(name, beside) if is_url(name) else _local(name)
        return [
            self._unpack(path) if is_archive(path.name) and path.is_file() else path
            for path in found
        ]

    def file(self, name: str) -> Path:
        found = self.find(name)
        if len(found) > 1 or not found[0].is_file():
            raise InputError(
                f"{without_secrets(name)} is a folder or several files. Name one file."
            )
        return found[0]

    def _download(self, url: str, beside: Beside) -> list[Path]:
        shown = without_secrets(url)
        if shown != url and url.lower().startswith("s3://"):
            raise InputError(f"Name the input as {shown}, and give credentials in the environment.")
        try:
            system, path = fsspec.url_to_fs(url)
            is_web = path.startswith(
                ("http://", "https://")
            )  # It has no folders, and ? is a query.
            is_glob = not is_web and glob.has_magic(path) and not system.exists(path)
            matches = sorted(system.glob(path)) if is_glob else [path]
            if not matches:
                raise FileNotFoundError
            root = re.split(r"[*?[]" if is_glob else r"\?", path)[0].rpartition("/")[0]
            folder = self._scratch(re.split(r"[*?[]", shown)[0].rstrip("/").rpartition("/")[0])

            def fetch(remote: str) -> Path:
                inner = PurePosixPath(without_secrets(remote) if is_web else remote)
                local = folder / (
                    inner.name if is_web else str(inner).removeprefix(root).lstrip("/")
                )
                if ".." in local.parts:
                    raise InputError(f"{shown} holds a name that leads out of it: {remote!r}.")
                local.parent.mkdir(parents=True, exist_ok=True)
                if is_web or not system.isdir(remote):
                    system.get_file(remote, str(local))
                else:
                    local.mkdir(exist_ok=True)
                    for inside in system.find(remote):
                        fetch(inside)
                return local

            found = [*map(fetch, matches)]
            for remote, local in zip(matches, found, strict=True):
                for other in beside(local.name):
                    if system.exists(
                        sibling := f"{remote.partition('?')[0].rpartition('/')[0]}/{other}"
                    ):
                        fetch(sibling)
            return found
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(f"There is nothing at {shown}, or it cannot be reached.") from None
        except ImportError as error:
            raise InputError(f"Cannot read {shown}: {error}.") from None
        except Exception as error:  # Each of fsspec's back ends has errors of its own.
            reason = " ".join(map(without_secrets, f"{type(error).__name__}: {error}".split()))
            raise InputError(f"Cannot read {shown}: {reason}.") from None

    def _unpack(self, archive: Path) -> Path:
        found = self._scratch(str(archive))
        try:
            if archive.suffix.lower() == ".zip":
                with zipfile.ZipFile(archive) as zipped:
                    zipped.extractall(found)
            else:
                with tarfile.open(archive) as tarred:
                    tarred.extractall(found, filter="data")
                    _read_to_the_end(tarred)
        except (
            OSError,
            EOFError,
            RuntimeError,
            zipfile.BadZipFile,
            tarfile.TarError,
            zlib.error,
            LZMAError,
        ) as error:
            raise unreadable(self.shown(str(archive)), error) from None
        while found.is_dir() and len(inside := _children(found)) == 1:
            found = inside[0]
        return found


def _read_to_the_end(tarred: tarfile.TarFile) -> None:
    """tarfile takes a cut between two members for the end, and does not reach gzip's checksum."""
    assert tarred.fileobj
    tarred.fileobj.seek(tarred.offset)
    if tarred.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the archive has no end mark")
    while tarred.fileobj.read(2**20):
        pass


def _local(name: str) -> list[Path]:
    path = Path(name.removeprefix("file://")).expanduser()
    if path.is_file() or path.is_dir():
        return [path]
    if path.exists():
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Name a file.")
    if not glob.has_magic(name):
        raise InputError(f"There is no file {path}. Check the path.")
    if found := sorted(map(Path, glob.glob(str(path), recursive=True))):  # noqa: PTH207
        return [match for match in found if match.is_file()] or found
    raise InputError(f"No file matches {path}. Check the pattern.")

"""Resolving a path, a glob, a URL or an archive to files on this machine."""

import glob
import re
import shutil
import tarfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

import fsspec

from narrows.errors import InputError
from narrows.io.locate.files import READ_ERRORS, unreadable
from narrows.io.locate.urls import is_url, without_secrets

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_IGNORED_NAMES = re.compile(r"[._].*|Thumbs\.db|desktop\.ini", re.IGNORECASE)

Sidecars = Callable[[str], Iterable[str]]  # maps a file's name to those of its sidecars


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVES)


def files_under(path: Path) -> list[Path]:
    """Return the sorted files anywhere below a folder, or just `path` if it is a file.

    Hidden files and the markers that programs leave, such as _SUCCESS and __MACOSX, are skipped.
    """
    if not path.is_dir():
        return [path]
    return sorted(file for child in _children(path) for file in files_under(child))


def _children(folder: Path) -> list[Path]:
    return [
        child
        for child in folder.iterdir()
        if not _IGNORED_NAMES.fullmatch(child.name)
        or (child.name[0] == "_" and child.suffix == ".txt")
    ]


class Locator:
    """A finder of local files. What it downloads or unpacks is deleted along with it."""

    def __init__(self) -> None:
        self._aliases: dict[str, str] = {}

    def _scratch(self, alias: str) -> Path:
        """Create a temporary folder that messages will refer to as `alias`."""
        folder = mkdtemp(prefix="narrows-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._aliases[folder] = self.shown(alias)
        return Path(folder)

    def shown(self, message: str) -> str:
        """Return a message with temporary folders replaced by the names that the user gave."""
        for folder, alias in self._aliases.items():
            message = message.replace(folder, alias)
        return message

    @contextmanager
    def naming_originals(self) -> Iterator[None]:
        """Apply `shown` to the message of any `InputError` that the block raises."""
        try:
            yield
        except InputError as error:
            raise InputError(self.shown(str(error))) from None

    def find(self, name: str, sidecars: Sidecars = lambda name: ()) -> list[Path]:
        """Return one file, one folder, or the sorted matches of a glob, as local paths.

        A URL is downloaded along with any of its `sidecars` that exist, and archives are unpacked.
        """
        found = self._download(name, sidecars) if is_url(name) else _local(name)
        return [self._unpack(p) if is_archive(p.name) and p.is_file() else p for p in found]

    def file(self, name: str) -> Path:
        """Return the local path for a name that must stand for exactly one file."""
        found, shown = self.find(name), without_secrets(name)
        if len(found) > 1 or not found[0].is_file():
            raise InputError(f"{shown} is a folder or several files. Name one file.")
        return found[0]

    def _download(self, url: str, sidecars: Sidecars) -> list[Path]:
        shown = without_secrets(url)
        if shown != url and url.lower().startswith("s3://"):
            raise InputError(f"Name the input as {shown}, and give credentials in the environment.")
        try:
            system, path = fsspec.url_to_fs(url)
            # HTTP has no folders, and a ? in its URL starts a query and is not a wildcard.
            is_web = path.startswith(("http://", "https://"))
            is_glob = not is_web and glob.has_magic(path) and not system.exists(path)
            matches = sorted(system.glob(path)) if is_glob else [path]
            if not matches:
                raise FileNotFoundError
            root = re.split(r"[*?[]" if is_glob else r"\?", path)[0].rpartition("/")[0]
            folder = self._scratch(re.split(r"[*?[]", shown)[0].rstrip("/").rpartition("/")[0])

            def fetch(remote: str) -> Path:
                inner = PurePosixPath(without_secrets(remote) if is_web else remote)
                relative = inner.name if is_web else str(inner).removeprefix(root).lstrip("/")
                local = folder / relative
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
                parent = remote.partition("?")[0].rpartition("/")[0]
                for other in sidecars(local.name):
                    if system.exists(sibling := f"{parent}/{other}"):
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
        """Extract an archive, and return its content without any folders that merely wrap it."""
        found = self._scratch(str(archive))
        try:
            if archive.suffix.lower() == ".zip":
                with zipfile.ZipFile(archive) as zipped:
                    zipped.extractall(found)
            else:
                with tarfile.open(archive) as tarred:
                    tarred.extractall(found, filter="data")
                    _check_complete(tarred)
        except (*READ_ERRORS, RuntimeError, zipfile.BadZipFile, tarfile.TarError) as error:
            raise unreadable(self.shown(str(archive)), error) from None
        while found.is_dir() and len(inside := _children(found)) == 1:
            found = inside[0]
        return found


def _check_complete(tarred: tarfile.TarFile) -> None:
    """Raise an error if a tar archive is truncated or fails its checksum.

    tarfile mistakes a cut between two members for the end, and stops before gzip's checksum.
    """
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

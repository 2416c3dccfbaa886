"""Copying the files at a URL to this machine."""

import errno
import glob
import re
import ssl
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec

from narrows.errors import InputError, NarrowsError, TransientError
from narrows.io.locate.archives import is_archive
from narrows.io.locate.files import natural_key, uncompressed
from narrows.io.locate.urls import without_secrets
from narrows.matrix.scratch.folders import full_temporary_folder, is_full
from narrows.matrix.scratch.staging import ReadBytes
from narrows.store.storage import s3

HTTP_SILENCE = 120  # A server may be silent for this many seconds. A download has no other limit.
_PASSING_STATUSES = {408, 425, 429, *range(500, 600)}
_UNREACHABLE = errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ENETDOWN

Sidecars = Callable[[str], Iterable[str]]  # maps a file's name to those of its sidecars


def is_s3(url: str) -> bool:
    return url.lower().startswith(("s3://", "s3a://"))


def _http_options(protocol: str, name: PurePosixPath) -> dict[str, Any]:
    """Return fsspec's options for HTTP. The user's own settings for fsspec come first."""
    try:
        from aiohttp import ClientTimeout
    except ImportError:
        raise InputError("HTTP needs aiohttp: install narrows with its extra 'web'.") from None
    timeout = ClientTimeout(total=None, sock_connect=HTTP_SILENCE, sock_read=HTTP_SILENCE)
    client: dict[str, Any] = {"timeout": timeout, "trust_env": True}
    if uncompressed(name) != name or is_archive(name.name):
        # Some servers label a.csv.gz with Content-Encoding: gzip. It must stay as it is named.
        client |= {"auto_decompress": False, "headers": {"Accept-Encoding": "identity"}}
    return {"client_kwargs": client | fsspec.config.conf.get(protocol, {}).get("client_kwargs", {})}


def _file_system(url: str, anonymous: bool = False) -> tuple[Any, str]:
    """Return the file system of a URL, with no cached listing, and the path within it."""
    if is_s3(url):
        if without_secrets(url) != url:
            shown = without_secrets(url)
            raise InputError(f"Name the input as {shown}, and give credentials in the environment.")
        return s3.connect(anonymous), url.partition("://")[2].rstrip("/")
    name = PurePosixPath(without_secrets(url))
    options = {p: _http_options(p, name) for p in ("http", "https") if f"{p}://" in url}
    system, path = fsspec.url_to_fs(url, **options)
    system.invalidate_cache()
    return system, path


def _may_pass(error: Exception) -> bool:
    """Return whether a download's error is a fault of the network or the server."""
    if status := getattr(error, "status", None):
        return status in _PASSING_STATUSES
    if isinstance(error, ssl.SSLCertVerificationError | ValueError):
        return False
    is_network = isinstance(error, ConnectionError | TimeoutError | EOFError)
    is_http = type(error).__module__.startswith("aiohttp")
    return is_network or is_http or getattr(error, "errno", None) in _UNREACHABLE


@contextmanager
def _download_errors(url: str) -> Iterator[None]:
    shown = without_secrets(url)
    public = " For a public bucket, give `anonymous=True`."
    try:
        with s3.s3_errors(shown, public) if is_s3(url) else nullcontext():
            try:
                yield
            except OSError as error:
                raise full_temporary_folder(error) if is_full(error) else error from None
    except NarrowsError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is nothing at {shown}. Check the address.") from None
    except ImportError as error:
        raise InputError(f"Cannot read {shown}: {error}.") from None
    except Exception as error:  # Each of fsspec's back ends has errors of its own.
        reason = " ".join(map(without_secrets, f"{type(error).__name__}: {error}".split()))
        kind = TransientError if _may_pass(error) else InputError
        raise kind(f"Cannot read {shown}: {reason.rstrip(':.')}.") from None


def _fetch(system: Any, remote: str, local: Path) -> None:
    local.parent.mkdir(parents=True, exist_ok=True)
    if "s3" in system.protocol:
        s3.read_whole(lambda: system.get_file(remote, str(local)))
    else:
        system.get_file(remote, str(local))


def _download_web(url: str, folder: Path, sidecars: Sidecars) -> list[Path]:
    """Download one file. HTTP has no folders, and a ? in its URL is not a wildcard."""
    local = folder / (PurePosixPath(without_secrets(url)).name.strip(".") or "index")
    _fetch(*_file_system(url), local)
    for other in sidecars(local.name):
        sibling = f"{url.partition('?')[0].rpartition('/')[0]}/{other}"
        # A sidecar may be absent or forbidden, but one that the server fails to give is a fault.
        with suppress(InputError), _download_errors(sibling):
            _fetch(*_file_system(sibling), folder / other)
    return [local]


def _files_at(system: Any, remote: str) -> list[str]:
    """List the files at or below a path, without the empty objects that stand for folders."""
    if not system.isdir(remote):
        return [remote]
    names = [name for name in system.find(remote) if not name.endswith(("/", "_$folder$"))]
    folders = {str(parent) for name in names for parent in PurePosixPath(name).parents}
    return [name for name in names if name not in folders and name != remote]


def _wanted(system: Any, path: str, sidecars: Sidecars) -> tuple[bool, list[str], list[str]]:
    """Return whether a path is a glob, what it matches, and every file to copy."""
    is_glob = glob.has_magic(path) and not system.exists(path)
    matches = [m for m in system.glob(path) if not m.endswith("/")] if is_glob else [path]
    if not matches:
        raise FileNotFoundError
    wanted = [file for match in matches for file in _files_at(system, match)]
    for match in matches:
        parent, _, name = match.rpartition("/")
        wanted += filter(system.exists, (f"{parent}/{other}" for other in sidecars(name)))
    return is_glob, matches, [*dict.fromkeys(wanted)]


def s3_tags(url: str, sidecars: Sidecars, anonymous: bool) -> list[tuple[str, str | None]]:
    """Return the name and the ETag of each object that `download` would copy from S3."""
    with _download_errors(url), ThreadPoolExecutor(10) as threads:
        system, path = _file_system(url, anonymous)
        names = sorted(_wanted(system, path, sidecars)[2])
        return [(found["name"], found.get("ETag")) for found in threads.map(system.info, names)]


def _read_s3_range(url: str, anonymous: bool, place: range) -> bytes:
    with _download_errors(url):
        system, path = _file_system(url, anonymous)
        return bytes(
            s3.read_whole(lambda: system.cat_file(path, start=place.start, end=place.stop))
        )


def download(
    url: str, folder: Path, sidecars: Sidecars, anonymous: bool, origins: dict[Path, ReadBytes]
) -> list[Path]:
    """Copy a file, a folder or a glob's matches into `folder`, and return their local paths.

    Any `sidecars` that exist beside a file are copied too. For each copy of an object on S3,
    `origins` gains a reader of that object, with which other machines can fetch parts of it.
    """
    with _download_errors(url):
        if url.startswith(("http://", "https://")):
            return _download_web(url, folder, sidecars)
        system, path = _file_system(url, anonymous)
        is_glob, matches, wanted = _wanted(system, path, sidecars)
        root = re.split(r"[*?[]" if is_glob else r"\?", path)[0].rpartition("/")[0]

        def local(remote: str) -> Path:
            relative = PurePosixPath(remote.removeprefix(root).lstrip("/"))
            if ".." in relative.parts:
                raise InputError(f"{without_secrets(url)} holds {remote!r}, which leads out of it.")
            return folder / relative

        for remote in wanted:
            _fetch(system, remote, local(remote))
            if is_s3(url):
                origins[local(remote)] = partial(_read_s3_range, f"s3://{remote}", anonymous)
        found = [path for path in map(local, sorted(matches, key=natural_key)) if path.exists()]
        if not found:
            raise FileNotFoundError
        return [path for path in found if path.is_file()] or found


def matching_urls(url: str, anonymous: bool) -> list[str]:
    """Return the URL of each file that a pattern matches, or else the given URL alone."""
    if url.startswith(("http://", "https://")) or not glob.has_magic(url):
        return [url]
    with _download_errors(url):
        system, path = _file_system(url, anonymous)
        matches = sorted(_wanted(system, path, lambda name: ())[1])
    start = url.rstrip("/").removesuffix(path)
    return [start + match for match in matches] if start != url else [url]

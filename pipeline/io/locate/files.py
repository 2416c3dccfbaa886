"""Opening users' files, with decompression and with errors that name the file and line."""

import errno
import hashlib
import io
import lzma
import shutil
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import BinaryIO, TypeVar

from fsspec.implementations.local import LocalFileSystem

from narrows.errors import InputError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

MAX_LINE = 2**26  # characters
PIECE = 2**20  # characters
COMPRESSIONS = {".gz": "gzip", ".dz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
READ_ERRORS = OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError

P = TypeVar("P", bound=PurePath)


def uncompressed(path: P) -> P:
    """Return the path without its compression suffix: a.csv for a.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def ending(path: PurePath) -> str:
    """Return the suffix in lower case, ignoring compression: ".csv" for a.CSV.gz."""
    return uncompressed(path).suffix.lower()


def to_nfc(name: str) -> str:
    """Return the name in Unicode's NFC form, so that an accent has only one encoding."""
    return unicodedata.normalize("NFC", name)


def unreadable(path: object, error: BaseException) -> InputError:
    """Return an `InputError` that reports why a file could not be read, with a remedy."""
    remedy = "It may be cut short, or not be what its name says: copy or save it again"
    if isinstance(error, PermissionError):
        remedy = "Check its permissions"
    return InputError(f"Cannot read {path}: {str(error)[:300].rstrip('.')}. {remedy}.")


@contextmanager
def open_bytes(path: Path, decompress: bool = True) -> Iterator[BinaryIO]:
    """Open a file as bytes, decompressed by its suffix. A read error becomes `InputError`."""
    compression = COMPRESSIONS.get(path.suffix.lower()) if decompress else None
    try:
        with LocalFileSystem().open(str(path.absolute()), compression=compression) as stream:
            yield stream
    except READ_ERRORS as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise  # The temporary folder is full; the input is not at fault.
        raise unreadable(path, error) from None


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's bytes as they are on disk, in hexadecimal."""
    with open_bytes(path, decompress=False) as stream:
        digest = hashlib.sha256()
        while piece := stream.read(2**20):
            digest.update(piece)
        return digest.hexdigest()


def line_batches(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (number of the first line, lines) for batches of about `PIECE` characters.

    Lines are numbered from 1. Line endings and byte-order marks are removed.
    """
    number = 1
    with open_bytes(path) as stream:
        # Undecodable bytes are let through as surrogates, so that the error can name their line.
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        try:
            while piece := text.read(PIECE):
                piece += text.readline(MAX_LINE + 1)
                if not piece.isascii():
                    piece.encode()  # This raises an error at the first surrogate.
                    piece = piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
                lines = piece.removesuffix("\n").split("\n")
                if len(piece) > MAX_LINE and max(map(len, lines)) > MAX_LINE:
                    at = number + next(i for i, line in enumerate(lines) if len(line) > MAX_LINE)
                    raise InputError(
                        f"{path}, line {at} is longer than the limit of {MAX_LINE:,} characters. "
                        "Put each record on a line of its own."
                    )
                if number == 1 and "\0" in piece[:2]:  # UTF-16 with no mark is also valid UTF-8.
                    raise UnicodeError
                yield number, lines
                number += len(lines)
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):
                number += error.object.count("\n", 0, error.start)
            raise InputError(
                f"{path}, line {number} is not {encoding} text. Name its encoding with `encoding` "
                "(such as cp1252 or utf-16); if it is compressed, end its name in .gz, .bz2 or .xz."
            ) from None


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each line of a text file as (number from 1, line)."""
    for first, lines in line_batches(path, encoding):
        yield from enumerate(lines, first)


def read_names(path: Path, encoding: str) -> list[str]:
    """Return the stripped lines of a file that has one name a line, skipping blank lines."""
    return [stripped for _, line in numbered_lines(path, encoding) if (stripped := line.strip())]


@contextmanager
def seekable(path: Path) -> Iterator[Path]:
    """Yield a path that allows random access: the file itself, or a decompressed copy."""
    if uncompressed(path) == path:
        yield path
        return
    with TemporaryDirectory(prefix="narrows-") as folder:
        with open_bytes(path) as stream, Path(folder, "plain").open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield Path(folder, "plain")

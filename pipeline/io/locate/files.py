"""Opening users' files, with decompression and with errors that name the file and line."""

import bz2
import errno
import gzip
import hashlib
import io
import lzma
import re
import shutil
import sys
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import Any, BinaryIO, TypeVar

from narrows.errors import InputError, NarrowsError, TransientError
from narrows.matrix.scratch.folders import ScratchFolder, full_temporary_folder, is_full

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LINE = 2**26  # characters
MAX_BLANK = 2**22  # characters of nothing but blank lines, in a row
PIECE = 2**20  # characters
COMPRESSIONS = {".gz": "gzip", ".dz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
READ_ERRORS = OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError
_WINDOW = zstd.DecompressionParameter.window_log_max  # Zstandard's long mode needs a wider one.
_OPENERS: dict[str | None, Callable[..., Any]] = {
    None: open,
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": partial(zstd.open, options={_WINDOW: _WINDOW.bounds()[1]}),
}
_PASSING = errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOMEM, errno.EMFILE, errno.ENFILE
_NOT_TEXT = {b"PK\x03\x04": "a zip archive, or a file of Word or Excel", b"%PDF-": "a PDF file"}

P = TypeVar("P", bound=PurePath)


def uncompressed(path: P) -> P:
    """Return the path without its compression suffix: a.csv for a.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def ending(path: PurePath) -> str:
    """Return the suffix in lower case, ignoring compression: ".csv" for a.CSV.gz."""
    return uncompressed(path).suffix.lower()


# This gives a name in Unicode's NFC form, so that an accent has only one encoding.
to_nfc: Callable[[str], str] = partial(unicodedata.normalize, "NFC")


def encodable(text: str) -> str:
    """Escape what UTF-8 cannot hold: half of an emoji from JSON, or a stray byte of a file name."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def natural_key(name: object) -> list[tuple[int, str]]:
    """Return a key for natural sorting, under which w2 comes before w10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]


@contextmanager
def read_errors(path: Path, *further: type[Exception]) -> Iterator[None]:
    """Turn `READ_ERRORS`, and any `further` kinds, into an error that says what is at fault."""
    try:
        yield
    except NarrowsError:
        raise
    except READ_ERRORS + further as error:
        if is_full(error):
            raise full_temporary_folder(error) from None
        if isinstance(error, OSError) and error.errno in _PASSING:
            raise TransientError(f"Cannot read {path} just now: {error.strerror}.") from None
        remedy = "It may be cut short, or not be what its name says: copy or save it again"
        if isinstance(error, PermissionError):
            remedy = "Check its permissions"
        raise InputError(f"Cannot read {path}: {str(error)[:300].rstrip('.')}. {remedy}.") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file as bytes, decompressed by its suffix. A read error names the file."""
    compression = COMPRESSIONS.get(path.suffix.lower())
    with read_errors(path), _OPENERS[compression](path, "rb") as stream:
        if compression and not path.stat().st_size:
            raise EOFError("it is empty")
        yield stream


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's bytes as they are on disk, in hexadecimal."""
    with read_errors(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def refuse_documents(path: Path, stream: Any) -> None:
    """Refuse a document that only its name makes out to be text, since no encoding would help."""
    for signature, kind in _NOT_TEXT.items():
        if stream.peek(8).startswith(signature):
            raise InputError(
                f"{path} is {kind}, not text. Give it its true ending, or save as text."
            )


def line_batches(
    path: Path, encoding: str, longest: int = MAX_LINE
) -> Iterator[tuple[int, list[str]]]:
    """Yield (number of the first line, lines) for batches of about `PIECE` characters.

    Lines are numbered from 1. Line endings and byte-order marks are removed.
    """
    with open_bytes(path) as stream:
        refuse_documents(path, stream)
        yield from decoded_lines(stream, path, encoding, 1, longest)


def decoded_lines(
    stream: BinaryIO, path: Path, encoding: str, number: int, longest: int = MAX_LINE
) -> Iterator[tuple[int, list[str]]]:
    """Do as `line_batches` does, on the part of a file that starts at line `number`."""
    blank = 0
    # Undecodable bytes are let through as surrogates, so that the error can name their line.
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
    try:
        while piece := text.read(PIECE):
            piece += text.readline(longest + 1)
            blank = blank + len(piece) if piece.isspace() else 0
            if blank > MAX_BLANK:
                raise InputError(
                    f"{path} passes the limit of {MAX_BLANK:,} blank characters in a row, at "
                    f"line {number:,}. Check that it is the right file."
                )
            if not piece.isascii():
                piece.encode()  # This raises an error at the first surrogate.
                piece = piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
            lines = piece.removesuffix("\n").split("\n")
            if len(piece) > longest and max(map(len, lines)) > longest:
                at = number + next(i for i, line in enumerate(lines) if len(line) > longest)
                raise InputError(
                    f"{path}, line {at} is longer than the limit of {longest:,} characters. "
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
    with ScratchFolder() as folder:
        with open_bytes(path) as stream, Path(folder, "plain").open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield Path(folder, "plain")

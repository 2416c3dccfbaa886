"""Opening users' files."""

import hashlib
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fsspec.implementations.local import LocalFileSystem

from narrows.model.errors import InputError

MAX_LINE = 2**26  # characters
COMPRESSED = (".gz", ".bz2", ".xz")


def existing_file(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    if not path.is_file():
        what = "a folder" if path.is_dir() else "a pipe or a device, which cannot be read twice"
        raise InputError(f"{path} is {what}. Name a file.")
    return path


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


@contextmanager
def open_bytes(path: Path, decompress: bool = True) -> Iterator[BinaryIO]:
    compression = "infer" if decompress else None
    try:
        with LocalFileSystem().open(str(path.absolute()), compression=compression) as stream:
            yield stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        remedy = (
            "Check its permissions"
            if isinstance(error, PermissionError)
            else "It may be cut short, or not be what its name says: copy or save it again"
        )
        raise InputError(f"Cannot read {path}: {error}. {remedy}.") from None


def file_digest(path: Path) -> str:
    with open_bytes(path, decompress=False) as stream:
        digest = hashlib.sha256()
        while piece := stream.read(2**20):
            digest.update(piece)
        return digest.hexdigest()


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, from 1, without its line ending or a byte-order mark."""
    with open_bytes(path) as stream:
        # Undecodable bytes are let through as surrogates, so that the error can name their line.
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        number = 1
        try:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise InputError(
                        f"{path}, line {number} is longer than the limit of {MAX_LINE:,} "
                        "characters. Put each record on a line of its own."
                    )
                if not line.isascii():
                    line.encode()
                yield number, line.removesuffix("\n").removeprefix("\ufeff")
                number += 1
        except UnicodeError:
            raise InputError(
                f"{path}, line {number} is not {encoding} text. Name its encoding with --encoding "
                "(such as cp1252 or utf-16); if it is compressed, end its name in .gz, .bz2 or .xz."
            ) from None


def read_names(name: str, encoding: str) -> list[str]:
    """A file of one name a line. Blank lines are skipped."""
    lines = numbered_lines(existing_file(name), encoding)
    return [stripped for _, line in lines if (stripped := line.strip())]

"""Cutting a text file into spans of whole lines, each of which one job can parse."""

import codecs
import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.locate import files
from narrows.io.locate.files import decoded_lines, line_batches, open_bytes, uncompressed
from narrows.matrix.scratch.staging import ReadBytes

SPAN = 2**23  # bytes
QUICK_BYTES = 2**20  # Python parses less than this before Arrow or a kernel would have loaded.


def read_range(path: Path, place: range) -> bytes:
    with open_bytes(path) as stream:
        stream.seek(place.start)
        return stream.read(len(place))


def _fetched(read: ReadBytes, path: Path, place: range, checksum: int) -> bytes:
    content = read(place)
    if zlib.crc32(content) != checksum:
        raise InputError(f"{path} changed while it was read. Run again when it is complete.")
    return content


class Span(NamedTuple):
    """Consecutive lines of a file, in UTF-8. All but the file's last end in LF or CRLF."""

    path: Path
    first: int  # the number of its first line
    source: bytes | Callable[[], bytes]  # the content, or else what fetches it

    def content(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source()

    def line_batches(self) -> Iterator[tuple[int, list[str]]]:
        return decoded_lines(io.BytesIO(self.content()), self.path, "utf-8", self.first)


def count_spans(paths: Iterable[Path]) -> int:
    """Estimate the number of spans in some files. Compressed files have more."""
    return sum(path.stat().st_size // SPAN + 1 for path in paths)


def _recoded(path: Path, encoding: str, first: int) -> Iterator[Span]:
    """Yield the spans from line `first` on, by decoding the file here."""
    parts, size, count = list[bytes](), 0, 0
    for number, lines in line_batches(path, encoding):
        if lines := lines[max(0, first - number) :]:
            parts.append("\n".join([*lines, ""]).encode())
            size, count = size + len(parts[-1]), count + len(lines)
        if size >= SPAN:
            yield Span(path, first, b"".join(parts))
            parts, size, count, first = [], 0, 0, first + count
    if parts:
        yield Span(path, first, b"".join(parts))


def spans(path: Path, encoding: str, read: ReadBytes | None, first: int = 1) -> Iterator[Span]:
    """Yield a file's lines from number `first` on. The cuts do not depend on `read`.

    If jobs can `read` the file, a span of plain UTF-8 holds only its place there and a checksum.
    """
    if codecs.lookup(encoding).name != "utf-8":
        yield from _recoded(path, encoding, first)
        return
    number, end = 1, 0
    with open_bytes(path) as stream:
        files.refuse_documents(path, stream)
        while content := stream.read(SPAN):
            content += (rest := stream.readline(files.MAX_LINE))
            has_bare_return = b"\r" in content and content.count(b"\r") > content.count(b"\r\n")
            if has_bare_return or len(rest) == files.MAX_LINE:
                yield from _recoded(path, encoding, max(first, number))
                return
            lines = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
            end += len(content)
            if first > number:
                content = b"".join(content.split(b"\n", first - number)[first - number :])
            if content and read and uncompressed(path) == path:
                place = range(end - len(content), end)
                fetch = partial(_fetched, read, path, place, zlib.crc32(content))
                yield Span(path, max(first, number), fetch)
            elif content:
                yield Span(path, max(first, number), content)
            number += int(lines)

"""Cutting a text file into spans of whole lines, each of which one job can parse."""

import codecs
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from narrows.io.locate import files
from narrows.io.locate.files import decoded_lines, line_batches, open_bytes, uncompressed

SPAN = 2**23  # bytes
QUICK_BYTES = 2**20  # Python parses less than this before Arrow or a kernel would have loaded.


class Span(NamedTuple):
    """Consecutive lines of a file, in UTF-8. All but the file's last end in LF or CRLF."""

    path: Path
    first: int  # the number of its first line
    place: bytes | range  # the content, or else where it is in the file

    def content(self) -> bytes:
        if isinstance(self.place, bytes):
            return self.place
        with open_bytes(self.path) as stream:
            stream.seek(self.place.start)
            return stream.read(len(self.place))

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


def spans(path: Path, encoding: str, is_shared: bool, first: int = 1) -> Iterator[Span]:
    """Yield a file's lines from number `first` on. The cuts do not depend on `is_shared`.

    If jobs can open the file, a span of plain UTF-8 holds only its place there.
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
            by_place = is_shared and uncompressed(path) == path
            if content:
                place = range(end - len(content), end) if by_place else content
                yield Span(path, max(first, number), place)
            number += int(lines)

"""The readers of plain text, in which each line or each file is a document."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from narrows.io.locate.files import line_batches, numbered_lines
from narrows.io.locate.spans import Span, count_spans, spans
from narrows.io.options import ReadOptions
from narrows.io.text.documents import Corpus, Documents, Piece, numbered, pieces_of
from narrows.matrix.scratch.staging import Staging

FILES_PER_JOB = 2000
_NUMBER = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?")
_KINDS = {"csv": "a table", "jsonl": "JSON Lines"}


def _table_warning(path: Path, options: ReadOptions, own: str) -> list[str]:
    """Return a warning if a file that is text only by its ending starts like a table or JSON."""
    if options.format:
        return []
    filled = (line.strip() for _, line in numbered_lines(path, options.encoding) if line.strip())
    lines = [line[:100_000] for line in islice(filled, 100)]
    tabs = Counter(line.count("\t") for line in lines if "\t" in line)
    fields = [re.split(r"[\s,;|]+", line) for line in lines]
    looks = {
        "csv": max(
            max(tabs.values(), default=0),
            sum(
                2 * sum(map(bool, map(_NUMBER.fullmatch, row[:50]))) > len(row[:50]) > 2
                for row in fields
            ),
        ),
        "jsonl": sum(line.startswith('{"') for line in lines),
    }
    return [
        f"Warning: {path.name} is read as prose, but looks like {_KINDS[format]}. Give "
        f"`format={format!r}` if it is, or else `format={own!r}`."
        for format, matches in looks.items()
        if matches >= max(2, 2 / 3 * len(lines))
    ]


def _filled_lines(span: Span, notes: list[str]) -> Iterator[Documents]:
    for first, lines in span.line_batches():
        yield numbered(span.path, (pair for pair in enumerate(lines, first) if pair[1].strip()))


def _runs_of_lines(path: Path, encoding: str) -> Iterator[Documents]:
    def runs() -> Iterator[tuple[int, str]]:
        for is_filled, run in groupby(numbered_lines(path, encoding), lambda n: bool(n[1].strip())):
            if is_filled:
                numbers, texts = zip(*run, strict=True)
                yield numbers[0], "\n".join(texts)

    found = runs()
    while (documents := numbered(path, islice(found, 256))).texts:
        yield documents


def read_lines(paths: list[Path], options: ReadOptions, staging: Staging) -> Corpus:
    """Return a document for each line that is not blank.

    With `paragraphs`, each run of lines between blank lines is one document.
    """
    notes, encoding = _table_warning(paths[0], options, "lines"), options.encoding
    if options.paragraphs:
        documents = (some for path in paths for some in _runs_of_lines(path, encoding))
        return Corpus(pieces_of(documents), notes, count_spans(paths))
    found = (span for path in paths for span in spans(path, encoding, staging.shares(path)))
    pieces = (partial(_filled_lines, span) for span in found)
    return Corpus(pieces, notes, count_spans(paths), skips_blank_lines=True)


def _whole_files(
    paths: list[Path], root: Path, has_labels: bool, encoding: str, notes: list[str]
) -> Iterator[Documents]:
    for path in paths:
        text = "\n".join("\n".join(lines) for _, lines in line_batches(path, encoding))
        name = path.relative_to(root).as_posix()
        label = {"label": [name.rpartition("/")[0]]} if has_labels else {}
        yield Documents(path, [0], [text], {"id": [name]} | label)


def read_files(paths: list[Path], options: ReadOptions, staging: Staging) -> Corpus:
    """Return a document for each file.

    Its id is its path below the folder that holds all the files. If there are subfolders, its label
    is the folder part of that path.
    """
    root = Path(os.path.commonpath([path.parent for path in paths]))
    settings = root, any(path.parent != root for path in paths), options.encoding
    shares = [paths[start : start + FILES_PER_JOB] for start in range(0, len(paths), FILES_PER_JOB)]
    pieces: Iterator[Piece] = (partial(_whole_files, share, *settings) for share in shares)
    if not staging.shares(root):
        pieces = pieces_of(_whole_files(paths, *settings, []))
    return Corpus(pieces, _table_warning(paths[0], options, "files"), len(shares))

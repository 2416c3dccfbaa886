"""The readers of plain text, in which each line or each file is a document."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from narrows.io.locate.files import line_batches, numbered_lines
from narrows.io.locate.spans import Span, count_spans, spans
from narrows.io.options import ReadOptions
from narrows.io.text.documents import Corpus, Documents, Piece, numbered, pieces_of
from narrows.io.text.not_prose import refuse_unless_prose
from narrows.matrix.scratch.staging import Staging

FILES_PER_JOB = 2000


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
    encoding = options.encoding
    if not options.format:
        refuse_unless_prose(paths, encoding, "lines")
    if options.paragraphs:
        documents = (some for path in paths for some in _runs_of_lines(path, encoding))
        return Corpus(pieces_of(documents), [], count_spans(paths))
    found = (span for path in paths for span in spans(path, encoding, staging.reader(path)))
    pieces = (partial(_filled_lines, span) for span in found)
    return Corpus(pieces, [], count_spans(paths), skips_blank_lines=True)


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
    if not options.format:
        refuse_unless_prose(paths, options.encoding, "files")
    root = Path(os.path.commonpath([path.parent for path in paths]))
    settings = root, any(path.parent != root for path in paths), options.encoding
    shares = [paths[start : start + FILES_PER_JOB] for start in range(0, len(paths), FILES_PER_JOB)]
    pieces: Iterator[Piece] = (partial(_whole_files, share, *settings) for share in shares)
    if not staging.shares(root):
        pieces = pieces_of(_whole_files(paths, *settings, []))
    return Corpus(pieces, [], len(shares))

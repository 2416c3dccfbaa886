"""The readers of plain text, in which each line or each file is a document."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

from narrows.io.locate.files import line_batches, numbered_lines
from narrows.io.options import ReadOptions
from narrows.io.text.corpus import Corpus, Document
from narrows.wording import counted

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


def read_lines(paths: list[Path], options: ReadOptions) -> Corpus:
    """Return a document for each line that is not blank.

    With `paragraphs`, each run of lines between blank lines is one document.
    """
    notes = _table_warning(paths[0], options, "lines")

    def documents() -> Iterator[Document]:
        skipped = 0
        for path in paths:
            blanks, lines = 0, numbered_lines(path, options.encoding)
            for is_filled, run in groupby(lines, lambda numbered: bool(numbered[1].strip())):
                if not is_filled:
                    blanks = sum(1 for _ in run)
                elif options.paragraphs:
                    numbers, texts = zip(*run, strict=True)
                    yield Document(path, numbers[0], "\n".join(texts), {})
                else:
                    skipped += blanks
                    yield from (Document(path, number, text, {}) for number, text in run)
        if skipped:
            notes.append(
                f"Skipped {counted(skipped, 'blank line')}; ids count the others from 0. "
                "If blank lines separate the documents, add `paragraphs=True`."
            )

    return Corpus(documents(), notes)


def read_files(paths: list[Path], options: ReadOptions) -> Corpus:
    """Return a document for each file.

    Its id is its path below the folder that holds all the files. If there are subfolders, its label
    is the folder part of that path.
    """
    root = Path(os.path.commonpath([path.parent for path in paths]))
    has_labels = any(path.parent != root for path in paths)

    def documents() -> Iterator[Document]:
        for path in paths:
            text = "\n".join("\n".join(lines) for _, lines in line_batches(path, options.encoding))
            name = path.relative_to(root).as_posix()
            label = {"label": name.rpartition("/")[0]} if has_labels else {}
            yield Document(path, 0, text, {"id": name} | label)

    return Corpus(documents(), _table_warning(paths[0], options, "files"))

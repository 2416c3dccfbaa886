"""The reader of UCI bag-of-words files.

Three lines give the numbers of documents, words and entries. Each further line is a (document,
word, count), with indices from 1.
"""

from pathlib import Path

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.locate.spans import spans
from narrows.io.matrices.coordinates import (
    Layout,
    check_declared,
    next_line,
    read_entries,
    whole_numbers,
)
from narrows.io.options import ReadOptions
from narrows.matrix.scratch.staging import Staging
from narrows.model.dataset import InputData


def uci_sidecars(name: str) -> dict[str, list[str]]:
    """Return the possible names of the vocabulary, such as vocab.kos.txt for docword.kos.txt."""
    own = name.replace("docword", "vocab") if "docword" in name else f"{name}.vocab"
    return {"column_names": [own, f"{own}.gz", "vocab.txt"]}


def read_uci(path: Path, options: ReadOptions, staging: Staging) -> InputData:
    batches, sizes = line_batches(path, options.encoding), []
    for what in "documents", "words", "entries":
        number, line, batches = next_line(batches)
        if len(found := whole_numbers(line)) != 1:
            place = f"{path}, line {number}"
            raise InputError(f"{place} must hold the number of {what}. Check `format`.")
        sizes += found
    rows, columns, declared = sizes
    check_declared(path, rows, columns, declared)
    body = spans(path, options.encoding, staging.reader(path), number + 1)
    return InputData(read_entries(path, body, Layout((rows, columns), float), declared, staging))

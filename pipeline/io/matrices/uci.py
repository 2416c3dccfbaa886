"""The reader of UCI bag-of-words files.

Three lines give the numbers of documents, words and entries. Each further line is a (document,
word, count), with indices from 1.
"""

from pathlib import Path

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.matrices.coordinates import check_declared, next_line, read_records, whole_numbers
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooBuffer
from narrows.model.dataset import InputData


def uci_sidecars(name: str) -> dict[str, list[str]]:
    """Return the possible names of the vocabulary, such as vocab.kos.txt for docword.kos.txt."""
    own = name.replace("docword", "vocab") if "docword" in name else f"{name}.vocab"
    return {"column_names": [own, f"{own}.gz", "vocab.txt"]}


def read_uci(path: Path, options: ReadOptions) -> InputData:
    batches, sizes = line_batches(path, options.encoding), []
    for what in "documents", "words", "entries":
        number, line, batches = next_line(batches)
        if len(found := whole_numbers(line)) != 1:
            place = f"{path}, line {number}"
            raise InputError(f"{place} must hold the number of {what}. Check `format`.")
        sizes += found
    rows, columns, declared = sizes
    check_declared(path, rows, columns, declared)
    buffer = CooBuffer()
    for records in read_records(path, batches, float, (rows, columns), declared):
        buffer.add(records["row"] - 1, records["column"] - 1, records["value"])
    return InputData(buffer.entries(rows, columns))

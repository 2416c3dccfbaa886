"""UCI bags of words: the numbers of documents, words and entries, then (document, word, count)."""

from pathlib import Path

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.matrices.coordinates import check_declared, next_line, read_records, whole_numbers
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooBuffer
from narrows.model.dataset import InputData


def beside_uci(name: str) -> dict[str, list[str]]:
    """docword.kos.txt.gz comes with vocab.kos.txt."""
    own = name.replace("docword", "vocab") if "docword" in name else f"{name}.vocab"
    return {"column_names": [own, f"{own}.gz", "vocab.txt"]}


def read_uci(path: Path, options: ReadOptions) -> InputData:
    batches, sizes = line_batches(path, options.encoding), []
    for what in "documents", "words", "entries":
        number, line, batches = next_line(batches)
        if len(found := whole_numbers(line)) != 1:
            raise InputError(
                f"{path}, line {number} must hold the number of {what}. Check `format`."
            )
        sizes += found
    rows, columns, declared = sizes
    check_declared(path, rows, columns, declared)
    buffer = CooBuffer()
    for records in read_records(path, batches, float, (rows, columns), declared):
        buffer.add(records["row"] - 1, records["column"] - 1, records["value"])
    return InputData(buffer.entries(rows, columns))

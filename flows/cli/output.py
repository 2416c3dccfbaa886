"""The output of a command's result, to a file or else to standard output."""

import sys
from pathlib import Path

from narrows.errors import InputError
from narrows.flows.cli.terminal import show
from narrows.io.export.tables import ENCODERS, suffix_of, write_file
from narrows.model.summary import Columns

# A CSV file with one of these endings would be mistaken for another format.
_MISLEADING = ("gz", "bz2", "xz", "zst", "zip", "tsv", "json", "xlsx", "xls", "html", "nwk", "npz")


def _is_terminal(file: str | None) -> bool:
    return file in (None, "", "-") and sys.stdout.isatty()


def write_result(content: bytes, file: str | None, overwrite: bool) -> None:
    """Write bytes to a file, or to standard output if `file` is empty or "-"."""
    if _is_terminal(file):
        show(content.decode().removesuffix("\n").split("\n"))
    elif file and file != "-":
        write_file(Path(file), content, overwrite)
    else:
        sys.stdout.buffer.write(content)


def write_table(columns: Columns, file: str | None, encoding: str | None, overwrite: bool) -> None:
    """Write a table in `encoding`, or else in the format of the file's ending, or else as CSV."""
    ending = suffix_of(file or "")
    if not encoding and ending in _MISLEADING:
        raise InputError(
            f"Cannot write a table as .{ending}. End the name in one of .{', .'.join(ENCODERS)}."
        )
    encoding = encoding or (ending if ending in ENCODERS else "csv")
    if encoding == "parquet" and _is_terminal(file):
        raise InputError("Parquet is not text. Name a file with -o.")
    write_result(ENCODERS[encoding](columns), file, overwrite)

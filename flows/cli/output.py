"""The output of a command's result, to a file or else to standard output."""

import sys
from pathlib import Path

from narrows.errors import InputError
from narrows.flows.cli.terminal import show
from narrows.io.export.tables import ENCODERS, Content, parts_of, suffix_of, write_file
from narrows.model.summary import Table

# A CSV file with one of these endings would be mistaken for another format.
_MISLEADING = ("gz", "bz2", "xz", "zst", "zip", "tsv", "json", "xls", "html", "nwk", "npz")


def _is_terminal(file: str | None) -> bool:
    return file in (None, "", "-") and sys.stdout.isatty()


def write_result(content: Content, file: str | None, overwrite: bool) -> None:
    """Write bytes to a file, or to standard output if `file` is empty or "-"."""
    if _is_terminal(file):
        for part in filter(None, parts_of(content)):
            show(part.decode().removesuffix("\n").split("\n"))
    elif file and file != "-":
        write_file(Path(file), content, overwrite)
    else:
        sys.stdout.buffer.writelines(parts_of(content))


def write_binary(content: Content, file: str | None, overwrite: bool) -> None:
    """Do as `write_result` does, but refuse to write to a terminal."""
    if _is_terminal(file):
        raise InputError("That format is not text. Name a file with -o.")
    write_result(content, file, overwrite)


def write_table(table: Table, file: str | None, encoding: str | None, overwrite: bool) -> None:
    """Write a table in `encoding`, or else in the format of the file's ending, or else as CSV."""
    ending = suffix_of(file or "")
    if not encoding and ending in _MISLEADING:
        raise InputError(
            f"Cannot write a table as .{ending}. End the name in one of .{', .'.join(ENCODERS)}."
        )
    encoding = encoding or (ending if ending in ENCODERS else "csv")
    write = write_binary if encoding in ("parquet", "xlsx") else write_result
    write(ENCODERS[encoding](table), file, overwrite)

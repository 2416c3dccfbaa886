"""Encoding tables as CSV, JSON Lines, Parquet or .xlsx, and writing them to files."""

import csv
import errno
import io
import json
import logging
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from narrows.errors import InputError, TransientError
from narrows.io.export.workbook import workbook
from narrows.io.locate.files import encodable
from narrows.wording import counted

if TYPE_CHECKING:  # The argument parser imports this module, and must not wait for NumPy.
    from narrows.model.summary import Columns

log = logging.getLogger(__name__)

# A spreadsheet evaluates a cell that starts like this as a formula, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")
_OVERWRITE = "Name another file, or add `overwrite=True`"


def _plain_value(value: Any) -> Any:
    if isinstance(value, str):
        return encodable(value)
    return None if value != value else value


def _plain(columns: "Columns") -> dict[str, list[Any]]:
    """Return the columns as lists of Python values, with None for NaN."""
    return {name: [*map(_plain_value, values.tolist())] for name, values in columns.items()}


def _csv(columns: "Columns") -> bytes:
    guarded: list[str] = []

    def cell(value: Any) -> Any:
        if isinstance(value, str) and _FORMULA.match(value):
            guarded.append(value)
            return f"'{value}"
        return value

    # The writer quotes a carriage return only if its own line ending has one, so LF comes later.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerow(columns)
    writer.writerows(map(cell, row) for row in zip(*_plain(columns).values(), strict=True))
    if guarded:
        log.warning(
            "Put a ' before %s such as %r, so that no spreadsheet takes one for a formula. "
            "To join on the exact values, write JSON Lines or Parquet.",
            counted(len(guarded), "value"),
            guarded[0][:40],
        )
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines).encode()


def _jsonl(columns: "Columns") -> bytes:
    rows = zip(*_plain(columns).values(), strict=True)
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows).encode()


def _parquet(columns: "Columns") -> bytes:
    import pyarrow.parquet

    stream = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(_plain(columns)), stream)
    return stream.getvalue()


ENCODERS: dict[str, Callable[["Columns"], bytes]] = {
    "csv": _csv,
    "jsonl": _jsonl,
    "parquet": _parquet,
    "xlsx": lambda columns: workbook({"table": columns}),
}


def suffix_of(file: str | Path) -> str:
    """Return a file's suffix in lower case and without the dot, like the keys of `ENCODERS`."""
    return Path(file).suffix.lower().removeprefix(".")


def write_file(path: Path, content: bytes, overwrite: bool, remedy: str = _OVERWRITE) -> None:
    """Write a local file. One with different content is replaced only if `overwrite` is set."""
    if re.match(r"\w{2,}:/", str(path)):
        raise InputError("Results are written to local files only. Name one, and upload it.")
    try:
        if not overwrite and path.is_file() and path.read_bytes() not in (content, b""):
            raise InputError(f"{path} holds something else. {remedy}.")
        path.write_bytes(content)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise TransientError(f"Cannot write {path}: {error.strerror}.") from None
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None

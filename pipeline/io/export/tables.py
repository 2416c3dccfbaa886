"""Encoding tables as CSV, JSON Lines, Parquet or .xlsx, and writing them to files."""

import csv
import errno
import json
import logging
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from narrows.errors import InputError, TransientError
from narrows.io.export.workbook import workbook
from narrows.io.locate.files import encodable
from narrows.wording import counted

if TYPE_CHECKING:  # The argument parser imports this module, and must not wait for NumPy.
    from narrows.model.summary import Columns, Table

log = logging.getLogger(__name__)

# A spreadsheet evaluates a cell that starts like this as a formula, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")
_OVERWRITE = "Name another file, or add `overwrite=True`"
_PARQUET_TYPES = {"b": "bool", "i": "int64", "f": "float64"}
CHUNK_BYTES = 2**22

Content = bytes | Iterator[bytes]  # of a file, whole or in parts


def parts_of(content: Content) -> Iterator[bytes]:
    return iter([content]) if isinstance(content, bytes) else content


def _plain_value(value: Any) -> Any:
    if isinstance(value, str):
        return encodable(value)
    return None if value != value else value


def _plain_column(values: Any) -> list[Any]:
    """Return a column as a list of Python values, with None for NaN."""
    listed: list[Any] = values.tolist()
    return listed if values.dtype.kind in "biu" else [*map(_plain_value, listed)]


def _plain(columns: "Columns") -> dict[str, list[Any]]:
    return {name: _plain_column(values) for name, values in columns.items()}


def _pieces(table: "Table") -> Iterator["Columns"]:
    return iter([table]) if isinstance(table, dict) else table


def _formulas(values: list[Any]) -> list[int]:
    """List the places of the values that a spreadsheet would evaluate."""
    return [i for i, value in enumerate(values) if isinstance(value, str) and _FORMULA.match(value)]


def unguarded(cell: str) -> str:
    """Take off the ' that an export puts before a text which looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    # The writer quotes a carriage return only if its own line ending has one, so LF comes later.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return "".join([line[:-2] + "\n" for line in lines]).encode()


def _csv(table: "Table") -> Iterator[bytes]:
    guarded = 0
    example = ""
    for number, piece in enumerate(_pieces(table)):
        columns = _plain(piece)
        for name, values in columns.items():
            for row in _formulas(values) if piece[name].dtype.kind not in "biuf" else ():
                guarded += 1
                example = example or values[row]
                values[row] = f"'{values[row]}"
        header = [list(columns)] if number == 0 else []
        yield _csv_lines(chain(header, zip(*columns.values(), strict=True)))
    if guarded:
        log.warning(
            "Put a ' before %s such as %r, so that no spreadsheet takes one for a formula. "
            "To join on the exact values, write JSON Lines or Parquet.",
            counted(guarded, "value"),
            example[:40],
        )


def _jsonl(table: "Table") -> Iterator[bytes]:
    for piece in _pieces(table):
        rows = zip(*_plain(piece).values(), strict=True)
        lines = (json.dumps(dict(zip(piece, row, strict=True))) + "\n" for row in rows)
        yield "".join(lines).encode()


def _parquet(table: "Table") -> Iterator[bytes]:
    """Write a row group for each piece. The objects in a table of pieces are all strings."""
    import pyarrow.parquet

    pieces = _pieces(table)
    first = next(pieces)
    if isinstance(table, dict):
        schema = pyarrow.table(_plain(first)).schema
    else:
        schema = pyarrow.schema({
            name: "string" if values.dtype == object else _PARQUET_TYPES[values.dtype.kind]
            for name, values in first.items()
        })  # fmt: skip
    with SpooledTemporaryFile(CHUNK_BYTES) as stream:
        with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
            for piece in chain([first], pieces):
                writer.write_table(pyarrow.table(_plain(piece), schema))
        stream.seek(0)
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


def _xlsx(table: "Table") -> Iterator[bytes]:
    yield workbook({"table": table})


# Each yields the content of a file, a part at a time.
ENCODERS: dict[str, Callable[["Table"], Iterator[bytes]]] = {
    "csv": _csv,
    "jsonl": _jsonl,
    "parquet": _parquet,
    "xlsx": _xlsx,
}


def suffix_of(file: str | Path) -> str:
    """Return a file's suffix in lower case and without the dot, like the keys of `ENCODERS`."""
    return Path(file).suffix.lower().removeprefix(".")


def _holds(path: Path, parts: Iterable[bytes]) -> bool:
    with path.open("rb") as file:
        return all(file.read(len(part)) == part for part in parts) and not file.read(1)


def _write_parts(path: Path, parts: Iterator[bytes]) -> None:
    """Replace a file only once all its content is written, so that a failure leaves the old one."""
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            file.writelines(parts)
        return
    target = path.resolve()
    unfinished = target.with_name(f".narrows-{secrets.token_hex(4)}.partial")
    try:
        with unfinished.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # A file that is read-only must not be replaced.
                shutil.copymode(target, unfinished)
            file.writelines(parts)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def write_file(path: Path, content: Content, overwrite: bool, remedy: str = _OVERWRITE) -> None:
    """Write a local file. One with different content is replaced only if `overwrite` is set."""
    if re.match(r"\w{2,}:/", str(path)):
        raise InputError("Results are written to local files only. Name one, and upload it.")
    try:
        if overwrite or not path.is_file() or path.stat().st_size == 0:
            _write_parts(path, parts_of(content))
        elif not _holds(path, parts_of(content)):
            raise InputError(f"{path} holds something else. {remedy}.")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise TransientError(f"Cannot write {path}: {error.strerror}.") from None
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None

"""The reader of Parquet files, which holds one batch of rows in memory at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate import spans
from narrows.io.locate.files import read_errors, seekable, to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser
from narrows.io.tables.table import Batch, Table, batch_lines

_UNNAMED = "__index_level_", "__null_dask_index__"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    with (
        read_errors(path, ArrowException, UnicodeError),
        seekable(path) as plain,
        ParquetFile(plain, buffer_size=2**20, pre_buffer=False) as file,
    ):
        yield file


def _flattened(table: Any) -> Any:
    """Return an Arrow table with a column such as data.text for each field of a struct."""
    from pyarrow.types import is_struct

    while any(map(is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _range_labels(saved: list[Any], start: int, stop: int) -> list[str] | None:
    """Return some labels of a RangeIndex, which pandas keeps only in the metadata."""
    for level in saved:
        if isinstance(level, dict) and (level["start"], level["step"]) != (0, 1):
            return [str(level["start"] + row * level["step"]) for row in range(start, stop)]
    return None


def _decoded(values: list[Any], encoding: str) -> list[Any]:
    """Decode strings that a program stored as bytes, as Impala and old versions of Spark do."""
    try:
        return [value.decode(encoding) if isinstance(value, bytes) else value for value in values]
    except UnicodeError:
        return values  # It may be an image. If it is used as text, that is an error.


def _parts(groups: list[Any]) -> Iterator[range]:
    """Divide the row groups into runs that each hold about a span."""
    start = size = 0
    for stop, group in enumerate(groups, 1):
        size += group.total_byte_size
        if size >= spans.SPAN or stop == len(groups):
            yield range(start, stop)
            start, size = stop, 0


def open_parquet(
    path: Path, options: ReadOptions, expected_name: str, only: range | None = None
) -> Table:
    """Open a Parquet file, or `only` some row groups. A saved index comes first, as in CSV.

    `expected_name` is unused, because the header of a Parquet file need not be searched for.
    """
    with _opened(path) as file:
        schema = _flattened(file.schema_arrow.empty_table()).schema
        saved = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        groups = [*map(file.metadata.row_group, range(file.num_row_groups))]
    names = schema.names
    if not names:
        raise InputError(f"{path} has no columns. Check that it is the right file.")
    order = sorted(range(len(names)), key=lambda j: names[j] not in saved)
    header = ["" if names[j].startswith(_UNNAMED) else to_nfc(names[j]) for j in order]
    index_fields = sum(name in saved for name in names)

    def batches() -> Iterator[Batch]:
        from pyarrow import Table as ArrowTable

        done = sum(group.num_rows for group in groups[: only.start if only else 0])
        with _opened(path) as file:
            # Each batch costs a call for each column, so a wide table needs longer ones.
            lines = max(256, batch_lines(len(names)))
            for part in file.iter_batches(lines, only and [*only], use_threads=False):
                columns, length = _flattened(ArrowTable.from_batches([part])).columns, len(part)
                cells = np.empty((length, len(names)), object)
                for place, j in enumerate(order):
                    values = columns[j].to_pylist()
                    if "binary" in str(columns[j].type):
                        values = _decoded(values, options.encoding)
                    cells[:, place] = np.fromiter(values, object, length)
                batch = Batch(path, range(-done - 1, -done - 1 - length, -1), cells)
                levels = zip(*map(batch.texts, range(index_fields)), strict=True)
                keys = [*map("/".join, levels)] or _range_labels(saved, done, done + length)
                if length:
                    yield batch._replace(keys=keys)
                done += length

    numbers = NumberParser(options.decimal, presume_point=True)
    parts = [partial(open_parquet, only=part) for part in _parts(groups)]
    return Table(path, header, batches(), numbers, [], index_fields, parts=parts)

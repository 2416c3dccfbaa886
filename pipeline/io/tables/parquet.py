"""The reader of Parquet files, which holds one batch of rows in memory at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import seekable, to_nfc, unreadable
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser
from narrows.io.tables.table import Batch, Table, batch_lines

_UNNAMED = "__index_level_", "__null_dask_index__"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with seekable(path) as plain, ParquetFile(plain, buffer_size=2**20, pre_buffer=False) as f:
            yield f
    except (ArrowException, OSError, UnicodeError) as error:
        raise unreadable(path, error) from None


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


def open_parquet(path: Path, options: ReadOptions, expected_name: str) -> Table:
    """Open a Parquet file. An index that pandas saved comes first, as it would in CSV.

    `expected_name` is unused, because the header of a Parquet file need not be searched for.
    """
    with _opened(path) as file:
        schema = _flattened(file.schema_arrow.empty_table()).schema
        saved = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    names = schema.names
    if not names:
        raise InputError(f"{path} has no columns. Check that it is the right file.")
    order = sorted(range(len(names)), key=lambda j: names[j] not in saved)
    header = ["" if names[j].startswith(_UNNAMED) else to_nfc(names[j]) for j in order]
    index_fields = sum(name in saved for name in names)

    def batches() -> Iterator[Batch]:
        from pyarrow import Table as ArrowTable

        done = 0
        with _opened(path) as file:
            # Each batch costs a call for each column, so a wide table needs longer ones.
            for part in file.iter_batches(max(256, batch_lines(len(names))), use_threads=False):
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
    return Table(path, header, batches(), numbers, [], index_fields)

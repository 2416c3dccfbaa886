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


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with seekable(path) as plain, ParquetFile(plain, buffer_size=2**20, pre_buffer=False) as f:
            yield f
    except (ArrowException, OSError, UnicodeError) as error:
        raise unreadable(path, error) from None


def open_parquet(path: Path, options: ReadOptions, expected_name: str) -> Table:
    """Open a Parquet file. An index that pandas saved comes first, as it would in CSV.

    `expected_name` is unused, because the header of a Parquet file need not be searched for.
    """
    with _opened(path) as file:
        names, saved = file.schema_arrow.names, file.schema_arrow.pandas_metadata or {}
    if not names:
        raise InputError(f"{path} has no columns. Check that it is the right file.")
    order = sorted(range(len(names)), key=lambda j: names[j] not in saved.get("index_columns", ()))
    header = ["" if names[j].startswith("__index_level_") else to_nfc(names[j]) for j in order]

    def batches() -> Iterator[Batch]:
        done = 0
        with _opened(path) as file:
            # Each batch costs a call for each column, so a wide table needs longer ones.
            for batch in file.iter_batches(max(256, batch_lines(len(names))), use_threads=False):
                cells = np.empty((len(batch), len(names)), object)
                for place, j in enumerate(order):
                    cells[:, place] = np.fromiter(batch.column(j).to_pylist(), object, len(batch))
                if len(batch):
                    yield Batch(path, range(-done - 1, -done - 1 - len(batch), -1), cells)
                done += len(batch)

    return Table(path, header, batches(), NumberParser(options.decimal, presume_point=True), [])

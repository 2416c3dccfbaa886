"""The embeddings that a user brings, in a file, in a column of the input or in memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.embeddings.matching import vector_order
from narrows.io.embeddings.tables import from_file, from_memory
from narrows.io.options import ReadOptions
from narrows.io.other_columns import unpack_vector
from narrows.kernels.arrays import Float32Array, Ints
from narrows.matrix.kinds import VECTOR
from narrows.model.dataset import InputData, Vectors

PART = 4096  # the rows that one job takes
MAX_WIDTH = 16_384


def _from_column(packed: Iterable[str], name: str) -> Iterator[Float32Array]:
    vectors, width, done = map(unpack_vector, packed), 0, 0
    while some := [*islice(vectors, PART)]:
        width = width or len(some[0])
        for row, vector in enumerate(some, done + 1):
            if len(vector) != width:
                raise InputError(
                    f"In {name}, row {row:,} has {len(vector):,} numbers, and the first row has "
                    f"{width:,}. Embed all the rows with one model."
                )
        yield np.array(some)
        done += len(some)


def _in_order(array: Any, order: Ints) -> Iterator[Float32Array]:
    for start in range(0, len(order), PART):
        with np.errstate(over="ignore"):
            part = array[order[start : start + PART]].astype(np.float32)
        yield part


def _checked(parts: Iterable[Float32Array], name: str) -> Iterator[Float32Array]:
    done = 0
    for part in parts:
        if not 2 <= part.shape[1] <= MAX_WIDTH:
            raise InputError(f"{name} has the width {part.shape[1]:,}. Give 2 to {MAX_WIDTH:,}.")
        if len(bad := np.flatnonzero(~np.isfinite(part).all(axis=1))):
            raise InputError(
                f"In {name}, row {done + bad[0] + 1:,} has NaN or an infinite number. Embed it "
                "again, or give it all zeros to place it by its words alone."
            )
        yield part
        done += len(part)


def given_vectors(reading: InputData, place: Any, options: ReadOptions, source: Any) -> Vectors:
    """Return the rows' embeddings, from a column, or else from a file or array in `place`.

    `source` is the input, if that came from Python.
    """
    if options.vector_column:
        name = f"the column {options.vector_column!r}"
        if VECTOR not in reading.rows:
            raise InputError(
                f"`embeddings` names {name}, but only a table of texts can have one. Name a .npy "
                "or Parquet file."
            )
        return Vectors(name, _checked(_from_column(reading.rows.pop(VECTOR), name), name))
    if isinstance(place, Path):
        name = place.name
        table = from_file(place, options.id_column)
    else:
        name = "`embeddings`"
        table = from_memory(place, name, options.id_column)
    order = vector_order(reading, source, table, name)
    return Vectors(name, _checked(_in_order(table.array, order), name))

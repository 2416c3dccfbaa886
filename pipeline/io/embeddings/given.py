"""The embeddings that a user brings, in a file, in a column of the input or in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import read_errors
from narrows.io.other_columns import unpack_vector
from narrows.kernels.arrays import Float32Array
from narrows.matrix.alignment import places_among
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


def _parquet(path: Path) -> tuple[Any, list[str] | None]:
    """Return the vectors, from the only column of lists or else from all of floats, and any ids."""
    from pyarrow import types
    from pyarrow.parquet import read_table

    table = read_table(path)
    kinds = dict(zip(table.column_names, table.schema.types, strict=True))
    named = [name for name in kinds if name.lower() == "id"]
    ids = [*map(str, table[named[0]].to_pylist())] if named else None
    lists = [n for n, t in kinds.items() if types.is_floating(getattr(t, "value_type", None) or t)]
    floats = [name for name in lists if types.is_floating(kinds[name])]
    lists = [name for name in lists if name not in floats]
    if len(lists) == 1:
        return table[lists[0]].to_numpy(), ids
    if lists or not floats:
        raise InputError(
            f"{path} must have one column of vectors, or a column for each dimension. It has "
            f"{', '.join(map(repr, table.column_names[:10]))}."
        )
    return np.column_stack([table[name].to_numpy() for name in floats]), ids


def _read_file(path: Path) -> tuple[Any, list[str] | None]:
    with read_errors(path, ValueError):  # Arrow's errors are among these.
        if path.suffix.lower() == ".npy":
            return np.load(path, mmap_mode="r", allow_pickle=False), None
        return _parquet(path)


def _as_array(values: Any, name: str) -> Any:
    try:
        array = np.asarray(values)
        array = np.stack(array.tolist()) if array.dtype == object and array.ndim == 1 else array
    except (ValueError, TypeError):
        raise InputError(f"The vectors of {name} differ in length, or some are missing.") from None
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise InputError(
            f"{name} must be numbers of shape (rows, width), but is {array.dtype} of shape "
            f"{array.shape}."
        )
    return array


def _from_array(
    values: Any, own_ids: list[str] | None, name: str, rows: int, ids: Sequence[str] | None
) -> Iterator[Float32Array]:
    """Match the vectors to the rows by id if both have ids, and otherwise by position."""
    array, order = _as_array(values, name), np.arange(rows)
    if own_ids and ids:
        order = places_among(ids, own_ids)
        if len(absent := np.flatnonzero(order < 0)):
            raise InputError(
                f"{name} lacks {len(absent):,} of the input's ids, such as {ids[int(absent[0])]!r}."
            )
    elif len(array) != rows:
        raise InputError(
            f"{name} has {len(array):,} vectors, and the input has {rows:,} rows. Give one for "
            "each row, in the same order."
        )
    for start in range(0, rows, PART):
        with np.errstate(over="ignore"):
            yield array[order[start : start + PART]].astype(np.float32)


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


def given_vectors(reading: InputData, place: Any, column: str | None) -> Vectors:
    """Return the rows' embeddings, from a `column`, or else from a file or array in `place`."""
    if column:
        name = f"the column {column!r}"
        if VECTOR not in reading.rows:
            raise InputError(
                f"`embeddings` names {name}, but only a table of texts can have one. Name a .npy "
                "or Parquet file."
            )
        return Vectors(name, _checked(_from_column(reading.rows.pop(VECTOR), name), name))
    is_file = isinstance(place, Path)
    name, content = (place.name, _read_file(place)) if is_file else ("`embeddings`", (place, None))
    parts = _from_array(*content, name, reading.values.shape[0], reading.rows.get("id"))
    return Vectors(name, _checked(parts, name))

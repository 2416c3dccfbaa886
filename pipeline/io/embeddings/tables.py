"""Reading a user's array or table of vectors, with any ids or index that it has."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import read_errors
from narrows.io.usual_columns import is_id_name

BATCH = 4096  # the rows of a Parquet file that are held at once


class VectorTable(NamedTuple):
    array: Any  # (rows, width)
    ids: list[str] | None = None  # from a column of ids
    labels: list[str] | None = None  # from a pandas index, unless that only counts from 0
    is_pandas: bool = False  # whether it is in memory, where pandas would align it by its index


def index_labels(index: Any) -> list[str] | None:
    """Return a pandas index as the readers spell ids, or None if it only counts from 0."""
    is_numbered = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    return None if is_numbered else [str(label) for label in index]


def _id_column(names: Sequence[Any], id_column: str | None) -> Any:
    """Return the column that is named as the input's ids are, or else id, or else like ids."""
    by_name = {str(name).casefold(): name for name in names}
    for wanted in id_column or "id", "id":
        if wanted.casefold() in by_name:
            return by_name[wanted.casefold()]
    usual = [name for name in names if is_id_name(str(name))]
    return usual[0] if len(usual) == 1 else None


def _as_ids(values: Iterable[Any]) -> list[str]:
    """pandas turns whole numbers into floats when it joins tables."""
    return [str(int(v) if isinstance(v, float) and v.is_integer() else v).strip() for v in values]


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


def _vector_columns(lists: list[Any], numbers: list[Any], names: list[Any], name: str) -> list[Any]:
    """Return the only column of lists, or else all those of numbers."""
    if len(lists) > 1 or not (lists or numbers):
        raise InputError(
            f"{name} must have one column of vectors, or a column for each dimension. It has "
            f"{', '.join(map(repr, names[:10]))}."
        )
    return lists or numbers


def _on_disk(batches: Iterable[Any], name: str) -> Any:
    """Join some arrays in a temporary file, so that their rows can be taken in any order."""
    rows = 0
    widths = set()
    with TemporaryFile() as file:
        for batch in batches:
            with np.errstate(over="ignore"):
                file.write(batch.astype(np.float32).tobytes())
            rows += len(batch)
            widths.add(batch.shape[1])
        if len(widths) != 1 or 0 in widths:
            raise InputError(f"The vectors of {name} differ in length, or some are missing.")
        file.flush()
        return np.memmap(file, np.float32, "r", shape=(rows, *widths))


def _saved_index(file: Any, levels: list[Any]) -> list[str] | None:
    """Return the index that pandas saved in a Parquet file: in columns, or as a range."""
    if not levels:
        return None
    if isinstance(levels[0], dict):
        labels = range(levels[0]["start"], levels[0]["stop"], levels[0]["step"])
        is_numbered = labels == range(len(labels))
        return None if is_numbered else [str(label) for label in labels]
    return index_labels(file.read(levels).to_pandas().index)


def _from_parquet(path: Path, id_column: str | None) -> VectorTable:
    from pyarrow import types
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        schema = file.schema_arrow
        levels = (schema.pandas_metadata or {}).get("index_columns", [])
        id_name = _id_column(schema.names, id_column)
        fields = [field for field in schema if field.name not in (id_name, *levels)]
        nested = [field for field in fields if hasattr(field.type, "value_type")]
        lists = [field.name for field in nested if types.is_floating(field.type.value_type)]
        floats = [field.name for field in fields if types.is_floating(field.type)]
        names = _vector_columns(lists, floats, schema.names, str(path))

        def as_array(batch: Any) -> Any:
            columns = [column.to_numpy(zero_copy_only=False) for column in batch.columns]
            return _as_array(columns[0] if lists else np.column_stack(columns), path.name)

        array = _on_disk(map(as_array, file.iter_batches(BATCH, columns=names)), path.name)
        ids = _as_ids(file.read([id_name])[id_name].to_pylist()) if id_name else None
        return VectorTable(array, ids, _saved_index(file, levels))


def from_file(path: Path, id_column: str | None) -> VectorTable:
    with read_errors(path, ValueError):  # Arrow's errors are among these.
        if path.suffix.lower() != ".npy":
            return _from_parquet(path, id_column)
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    return VectorTable(_as_array(array, path.name))


def from_memory(values: Any, name: str, id_column: str | None) -> VectorTable:
    """Read an array, a Series of vectors, or a DataFrame that is laid out as a Parquet file."""
    if not hasattr(values, "iloc"):
        return VectorTable(_as_array(values, name))
    index = index_labels(values.index)
    if values.ndim == 1:
        return VectorTable(_as_array(values, name), labels=index, is_pandas=True)
    id_name = _id_column(values.columns, id_column)
    ids = None if id_name is None else _as_ids(values[id_name].tolist())
    others = values if id_name is None else values.drop(columns=id_name)
    lists = [key for key, column in others.items() if len(column) and np.ndim(column.iloc[0]) == 1]
    numbers = [key for key, kind in others.dtypes.items() if kind.kind in "fiu"]
    names = _vector_columns(lists, numbers, [*values.columns], name)
    vectors = others[names[0]] if lists else others.select_dtypes("number")
    return VectorTable(_as_array(vectors, name), ids, index, is_pandas=True)

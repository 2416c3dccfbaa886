"""A row's other columns and its embedding, as the strings in which annotations travel."""

import base64
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from json.encoder import encode_basestring as _quoted
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.io.locate.files import encodable
from narrows.kernels.arrays import Float32Array
from narrows.matrix.kinds import FIELDS, GROUP, LANGUAGE

GROUP_SOURCES = {"id", GROUP, LANGUAGE, FIELDS}  # the annotations that `groups_in` needs


def _as_text(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None or isinstance(value, bytes):
        return ""
    if isinstance(value, float):  # pandas stores integers as floats if some are missing.
        return "" if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, list | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, default=str)
    return str(value)


def pack_fields(fields: Mapping[str, Any]) -> str:
    """Return some fields as a JSON object of strings, so that every format gives the same."""
    # `json.dumps` gives the same, but it builds an encoder for every row.
    pairs = [f"{_quoted(str(name))}: {_quoted(_as_text(v))}" for name, v in fields.items()]
    return f"{{{', '.join(pairs)}}}"


def column_key(name: str) -> str:
    """Return what the names of one column share, as Created At and created_at do."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _columns_for(names: tuple[str, ...], known: list[str]) -> list[str]:
    """Return the column of each of one row's fields, given the columns of earlier rows.

    Two fields of the same row stay apart, however alike their names are.
    """
    free = {column_key(column): column for column in reversed(known) if column not in names}
    return [name if name in known else free.pop(column_key(name), name) for name in names]


def unpack_fields(packed: Iterable[str]) -> dict[str, list[str]]:
    """Return a column for each field that any row has, in the order in which they first come.

    Names that differ only in case or spacing are one column, which has the first of them.
    """
    rows = [*map(json.loads, packed)]
    columns: dict[str, list[str]] = {}
    targets: dict[tuple[str, ...], list[list[str]]] = {}  # the columns of each list of names
    for number, row in enumerate(rows):
        names = tuple(row)
        if names not in targets:
            chosen = _columns_for(tuple(map(encodable, names)), [*columns])
            for name in chosen:
                if name not in columns:
                    columns[name] = [""] * len(rows)
            targets[names] = [columns[name] for name in chosen]
        for column, value in zip(targets[names], row.values(), strict=True):
            column[number] = encodable(value)
    return columns


def field_of(packed: Iterable[str], name: str) -> list[str] | None:
    """Return one of some rows' other columns, or None if they lack it."""
    fields = unpack_fields(packed)
    same = [name] if name in fields else [n for n in fields if column_key(n) == column_key(name)]
    return [value.strip() for value in fields[same[0]]] if same else None


def groups_in(annotations: Mapping[str, Sequence[str]], column: str) -> NDArray[Any]:
    """Return some rows' groups, or "" where they have none. Without a column, take the language.

    Only a fit has read the column as its groups. An update has it among its other columns.
    """
    groups = annotations.get(GROUP if column else LANGUAGE)
    if groups is None and column:
        groups = field_of(annotations.get(FIELDS, ()), column)
    if groups is None:
        groups = [""] * len(next(iter(annotations.values())))
    return np.array(groups, object)


def pack_vector(value: Any, place: str) -> str:
    """Return a list of numbers, or one that is written out as text, as float32 in Base64."""
    numbers = value.strip(" []()").replace(",", " ").split() if isinstance(value, str) else value
    try:
        vector = np.array(numbers, "<f4")
    except (ValueError, TypeError):
        vector = np.zeros(())
    if vector.ndim != 1 or not len(vector):
        cut = " NumPy shortened it when it was saved as text." if "..." in str(value) else ""
        raise InputError(
            f"{place}: the column of `embeddings` holds {str(value)[:40]!r}, and not a list of "
            f"numbers.{cut} Give every row a vector."
        )
    return base64.b64encode(vector.tobytes()).decode()


def unpack_vector(packed: str) -> Float32Array:
    return np.frombuffer(base64.b64decode(packed), "<f4")

"""A row's other columns and its embedding, as the strings in which annotations travel."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array


def _as_text(value: Any) -> str:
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
    return json.dumps({name: _as_text(v) for name, v in fields.items()}, ensure_ascii=False)


def unpack_fields(packed: Iterable[str]) -> dict[str, list[str]]:
    """Return a column for each field that any row has, in the order in which they first come."""
    rows = [*map(json.loads, packed)]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, "") for row in rows] for name in names}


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

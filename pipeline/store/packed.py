"""Short arrays as JSON, so that a small run is a single object: its record."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The command holds the record of every run of a sweep, so a longer array is a Zarr array.
MOST_VALUES = 4096


def is_short(values: NDArray[Any]) -> bool:
    return values.size <= MOST_VALUES and values.dtype.kind in "biuf"


def pack(values: NDArray[Any]) -> dict[str, Any]:
    content = base64.b64encode(zlib.compress(values.tobytes(), 1)).decode()
    return {"dtype": values.dtype.str, "shape": list(values.shape), "zlib": content}


def unpack(packed: dict[str, Any]) -> NDArray[Any]:
    content = bytearray(zlib.decompress(base64.b64decode(packed["zlib"])))
    return np.frombuffer(content, packed["dtype"]).reshape(packed["shape"])

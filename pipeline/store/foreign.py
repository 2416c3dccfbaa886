"""Safe reading of Zarr groups that other programs wrote."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import zarr

from narrows.errors import InputError


def open_foreign(folder: Path, parts: Iterable[str]) -> Any:
    """Open a Zarr group to read the nodes that match some globs, and those below them.

    Raise `InputError` if any of those is pickled, since reading it could run any code.
    """
    for node in (node for part in parts for node in folder.glob(part)):
        for file in *node.rglob("zarr.json"), *node.rglob(".zarray"):
            metadata = json.loads(file.read_bytes())
            codecs = [metadata.get(key) for key in ("compressor", "filters", "codecs")]
            if "pickle" in repr(codecs).lower():
                raise InputError(f"{file.parent} is pickled and unsafe. Save it without pickle.")
    return zarr.open_group(folder, mode="r", use_consolidated=False)

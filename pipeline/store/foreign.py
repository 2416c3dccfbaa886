"""Zarr that other programs wrote."""

from pathlib import Path
from typing import Any

import zarr

from narrows.errors import InputError


def open_foreign(folder: Path) -> Any:
    """An array may name pickle as its codec, and reading it would then run the file's code."""
    root = zarr.open_group(folder, mode="r", use_consolidated=False)
    for name, member in root.members(max_depth=None):
        metadata = member.metadata.to_dict()
        if (
            "pickle"
            in repr([metadata.get(key) for key in ("compressor", "filters", "codecs")]).lower()
        ):
            raise InputError(f"{folder}/{name} is pickled, which is never read. Save it without.")
    return root

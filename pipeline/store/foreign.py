"""Safe reading of Zarr groups that other programs wrote."""

from pathlib import Path
from typing import Any

import zarr

from narrows.errors import InputError


def open_foreign(folder: Path) -> Any:
    """Open a Zarr group for reading. Raise `InputError` if any array in it is pickled.

    Reading an array whose codec is pickle would run whatever code the file contains.
    """
    root = zarr.open_group(folder, mode="r", use_consolidated=False)
    for name, member in root.members(max_depth=None):
        metadata = member.metadata.to_dict()
        codecs = [metadata.get(key) for key in ("compressor", "filters", "codecs")]
        if "pickle" in repr(codecs).lower():
            raise InputError(f"{folder}/{name} is pickled and unsafe. Save it without pickle.")
    return root

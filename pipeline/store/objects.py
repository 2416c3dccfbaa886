"""Bytes by name, over a Zarr store: where a URL becomes storage."""

from pathlib import Path

from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import collect_aiterator, sync
from zarr.storage import LocalStore

from narrows.model.errors import InputError


class Objects:
    def __init__(self, url: str | Path) -> None:
        text = str(url).removeprefix("file://")
        if "://" in text:
            raise InputError(
                f"A store must be a folder, on a disk that every worker sees; "
                f"{text.partition('://')[0]}:// is not supported."
            )
        root = Path(text).expanduser().absolute()
        if root.exists() and not root.is_dir():
            raise InputError(f"{root} is a file, but a store is a folder. Name another place.")
        self.url = str(root)
        # Opening a writable LocalStore makes its folder, so reads go through a read-only one.
        self.zarr_store = LocalStore(root, read_only=True)
        self._writable = LocalStore(root)

    def get(self, name: str) -> bytes | None:
        buffer = sync(self.zarr_store.get(name, default_buffer_prototype()))
        return None if buffer is None else buffer.to_bytes()

    def put(self, name: str, content: bytes) -> None:
        """Write one object atomically."""
        sync(self._writable.set(name, default_buffer_prototype().buffer.from_bytes(content)))

    def children(self, name: str) -> tuple[str, ...]:
        return collect_aiterator(self.zarr_store.list_dir(name))

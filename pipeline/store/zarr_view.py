"""A Zarr store whose every read and write goes through two given functions.

It derives from Zarr's abstract store and holds no bytes of its own. A concrete store would bring
further routes to its own storage, such as the synchronous ones of Zarr's fused pipeline, on which a
chunk would seem absent and so read as zeros.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from zarr.abc.store import Store
from zarr.buffer import default_buffer_prototype


class ZarrView(Store):
    """One array as a Zarr store. Give `read` to open an array, or `write` to create one.

    `read` returns an object's content, or None for a chunk that was never written because it holds
    only the fill value. Objects are read and written whole, and once.
    """

    supports_writes = supports_deletes = True
    supports_listing = supports_partial_writes = False

    def __init__(
        self,
        read: Callable[[str], bytes | None] = lambda name: None,
        write: Callable[[str, bytes], None] | None = None,
    ) -> None:
        super().__init__(read_only=write is None)
        self._read, self._write = read, write

    def __eq__(self, other: object) -> bool:
        return self is other

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        if byte_range is not None:
            raise NotImplementedError("A part of an object cannot be checked against its digest.")
        content = await asyncio.to_thread(self._read, key)
        buffer = (prototype or default_buffer_prototype()).buffer
        return None if content is None else buffer.from_bytes(content)

    async def get_partial_values(self, prototype: Any, key_ranges: Iterable[Any]) -> Any:
        return [await self.get(key, prototype, part) for key, part in key_ranges]

    async def exists(self, key: str) -> bool:
        return await self.get(key) is not None

    async def set(self, key: str, value: Any) -> None:
        assert self._write
        await asyncio.to_thread(self._write, key, value.to_bytes())

    async def delete(self, key: str) -> None:
        """Do nothing. Zarr deletes a chunk of fill values in place of writing it."""

    async def set_partial_values(self, key_start_values: Any) -> None:
        raise NotImplementedError  # Zarr before 3.1.3 requires this method.

    def list(self) -> AsyncIterator[str]:
        raise NotImplementedError

    def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        raise NotImplementedError

    def list_dir(self, prefix: str) -> AsyncIterator[str]:
        raise NotImplementedError

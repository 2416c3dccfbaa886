"""Write-once, checksummed Zarr groups: the unit of everything in a store.

An entry is the group `<shelf>/<key>-<attempt>`. The attempt is random, so two writers never
share an object. The group's own `zarr.json` is written last, and holds the record, the SHA-256 of
every other object and a checksum of both. Without it the entry does not exist. Zarr alone would
not do: it reads a missing chunk as zeros.
"""

import asyncio
import hashlib
import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import ZstdCodec
from zarr.storage import MemoryStore, StorePath

from narrows.errors import DamageError
from narrows.model.keys import content_key
from narrows.store.objects import Objects

METADATA = "zarr.json"
CHUNK = 2**20  # elements


class IncompleteError(DamageError):
    """An entry has no record. Any kill or any running sweep leaves such, so it is no alarm."""


def group_metadata(attributes: Mapping[str, Any]) -> bytes:
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    return json.dumps(document, allow_nan=False, indent=1).encode()


class Draft:
    """An entry being written."""

    def __init__(self, objects: Objects, collection: str, key: str) -> None:
        self._objects = objects
        self._path = f"{collection}/{key}-{secrets.token_hex(4)}"
        self._key = key
        self._digests: dict[str, str] = {}

    def put(self, name: str, content: bytes) -> None:
        self._objects.put(f"{self._path}/{name}", content)
        self._digests[name] = hashlib.sha256(content).hexdigest()

    def group(self, name: str, attributes: Mapping[str, Any]) -> None:
        self.put(f"{name}/{METADATA}", group_metadata(attributes))

    def array(
        self, name: str, values: NDArray[Any], dims: list[str], attributes: Any = None
    ) -> None:
        """Write an array, cut along its longest axis. Objects and strings are stored as text."""
        chunks = [max(1, length) for length in values.shape]
        longest = int(np.argmax(chunks))
        most = CHUNK if values.dtype.kind not in "OUT" else CHUNK // 16
        chunks[longest] = min(
            chunks[longest], max(1, most * chunks[longest] // max(1, values.size))
        )
        self._open(name, values.shape, values.dtype, chunks, dims, attributes)(..., values)

    def stream(
        self,
        name: str,
        length: int,
        pieces: Iterable[NDArray[Any]],
        dim: str,
        attributes: Any = None,
    ) -> None:
        """The same for a one-dimensional array, of which only a piece and a chunk are in memory."""
        pieces = iter(pieces)
        held = next(pieces)
        chunk = max(1, min(length, CHUNK if held.dtype.kind not in "OUT" else CHUNK // 64))
        write = self._open(name, (length,), held.dtype, [chunk], [dim], attributes)
        for start in range(0, length, chunk):
            stop = min(start + chunk, length)
            while len(held) < stop - start:
                held = np.concatenate([held, next(pieces)])
            write(slice(start, stop), held[: stop - start])
            held = held[stop - start :]

    def _open(
        self, name: str, shape: Any, dtype: Any, chunks: list[int], dims: list[str], attributes: Any
    ) -> Callable[[Any, NDArray[Any]], None]:
        """Returns the function that writes whole chunks."""
        encoded: dict[str, Any] = {}
        array = zarr.create_array(
            MemoryStore(encoded),
            shape=shape,
            dtype=str if dtype.kind in "OUT" else dtype,
            chunks=tuple(chunks),
            compressors=ZstdCodec(level=1, checksum=True),
            dimension_names=dims,
            attributes=attributes,
        )

        def flush() -> None:
            for part in sorted(encoded):
                self.put(f"{name}/{part}", encoded.pop(part).to_bytes())

        def write(place: Any, values: NDArray[Any]) -> None:
            array[place] = values
            flush()

        flush()
        return write

    def commit(self, record: dict[str, Any], attributes: Mapping[str, Any] = {}) -> "Artifact":
        seal = {"key": self._key, "record": record, "objects": self._digests}
        sealed = {**attributes, "narrows": {**seal, "checksum": content_key(seal)}}
        self._objects.put(f"{self._path}/{METADATA}", group_metadata(sealed))
        return Artifact(self._objects, self._path, record, self._digests)


@dataclass(frozen=True)
class Artifact:
    """A finished entry. Every object is checked as it is read."""

    objects: Objects
    path: str
    record: dict[str, Any]
    digests: dict[str, str]

    @property
    def url(self) -> str:
        return f"{self.objects.url}/{self.path}"

    @property
    def key(self) -> str:
        return self.path.partition("/")[2].rpartition("-")[0]

    def contents(self) -> Iterator[tuple[str, bytes]]:
        for name in self.digests:
            yield name, self.get(name)

    def get(self, name: str) -> bytes:
        content = self.objects.get(f"{self.path}/{name}")
        if content is None or hashlib.sha256(content).hexdigest() != self.digests[name]:
            fault = "is missing" if content is None else "fails its checksum"
            raise DamageError(f"{self.url}/{name} {fault}")
        return content

    def verify(self) -> None:
        for _ in self.contents():
            pass

    def has(self, name: str) -> bool:
        return f"{name}/{METADATA}" in self.digests

    def array(self, name: str) -> Any:
        """A lazy Zarr array."""
        return zarr.open_array(StorePath(_Checked(self), name), mode="r", zarr_format=3)

    def read(self, name: str) -> NDArray[Any]:
        values: NDArray[Any] = self.array(name)[...]
        return values.astype(object) if values.dtype.kind == "T" else values


class _Checked(MemoryStore):
    """The objects of one entry, as a Zarr store that returns only what was written."""

    def __init__(self, artifact: Artifact) -> None:
        super().__init__(read_only=True)
        self._entry = artifact

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        if key not in self._entry.digests:
            return None  # a chunk that holds only the fill value
        return prototype.buffer.from_bytes(await asyncio.to_thread(self._entry.get, key))


def open_artifact(objects: Objects, path: str) -> Artifact:
    place = f"{objects.url}/{path}"
    content = objects.get(f"{path}/{METADATA}")
    if content is None:
        raise IncompleteError(f"{place} has no record: it was cut short, or is still being written")
    try:
        seal = json.loads(content)["attributes"]["narrows"]
        intact = seal.pop("checksum") == content_key(seal) and f"/{seal['key']}-" in path
    except (ValueError, KeyError, TypeError, AttributeError):
        intact = False
    if not intact:
        raise DamageError(f"{place}/{METADATA} fails its checksum")
    return Artifact(objects, path, seal["record"], seal["objects"])


def remove_artifact(objects: Objects, path: str) -> None:
    """The record goes first, so that what an interruption leaves is no damage."""
    objects.remove(f"{path}/{METADATA}")
    objects.clear(path)


class ArtifactCollection:
    """The entries of one kind, as they were when it was listed."""

    def __init__(self, objects: Objects, name: str) -> None:
        self._objects = objects
        self._attempts: dict[str, list[str]] = defaultdict(list)
        for child in sorted(objects.children(name)):
            key, dash, _ = child.rpartition("-")
            if dash:
                self._attempts[key].append(f"{name}/{child}")
        self.damage: dict[str, DamageError] = {}  # why `find` came back empty, by key

    def keys(self) -> list[str]:
        return list(self._attempts)

    def paths(self, key: str) -> list[str]:
        """Of every attempt, finished or not."""
        return self._attempts.get(key, [])

    def attempts(self, key: str, verify: bool = True) -> Iterator[Artifact | DamageError]:
        for path in self.paths(key):
            try:
                artifact = open_artifact(self._objects, path)
                if verify:
                    artifact.verify()
                yield artifact
            except DamageError as fault:
                yield fault

    def find(self, key: str, verify: bool = True) -> Artifact | None:
        """The first intact attempt. Without `verify`, a sole one is checked only as it is read."""
        attempt = None
        for attempt in self.attempts(key, verify or len(self.paths(key)) > 1):
            if isinstance(attempt, Artifact):
                return attempt
        if isinstance(attempt, DamageError):
            self.damage[key] = attempt
        return None

    def newest(self, keys: Iterable[str]) -> Artifact | None:
        """Find the first of some versions that was ever finished, or None if that is damaged."""
        for key in keys:
            artifact = self.find(key)
            if artifact or self.faults():
                return artifact
        return None

    def faults(self) -> list[DamageError]:
        """List the damage that `find` has met. An attempt that is merely incomplete is none."""
        return [fault for fault in self.damage.values() if not isinstance(fault, IncompleteError)]

    def records(self) -> dict[str, dict[str, Any]]:
        """Read the record of every key that has one."""
        artifacts = {key: self.find(key, verify=False) for key in self._attempts}
        return {key: artifact.record for key, artifact in artifacts.items() if artifact}

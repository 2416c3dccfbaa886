"""Artifacts: the write-once, checksummed Zarr groups in which a store keeps everything.

An artifact is the group `<collection>/<key>-<attempt>`. The attempt is a random suffix, so two
writers never share an object. The group's own `zarr.json` is written last. It holds the artifact's
record (its JSON metadata), the SHA-256 of every other object, and a checksum of both. Without that
file the artifact does not exist. Zarr alone would not be enough, because it reads a missing chunk
as zeros.
"""

import hashlib
import json
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec, ZstdCodec

from narrows.errors import DamageError, TransientError
from narrows.model.keys import content_key
from narrows.store.packed import is_short, pack, unpack
from narrows.store.storage.objects import Objects
from narrows.store.zarr_view import ZarrView

METADATA = "zarr.json"
PACKED = "packed"  # the field of a record that holds its short arrays
CHUNK = 2**20  # the most array elements in one Zarr chunk
# `prune` removes an incomplete artifact only after it has seen it so for this many seconds.
GRACE = 2
_TEXT_KINDS = "OUT"  # the NumPy dtype kinds of objects and strings


class IncompleteError(DamageError):
    """An artifact has no record. This is normal after a kill, or while a sweep is running."""


def group_metadata(attributes: Mapping[str, Any]) -> bytes:
    """Return the content of `zarr.json` for a group with these attributes."""
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    return json.dumps(document, allow_nan=False, indent=1).encode()


def chunk_length(*, is_text: bool) -> int:
    """Return the number of values in a chunk of an array that is streamed."""
    return CHUNK // 64 if is_text else CHUNK


class Draft:
    """An artifact that is being written. Readers do not see it until `commit` is called."""

    def __init__(self, objects: Objects, collection: str, key: str, packs: bool = False) -> None:
        """With `packs`, short arrays go into the record, and are no objects of their own."""
        self._objects, self._packs = objects, packs
        self._packed: dict[str, Any] = {}
        self._path = f"{collection}/{key}-{secrets.token_hex(4)}"
        self._key = key
        self._digests: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._started = time.monotonic()

    def put(self, name: str, content: bytes) -> None:
        self._objects.put(f"{self._path}/{name}", content)
        self._digests[name] = hashlib.sha256(content).hexdigest()
        self._sizes[name] = len(content)

    def group(self, name: str, attributes: Mapping[str, Any]) -> None:
        self.put(f"{name}/{METADATA}", group_metadata(attributes))

    def array(self, name: str, values: NDArray[Any], dims: list[str], attrs: Any = None) -> None:
        """Write an array, chunked along its longest axis. Python objects are stored as text."""
        if self._packs and is_short(values):
            self._packed[name] = pack(values)
            return
        chunks = [max(1, length) for length in values.shape]
        longest = int(np.argmax(chunks))
        most = CHUNK // 16 if values.dtype.kind in _TEXT_KINDS else CHUNK
        fitting = max(1, most * chunks[longest] // max(1, values.size))
        chunks[longest] = min(chunks[longest], fitting)
        self._create(name, values.shape, values.dtype, chunks, dims, attrs)(..., values)

    def stream(
        self,
        name: str,
        length: int,
        pieces: Iterable[NDArray[Any]],
        dim: str,
        attrs: Any = None,
        span: slice = slice(None),
    ) -> None:
        """Write a one-dimensional array, holding only one piece and one chunk in memory.

        Several branches may each write a `span` that starts at a multiple of `chunk_length`.
        """
        pieces = iter(pieces)
        pending = next(pieces)
        chunk = max(1, min(length, chunk_length(is_text=pending.dtype.kind in _TEXT_KINDS)))
        write = self._create(name, (length,), pending.dtype, [chunk], [dim], attrs)
        for start in range(length)[span][::chunk]:
            stop = min(start + chunk, length)
            while len(pending) < stop - start:
                pending = np.concatenate([pending, next(pieces)])
            write(slice(start, stop), pending[: stop - start])
            pending = pending[stop - start :]

    def branch(self) -> "Draft":
        """Return a draft with which a worker adds objects to this one. `merge` takes them back."""
        other = copy(self)
        other._digests, other._sizes = {}, {}
        return other

    def merge(self, branch: "Draft") -> None:
        self._digests |= branch._digests
        self._sizes |= branch._sizes

    def section(self, name: str, length: int, dtype: Any, dim: str) -> Callable[[Any, Any], None]:
        """Return a function that writes a slice of whole chunks of a long array of numbers.

        Several branches may each write some. Blosc is three times as quick as Zstandard on columns
        and counts, for the same size.
        """
        dtype = np.dtype(dtype)
        codec = BloscCodec(typesize=dtype.itemsize, cname="lz4", clevel=5, shuffle="shuffle")
        return self._create(
            name, (length,), dtype, [max(1, min(length, CHUNK))], [dim], None, codec
        )

    def _create(
        self,
        name: str,
        shape: Any,
        dtype: Any,
        chunks: list[int],
        dims: list[str],
        attrs: Any,
        codec: Any = None,
    ) -> Callable[[Any, NDArray[Any]], None]:
        """Create a Zarr array, and return a function that writes whole chunks of it."""
        array = zarr.create_array(
            ZarrView(write=lambda part, content: self.put(f"{name}/{part}", content)),
            shape=shape,
            dtype=str if dtype.kind in _TEXT_KINDS else dtype,
            chunks=tuple(chunks),
            compressors=codec or ZstdCodec(level=1, checksum=True),
            dimension_names=dims,
            attributes=attrs,
            config={"write_empty_chunks": codec is not None},  # Looking for them takes a pass.
        )
        return array.__setitem__

    def commit(self, record: dict[str, Any], attributes: Mapping[str, Any] = {}) -> "Artifact":
        """Write the record, which completes the artifact."""
        record = record | {PACKED: self._packed} if self._packed else record
        # Zarr writes chunks in any order.
        seal = {"key": self._key, "record": record, "objects": dict(sorted(self._digests.items()))}
        sealed = {**attributes, "narrows": {**seal, "checksum": content_key(seal)}}
        content = group_metadata(sealed)
        self._objects.put(f"{self._path}/{METADATA}", content)
        # A worker that outlives its command holds no lease, so `prune` may have been at its work.
        is_slow = time.monotonic() - self._started > GRACE
        if is_slow and self._objects.size(self._path) < sum(self._sizes.values()) + len(content):
            remove_artifact(self._objects, self._path)
            place = f"{self._objects.url}/{self._path}"
            raise TransientError(f"{place} was removed while it was being written. Run again.")
        return Artifact(self._objects, self._path, record, self._digests)


@dataclass(frozen=True)
class Artifact:
    """A complete artifact. Each object is checked against its digest when it is read."""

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

    def get(self, name: str) -> bytes:
        """Read one object. Raise `DamageError` if it is missing or fails its checksum."""
        content = self.objects.get(f"{self.path}/{name}")
        if content is None or hashlib.sha256(content).hexdigest() != self.digests[name]:
            problem = "is missing" if content is None else "fails its checksum"
            raise DamageError(f"{self.url}/{name} {problem}")
        return content

    def verify(self) -> None:
        for name in self.digests:
            self.get(name)

    def has(self, name: str) -> bool:
        """Return whether the artifact has an array or a group of this name."""
        return f"{name}/{METADATA}" in self.digests or name in self.record.get(PACKED, ())

    def array(self, name: str) -> Any:
        """Open an array as a lazy Zarr array."""

        def read(part: str) -> bytes | None:
            return self.get(f"{name}/{part}") if f"{name}/{part}" in self.digests else None

        return zarr.open_array(ZarrView(read), mode="r", zarr_format=3)

    def read(self, name: str, part: Any = ...) -> NDArray[Any]:
        """Read an array, or a part of it. Text is returned as an array of Python strings."""
        if packed := self.record.get(PACKED, {}).get(name):
            return np.asarray(unpack(packed)[part])
        values: NDArray[Any] = self.array(name)[part]
        return values.astype(object) if values.dtype.kind == "T" else values


def open_artifact(objects: Objects, path: str) -> Artifact:
    """Read an artifact's record. Raise `DamageError` if it is missing or fails its checksum."""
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


def first_intact(objects: Objects, paths: Iterable[str]) -> Artifact | None:
    """Return the first of some attempts whose record and objects pass their checksums, if any."""
    for path in paths:
        with suppress(DamageError):
            (artifact := open_artifact(objects, path)).verify()
            return artifact
    return None


def remove_artifact(objects: Objects, path: str) -> None:
    """Remove an artifact. The record goes first, so an interruption does not look like damage."""
    objects.remove(f"{path}/{METADATA}")
    objects.clear(path)


class ArtifactCollection:
    """The artifacts of one kind, as they were listed when this object was created."""

    def __init__(self, objects: Objects, name: str, children: list[str] | None = None) -> None:
        """List the collection, unless the caller knows its `children`."""
        self._objects = objects
        self._name = name
        self._attempts: dict[str, list[str]] = defaultdict(list)
        for child in sorted(objects.children(name) if children is None else children):
            key, dash, _ = child.rpartition("-")
            if dash:
                self._attempts[key].append(f"{name}/{child}")
        self.damage: dict[str, DamageError] = {}  # for each key, why `find` returned None

    def keys(self) -> list[str]:
        return list(self._attempts)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def paths(self, key: str) -> list[str]:
        """Return the path of every attempt at a key, whether or not it is complete."""
        return self._attempts.get(key, [])

    def attempts(self, key: str, verify: bool = True) -> Iterator[Artifact | DamageError]:
        """Yield each attempt at a key, or the error that opening or verifying it raised."""
        for path in self.paths(key):
            try:
                artifact = open_artifact(self._objects, path)
                if verify:
                    artifact.verify()
                yield artifact
            except DamageError as error:
                yield error

    def find(self, key: str, verify: bool = True) -> Artifact | None:
        """Return the first intact attempt at a key, or None.

        If `verify` is false and there is only one attempt, its objects are not checked until they
        are read.
        """
        attempt = None
        for attempt in self.attempts(key, verify or len(self.paths(key)) > 1):
            if isinstance(attempt, Artifact):
                return attempt
        if isinstance(attempt, DamageError):
            self.damage[key] = attempt
        return None

    def require(self, key: str, verify: bool = False) -> Artifact:
        """Do as `find` does, but raise `DamageError` in place of returning None."""
        if artifact := self.find(key, verify):
            return artifact
        missing = DamageError(f"{self._objects.url}/{self._name}/{key} is missing")
        raise self.damage.get(key, missing)

    def find_all(self, keys: Iterable[str]) -> dict[str, Artifact | None]:
        """Call `find` for each key, with as many requests at once as the storage gains from."""
        found: dict[str, Artifact | None] = dict.fromkeys(keys)
        listed = [key for key in found if self.paths(key)]
        if self._objects.concurrency == 1:
            return found | {key: self.find(key) for key in listed}
        with ThreadPoolExecutor(self._objects.concurrency) as threads:
            return found | dict(zip(listed, threads.map(self.find, listed), strict=True))

    def newest(self, keys: Iterable[str]) -> Artifact | None:
        """Return the artifact of the first key that was ever completed, or None if it is damaged.

        `keys` are those of the versions of one artifact, from the newest to the oldest.
        """
        for key in keys:
            artifact = self.find(key)
            if artifact or self.faults():
                return artifact
        return None

    def faults(self) -> list[DamageError]:
        """List the damage that `find` has met, leaving out attempts that are merely incomplete."""
        return [error for error in self.damage.values() if not isinstance(error, IncompleteError)]

    def records(self) -> dict[str, dict[str, Any]]:
        """Read the record of every key that has one."""
        artifacts = {key: self.find(key, verify=False) for key in self._attempts}
        return {key: artifact.record for key, artifact in artifacts.items() if artifact}

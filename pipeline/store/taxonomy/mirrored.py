"""Small records that cannot be computed again, and are therefore written twice.

A record is the object `<folder>/main_<name>/record.json`, and its copy is at `copy_<name>`. Each
has a checksum, so either serves if the other is lost or torn. The copy is written second. So a copy
that stands alone shows a loss, and not a writer that was killed.
"""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from narrows.model.keys import content_key
from narrows.store.storage.objects import Objects

MAIN, COPY = "main", "copy"


class Mirrored(NamedTuple):
    """What is left of one record."""

    record: dict[str, Any] | None  # None if neither object is intact
    faults: dict[str, str]  # what is wrong with `MAIN` and with `COPY`, if anything


def _sealed(record: dict[str, Any]) -> bytes:
    return json.dumps({"record": record, "checksum": content_key(record)}).encode()


def _unsealed(content: bytes | None) -> dict[str, Any] | None:
    with suppress(ValueError, KeyError, TypeError):
        seal = json.loads(content or b"")
        if seal["checksum"] == content_key(seal["record"]):
            return dict(seal["record"])
    return None


class Mirror:
    """The records in one folder of a store, as they were when this object was created."""

    def __init__(self, objects: Objects, folder: str) -> None:
        self._objects = objects
        self._folder = folder
        matches = [re.fullmatch(r"(?:main|copy)_(\w+)", name) for name in objects.children(folder)]
        names = sorted({match[1] for match in matches if match})
        with ThreadPoolExecutor(objects.concurrency) as threads:
            read = zip(names, threads.map(self._read, names), strict=True)
            self.found = {name: mirrored for name, mirrored in read if mirrored}

    def _path(self, side: str, name: str) -> str:
        return f"{self._folder}/{side}_{name}/record.json"

    def _read(self, name: str) -> Mirrored | None:
        # The copy is read first, so that a record that is being written never seems lost.
        contents = {side: self._objects.get(self._path(side, name)) for side in (COPY, MAIN)}
        if all(content is None for content in contents.values()):
            return None
        records = {side: _unsealed(content) for side, content in contents.items()}
        faults = {}
        for side in MAIN, COPY:
            if records[side] is None:
                problem = "is missing" if contents[side] is None else "fails its checksum"
                faults[side] = f"{self._objects.url}/{self._path(side, name)} {problem}"
        return Mirrored(records[MAIN] or records[COPY], faults)

    def add(self, name: str, record: dict[str, Any]) -> bool:
        """Write a record unless its name is taken, and return whether this one was the first."""
        content = _sealed(record)
        self._objects.put_new(self._path(MAIN, name), content)
        if self._objects.get(self._path(MAIN, name)) != content:
            return False
        self._objects.put(self._path(COPY, name), content)
        return True

    def put(self, name: str, record: dict[str, Any]) -> None:
        for side in MAIN, COPY:
            self._objects.put(self._path(side, name), _sealed(record))
        self.found[name] = Mirrored(record, {})

    def remove(self, name: str) -> None:
        for side in COPY, MAIN:
            self._objects.clear(f"{self._folder}/{side}_{name}")

    def losses(self) -> list[str]:
        """Say which records are read from their copies."""
        return [faults[MAIN] for record, faults in self.found.values() if record and MAIN in faults]

    def repair(self) -> None:
        """Write each lost or torn object again from its twin."""
        for name, (record, faults) in self.found.items():
            if record and faults:
                self.put(name, record)

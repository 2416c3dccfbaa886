"""The small objects of a bucket that a command has read or written, and need not ask for again.

A copy is used only while S3's latest listing gives its object the same ETag. So an object that was
lost, replaced or damaged is noticed just as if it were read, but a request covers a thousand.
"""

import io
import zipfile
import zlib
from contextlib import suppress
from threading import Lock

LARGEST = 2**16  # bytes in one object
BUDGET = 2**24  # bytes in all


class KnownObjects:
    """Copies of the objects of artifacts, by their names within the store."""

    def __init__(self) -> None:
        self._etags: dict[str, dict[str, str]] = {}  # by collection, and then by name
        self._used: dict[str, tuple[str, bytes]] = {}  # each object's ETag and content
        self._bundled: dict[str, tuple[str, bytes]] = {}
        self._bytes, self._lock = 0, Lock()

    def _etag(self, name: str) -> str | None:
        return self._etags.get(name.partition("/")[0], {}).get(name)

    def listed(self, collection: str, etags: dict[str, str]) -> None:
        """Note the ETags of all the objects that a collection holds now."""
        self._etags[collection] = etags

    def get(self, name: str) -> bytes | None:
        for copies in self._used, self._bundled:
            if (copy := copies.get(name)) and copy[0] == self._etag(name):
                self.add(name, copy[1])
                return copy[1]
        return None

    def add(self, name: str, content: bytes, etag: str | None = None) -> None:
        """Keep a copy of an object that was read, or that was written and given an `etag`."""
        if name.count("/") < 2:  # Only the objects of an artifact are never overwritten.
            return
        if etag:
            self._etags.setdefault(name.partition("/")[0], {})[name] = etag
        with self._lock:
            is_wanted = len(content) <= LARGEST and self._bytes + len(content) <= BUDGET
            if is_wanted and (etag := self._etag(name)):
                self._bytes += 0 if name in self._used else len(content)
                self._used[name] = etag, content

    def load(self, bundle: bytes) -> None:
        """Take the copies that an earlier command saved. A damaged bundle costs only requests."""
        faults = zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError
        with suppress(*faults), zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            self._bundled = {
                member.filename: (member.comment.decode(), archive.read(member))
                for member in archive.infolist()
            }

    def bundle(self) -> bytes | None:
        """Return the used copies as a zip file, or None if the loaded one has them all."""
        used = {name: copy for name, copy in [*self._used.items()] if copy[0] == self._etag(name)}
        if used.items() <= self._bundled.items():
            return None
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            for name, (etag, content) in used.items():
                member = zipfile.ZipInfo(name)
                member.comment = etag.encode()
                archive.writestr(member, content, zipfile.ZIP_DEFLATED)
        return stream.getvalue()

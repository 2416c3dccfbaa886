"""Storage of a store's objects on S3."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from narrows.errors import InputError, StoreAccessError, TransientError
from narrows.store.storage import s3
from narrows.store.storage.known_objects import KnownObjects

# Other prefixes are listed in depth, for the ETags that `KnownObjects` needs. Every task lists the
# checkpoints, and the parts of one large input there may be a hundred thousand objects.
_SHALLOW = "", "checkpoints"


class Bucket:
    """An implementation of `Objects` for a prefix in an S3 bucket."""

    concurrency = 10  # botocore keeps this many connections.

    def __init__(self, url: str) -> None:
        match = re.fullmatch(r"s3://([\w.-]+)((?:/[^/?]+)*)/*", url, re.IGNORECASE)
        if not match:  # The message leaves out the URL, which may contain a secret.
            raise InputError(
                "Name a store on S3 as s3://BUCKET/PATH, with no key and no query. Credentials "
                "come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or from AWS's own files."
            )
        self._bucket, self._prefix = match[1], f"{match[2]}/".lstrip("/")
        self.url = f"s3://{match[1]}{match[2]}"
        self._s3, self.known = s3.connect(), KnownObjects()

    def __reduce__(self) -> tuple[type["Bucket"], tuple[str]]:
        """Travel to a worker as a URL, so that it connects with its own credentials."""
        return Bucket, (self.url,)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            with s3.s3_errors(self.url):
                yield
        except FileNotFoundError:
            raise StoreAccessError(f"There is no bucket {self._bucket}. Make it first.") from None

    def get(self, name: str) -> bytes | None:
        if (content := self.known.get(name)) is not None:
            return content
        path = f"{self._bucket}/{self._prefix}{name}"
        with self._translate_errors():
            try:
                content = bytes(s3.read_whole(lambda: self._s3.cat_file(path)))
            except FileNotFoundError:
                return None
        self.known.add(name, content)
        return content

    def put(self, name: str, content: bytes) -> None:
        answer = self._call("put_object", Key=self._prefix + name, Body=content)
        self.known.add(name, content, answer.get("ETag"))

    def put_new(self, name: str, content: bytes) -> None:
        try:
            self._call("put_object", Key=self._prefix + name, Body=content, IfNoneMatch="*")
        except TransientError:  # A lost race is the status 412 or 409, whose errors have no class.
            if self.get(name) is None:
                raise

    def _call(self, request: str, **arguments: Any) -> Any:
        with self._translate_errors():
            return self._s3.call_s3(request, Bucket=self._bucket, **arguments)

    def _listing(self, name: str, **arguments: str) -> Iterator[dict[str, Any]]:
        """Yield S3's description of each item under a name, with its relative name added.

        s3fs's own listing is avoided: for an empty prefix it lists the parent, which a bucket
        policy may forbid.
        """
        prefix = f"{self._prefix}{name}/" if name else self._prefix
        while True:
            page = self._call("list_objects_v2", Prefix=prefix, **arguments)
            for found in (*page.get("Contents", ()), *page.get("CommonPrefixes", ())):
                key = found.get("Key") or found["Prefix"]
                yield {"name": key.removeprefix(prefix).rstrip("/"), **found}
            if not page.get("IsTruncated"):
                return
            arguments["ContinuationToken"] = page["NextContinuationToken"]

    def children(self, name: str) -> list[str]:
        """List a prefix, skipping the nameless object that a console's "new folder" creates."""
        if name in _SHALLOW:
            self.known.listed(name, {})
            return [found["name"] for found in self._listing(name, Delimiter="/") if found["name"]]
        etags = {found["name"]: found.get("ETag", "") for found in self._listing(name)}
        self.known.listed(name, {f"{name}/{below}": etag for below, etag in etags.items()})
        return list(dict.fromkeys(below.partition("/")[0] for below in etags if below))

    def size(self, name: str) -> int:
        return sum(found["Size"] for found in self._listing(name))

    def remove(self, name: str) -> None:
        self._call("delete_object", Key=self._prefix + name)

    def clear(self, name: str) -> None:
        for found in list(self._listing(name)):
            self._call("delete_object", Key=found["Key"])

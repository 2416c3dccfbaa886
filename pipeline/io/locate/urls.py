"""Recognising URLs, and removing their secrets before they are shown or stored."""

import re

# A secret key may contain a slash, so a colon belongs to the host only if a port follows it.
_USER = re.compile(r"(?<=://)(?:[^/:]*:(?!\d+/).*@|[^/]*@)")
# In these URLs, what precedes the @ is a container or a bucket.
_CONTAINER = re.compile(r"(?:abfss?|wasbs?|az|oci)://[^/:@]*@", re.IGNORECASE)


def is_url(name: str) -> bool:
    return "://" in name and not name.startswith("file://")


def without_secrets(name: str) -> str:
    """Return a URL without its user, password and query, which may hold a signature."""
    if not is_url(name) or _CONTAINER.match(name):
        return name
    return re.sub(r"(https?://[^?]*)\?.*?(?=::|$)", r"\1", _USER.sub("", name))

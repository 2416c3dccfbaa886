"""URLs as they may be shown and stored."""

import re

# A secret key may hold a slash, so only a port marks a colon as the host's.
_USER = re.compile(r"(?<=://)(?:[^/:]*:(?!\d+/).*@|[^/]*@)")


def is_url(name: str) -> bool:
    return "://" in name and not name.startswith("file://")


def without_secrets(name: str) -> str:
    """A URL without its user, password and query, where a signature would be."""
    if not is_url(name):
        return name
    return re.sub(r"(https?://[^?]*)\?.*?(?=::|$)", r"\1", _USER.sub("", name))

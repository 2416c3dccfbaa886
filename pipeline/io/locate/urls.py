"""Recognising URLs, and removing their secrets before they are shown or stored."""

import re

# A secret key may contain a slash, so a colon belongs to the host only if a port follows it.
_USER = re.compile(r"(?<=://)(?:[^/:]*:(?!\d+/).*@|[^/]*@)")
# In these URLs, what precedes the @ is a container or a bucket.
_CONTAINER = re.compile(r"(?:abfss?|wasbs?|az|oci)://[^/:@]*@", re.IGNORECASE)
_WEB_QUERY = re.compile(r"(https?://[^?]*)\?.*?(?=::|$)", re.IGNORECASE)
# In other URLs a ? is a wildcard, unless a parameter follows it.
_PARAMETERS = re.compile(r"\?[\w.-]+=.*?(?=::|$)")


def is_url(name: str) -> bool:
    return "://" in name and not name.startswith("file://")


def without_secrets(name: str) -> str:
    """Return a URL without its user, password and query, which may hold a signature."""
    if not is_url(name):
        return name
    if not _CONTAINER.match(name):
        name = _USER.sub("", name)
    return _PARAMETERS.sub("", _WEB_QUERY.sub(r"\1", name))


def text_without_secrets(text: str) -> str:
    """Return a message with each URL in it as `without_secrets` gives it."""
    return re.sub(r"\S+", lambda word: without_secrets(word[0]), text)

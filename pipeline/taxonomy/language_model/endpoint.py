"""A server's address, and the key that may be sent there. No message here shows a secret."""

import os
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from narrows.errors import InputError

OPENAI_KEY = "OPENAI_API_KEY"
_OPENAI_URL = "https://api.openai.com"
_VERSION = "api-version"  # the query that Azure's servers need


def _origin(parts: SplitResult) -> str:
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def _parts(url: str) -> SplitResult:
    with suppress(ValueError):  # from the host or the port
        parts = urlsplit(url.strip())
        is_whole = parts.hostname and parts.port != 0 and "@" not in parts.path + parts.fragment
        if parts.scheme in ("http", "https") and is_whole and url.strip().isprintable():
            return parts
    raise InputError("`llm` is not a server's URL. Give one such as http://localhost:8080/v1.")


def _is_openai(origin: str) -> bool:
    """Say whether a server is the one to which OpenAI's own client would send its key."""
    with suppress(ValueError):
        return origin == _origin(urlsplit(os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL))
    return False


def _key_in(variable: str) -> str:
    """The messages leave out the variable's name, since a key may have been given in its place."""
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(
            "The environment variable that `llm_key_env` names is not set. Give the name of a "
            "variable, and not the key itself."
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError("The key has a line break or another character that no key has.")
    return key


@dataclass(frozen=True)
class Endpoint:
    origin: str  # the scheme, the host and the port
    path: str = field(repr=False)
    query: dict[str, str]
    is_openai: bool
    key_variable: str | None  # where the key came from, if there is one
    authorization: str = field(repr=False)  # the header, or ""
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, url: str, key_variable: str | None) -> "Endpoint":
        parts = _parts(url)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        if query.keys() - {_VERSION}:
            raise InputError(
                f"`llm` may have no query but {_VERSION}, since URLs get into logs. Put a key in "
                "an environment variable, and name that with `llm_key_env`."
            )
        origin = _origin(parts)
        is_openai = _is_openai(origin)
        if key_variable is None and is_openai and os.environ.get(OPENAI_KEY, "").strip():
            key_variable = OPENAI_KEY
        authorization = ""
        secrets: tuple[str, ...] = ()
        if key_variable is not None and parts.username is not None:
            raise InputError("`llm` has a user's name, and there is a key too. Give only one.")
        if key_variable is not None:
            key = _key_in(key_variable)
            authorization = f"Bearer {key}"
            secrets = (key,)
        elif parts.username is not None:
            user = unquote(parts.username)
            password = unquote(parts.password or "")
            token = b64encode(f"{user}:{password}".encode()).decode()
            authorization = f"Basic {token}"
            secrets = token, password or user
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return cls(origin, path, query, is_openai, key_variable, authorization, secrets)

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.origin).hostname or ""
        with suppress(ValueError):
            return ip_address(host).is_loopback
        return host == "localhost"

    def redacted(self, text: str, shortest: int = 1) -> str:
        """Return what a server said, without any secret of at least that length."""
        for secret in self.secrets:
            if len(secret) >= shortest:
                text = text.replace(secret, "[secret]")
        return text

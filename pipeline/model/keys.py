"""Content keys and seeds: hashes of what a thing is, never of when or where it was made."""

import hashlib
import json


def content_key(*parts: object) -> str:
    """96 bits of the SHA-256 of JSON values."""
    text = json.dumps(parts, sort_keys=True, allow_nan=False, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def derive_seed(*parts: object) -> int:
    """A 52-bit seed, so that any JSON reader holds it exactly."""
    return int(content_key(*parts)[:13], 16)

"""Content keys and seeds: hashes of what a thing is, never of when or where it was made."""

import hashlib
import json


def content_key(*parts: object) -> str:
    """Return the first 96 bits of the SHA-256 of some JSON values, in hexadecimal."""
    text = json.dumps(parts, sort_keys=True, allow_nan=False, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def derive_seed(*parts: object) -> int:
    """Hash some JSON values to a seed. It has 52 bits, so that any JSON reader holds it exactly."""
    return int(content_key(*parts)[:13], 16)

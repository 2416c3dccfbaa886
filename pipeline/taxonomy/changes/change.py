"""What the changes to a taxonomy have in common."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from narrows.model.taxonomy import State


class Change(NamedTuple):
    state: State
    sentence: str  # for the log
    details: Sequence[str] = ()


def new_layer_key() -> str:
    return secrets.token_hex(12)

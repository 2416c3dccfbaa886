"""The errors that narrows reports without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class NarrowsError(Exception):
    """The base class of these errors. The command line exits with `exit_code`."""

    exit_code = 1


class InputError(NarrowsError, ValueError):
    """A mistake in the input or the settings. The message names the place and the remedy."""

    exit_code = 2


class StoreAccessError(InputError):
    """The store's location does not exist, or this process may not access it."""


class ConflictError(InputError):
    """The themes are no longer those that a person saw when they asked for something."""


class TransientError(NarrowsError, OSError):
    """A fault that may pass, such as a full disk or a server that is down. It names the place."""


class DamageError(NarrowsError):
    """Something in the store is missing or fails its checksum."""


class FailedRunsError(NarrowsError):
    """Some runs of a sweep failed. The others are in the store."""


class ExecutorError(NarrowsError):
    """The executor was lost or cannot do the work. No run is at fault."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known name, or else lists all of them."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."

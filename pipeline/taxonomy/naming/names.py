"""Giving out names, so that no two themes have the same."""

from collections.abc import Iterator, Sequence
from itertools import count

from narrows.wording import SEPARATOR

LISTED = 3  # terms in a name. It grows past these only to differ from another.


def term_names(terms: Sequence[str]) -> Iterator[list[str]]:
    """Yield ever longer names that list a theme's first terms, for rows that have no text."""
    return ([*terms[:length]] for length in range(min(LISTED, len(terms)), len(terms) + 1))


class Namer:
    """Gives out names, none of which has the same parts as an earlier one, in any order."""

    def __init__(self, taken: Sequence[str] = ()) -> None:
        self._taken = {self._key(name.split(SEPARATOR)) for name in taken}

    @staticmethod
    def _key(parts: Sequence[str]) -> frozenset[str]:
        return frozenset(part.casefold() for part in parts)

    def name(self, choices: Iterator[list[str]]) -> str:
        """Return the first free name among some choices, or else number the first of them."""
        first = None
        for parts in filter(None, choices):
            first = first or parts
            if self._key(parts) not in self._taken:
                break
        else:
            *start, last = first or ["other"]
            numbered = ([*start, f"{last} ({n})" if n > 1 else last] for n in count(1))
            parts = next(parts for parts in numbered if self._key(parts) not in self._taken)
        self._taken.add(self._key(parts))
        return SEPARATOR.join(parts)

"""The named themes of a sweep, as two tables of columns."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from narrows.errors import InputError
from narrows.model.summary import Columns


class ThemeTables(NamedTuple):
    """The tree of themes and their terms. The rows of the input are in the leaves."""

    themes: Columns  # theme, parent (-1 at the top), name, size, support
    terms: Columns  # theme, term, score, share_inside, share_outside, fold_change

    def children(self) -> dict[int, list[int]]:
        """Return the themes below each theme and below -1, from the largest down."""
        below = defaultdict(list)
        columns = (self.themes[name].tolist() for name in ("size", "theme", "parent"))
        for _, theme, parent in sorted(zip(*columns, strict=True), key=lambda r: (-r[0], r[1])):
            below[parent].append(theme)
        return dict(below)

    def in_tree_order(self) -> Iterator[int]:
        """Yield every theme, each followed by those below it."""
        below = self.children()
        pending = below.get(-1, [])[::-1]
        while pending:
            yield (theme := pending.pop())
            pending += below.get(theme, [])[::-1]

    def names(self) -> dict[int, str]:
        return dict(zip(self.themes["theme"].tolist(), self.themes["name"].tolist(), strict=True))

    def find(self, theme: int | str) -> int:
        """Return the id of a theme that is given by its id or by its name."""
        names, wanted = self.names(), str(theme).strip().removeprefix("#").casefold()
        by_name = {name.casefold(): number for number, name in names.items()}
        if (found := (by_name | {str(number): number for number in names}).get(wanted)) is None:
            nearest = get_close_matches(wanted, by_name, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else "The table of themes lists them."
            raise InputError(f"There is no theme {theme!r}. {hint}")
        return found

    def first_terms(self, most: int) -> dict[int, list[str]]:
        """Return up to so many terms of each theme."""
        found: dict[int, list[str]] = {theme: [] for theme in self.themes["theme"].tolist()}
        for theme, term in zip(
            self.terms["theme"].tolist(), self.terms["term"].tolist(), strict=True
        ):
            if len(found[theme]) < most:
                found[theme].append(term)
        return found

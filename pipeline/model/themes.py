"""The named themes of a sweep, as two tables of columns, and the state that edits change."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array, Ints, Labels
from narrows.model.summary import Columns

if TYPE_CHECKING:  # An export must not wait for it.
    from scipy.sparse import csr_array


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

    def leaves_below(self) -> dict[int, list[int]]:
        """Return the leaves below each theme. A leaf is below itself."""
        below, leaves = self.children(), dict[int, list[int]]()
        for theme in reversed([*self.in_tree_order()]):
            leaves[theme] = [leaf for child in below.get(theme, ()) for leaf in leaves[child]] or [
                theme
            ]
        return leaves

    def leaves(self) -> list[int]:
        return sorted({*self.themes["theme"].tolist()} - {*self.themes["parent"].tolist()})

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


class Sums(NamedTuple):
    """Some sums over the rows of each theme, with shape (themes, columns)."""

    sizes: Ints  # (themes,)
    present: "csr_array"  # the rows that have a column
    shares: "csr_array"  # a column's share of each row's words, without the landmarks
    weights: "csr_array"  # its share of the whole row

    def pooled(self, members: "csr_array") -> "Sums":
        """Return the sums of groups of these themes, given a (groups, themes) matrix of ones."""
        sizes, *tables = (members @ table for table in self)
        return Sums(sizes.astype(int), *tables)


class Profile(NamedTuple):
    """All that is needed of the rows in order to describe the themes, and to place new rows."""

    leaves: Ints  # the theme of each row of `sums`. One that was dropped still draws its own rows.
    sums: Sums
    columns: NDArray[Any]  # those of the sweep's data set, and then the words that updates added
    is_shown: NDArray[np.bool_]  # whether each column may be a term
    length: float  # the mean count of a row
    threshold: float  # A row with a lower fit is an outlier.


class Placement(NamedTuple):
    """Where some rows are. A theme here may be one that was dropped."""

    theme: Labels
    runner_up: Labels
    fit: Float32Array


class Part(NamedTuple):
    """The rows of one input: the sweep's own, or those of an update."""

    dataset: str
    name: str
    rows: int
    first_id: int | None  # the number from which its rows are counted, if they came with no ids
    placement: Callable[[], Placement]  # in stored order

    def ids(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Return the ids of its rows in input order, given those that its data set has."""
        if self.first_id is None:
            return stored
        return np.array([*map(str, range(self.first_id, self.first_id + self.rows))], object)


class ThemeState(NamedTuple):
    """A sweep's themes, as they are after some edits and updates."""

    tables: ThemeTables
    parts: list[Part]
    next_id: int  # No theme has ever had this id or a higher one.
    profile: Callable[[], Profile]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    def outliers(self, placement: Placement) -> NDArray[np.bool_]:
        return (placement.fit < self.profile().threshold) | (placement.theme < 0)

    def live(self, themes: Labels) -> Labels:
        """Return some rows' themes, with -1 for those that were dropped."""
        return np.where(np.isin(themes, self.tables.themes["theme"]), themes, np.int32(-1))

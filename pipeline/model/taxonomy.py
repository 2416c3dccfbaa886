"""The records of a taxonomy: its small state, and the sums and placements that the state names."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array, Ints, Labels

if TYPE_CHECKING:  # An export of labels must not wait for it.
    from scipy.sparse import csr_array

TOP = -1  # the parent of a theme that is in no group
# Where a name came from.
BY_TERMS, BY_PHRASE, BY_MODEL, BY_PERSON = "terms", "phrase", "model", "person"
BY_CODEBOOK = "codebook"
# Why a layer takes rows from their themes: a person moved them, or added a theme that they match.
MOVED, DRAWN = "moved", "drawn"
ROUNDING = 1e-9  # What is left of a sum without its only row is below this.
FEWEST_ROWS = 5  # in a theme, unless a user asks for fewer
RANKS = 4  # A placement keeps so many themes for a row, so that one is left after a merge.


class Theme(NamedTuple):
    parent: int
    name: str = ""  # It is empty until the theme is named.
    named_by: str = BY_TERMS
    description: str = ""  # a sentence or two, from a language model or a person
    support: float | None = None
    examples: tuple[int, ...] = ()  # a leaf's typical rows, counted across the inputs
    example: str = ""  # a short, central text, or a sentence of one
    example_row: int = -1  # the row that it is from, counted across the inputs
    code: str = ""  # the name under which it came from a codebook, or was added
    merged_codes: tuple[str, ...] = ()  # those of the themes that were merged into it
    is_description_given: bool = False
    is_parent_given: bool = False

    @property
    def is_name_given(self) -> bool:
        """Whether its name is from people, so that no program may replace it."""
        return self.named_by in (BY_PERSON, BY_CODEBOOK)


class Part(NamedTuple):
    """The rows of one input: that of the fit, or that of an update."""

    dataset: str
    name: str
    rows: int
    first_id: int = 0  # If its rows came with no ids, they are numbered from this.
    inputs: tuple[str, ...] = ()  # keys by which the input is recognised without being read

    def ids(self, stored: list[str]) -> list[str]:
        """Return some rows' ids, given those that the data set has. A forgotten row's is ""."""
        if not self.first_id:
            return stored
        pieces = (id.partition("/") for id in stored)  # A passage's number follows the slash.
        return [row and f"{int(row) + self.first_id}{slash}{place}" for row, slash, place in pieces]


class Layer(NamedTuple):
    """The sums and the placements that one fit, update or edit has added."""

    key: str
    parts: tuple[int, ...]  # the parts in which it places rows
    replaces: tuple[int, ...] = ()  # the themes whose sums in earlier layers no longer count
    ids: tuple[int, ...] = ()  # the id for each number in its arrays, if those differ
    # The key of the sums of the rows that founded its new themes, or "" if it has none. If this is
    # None, every row that it places is a founder of its theme.
    founders: str | None = None
    # A fit's last `ids` may be rare themes, which its tree lacks. In a cut of that tree, each goes
    # with one of these leaves, given by their numbers there.
    hosts: tuple[int, ...] = ()
    # If this is set, its other rows count only in the sizes, as repeats do.
    sums_founders_only: bool = False
    lessons: str = ""  # the key of the rows by which people have shown what its themes are
    takes: str = ""  # MOVED or DRAWN, if its rows had other themes, whose sums it lessens
    blocks: tuple[int, ...] | None = None  # the only blocks of its parts in which it places rows

    def places(self, part: int, block: int) -> bool:
        return part in self.parts and (self.blocks is None or block in self.blocks)


@dataclass(frozen=True)
class State:
    """A taxonomy at one revision. It grows with the themes and the inputs, never with the rows."""

    sweep: str  # the sweep that was last fitted
    themes: Mapping[int, Theme]
    parts: tuple[Part, ...]
    layers: tuple[Layer, ...]
    next_id: int  # No theme has ever had this id or a higher one.
    reason: str  # why the fit found that many themes
    threshold: float | None = None  # A row with a lower fit is an outlier. None until placed.
    merged: Mapping[int, int] = field(default_factory=dict)  # what each merged theme is now
    labelled_by: str = ""  # the column in which people have given some rows their themes

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """The themes below each group and below `TOP`, in the order of their ids."""
        below = defaultdict(list)
        for theme in sorted(self.themes):
            below[self.themes[theme].parent].append(theme)
        return dict(below)

    @cached_property
    def leaves(self) -> list[int]:
        return sorted(self.themes.keys() - self.children.keys())

    @cached_property
    def leaves_below(self) -> dict[int, list[int]]:
        """The leaves below each theme. A leaf is below itself."""
        below: dict[int, list[int]] = {theme: [] for theme in self.themes}
        for leaf in self.leaves:
            for theme in self.path(leaf):
                below[theme].append(leaf)
        return below

    def path(self, theme: int) -> list[int]:
        """Return a theme, followed by each group above it."""
        path = []
        while theme != TOP:
            path.append(theme)
            theme = self.themes[theme].parent
        return path

    @cached_property
    def names(self) -> dict[int, str]:
        return {theme: self.themes[theme].name for theme in sorted(self.themes)}

    def title(self, theme: int) -> str:
        return f"{theme} ({self.names[theme]})"

    def find(self, theme: int | str) -> int:
        """Return the id of a theme that is given by its id or by its name."""
        wanted = str(theme).strip().removeprefix("#").casefold()
        by_name = {name.casefold(): number for number, name in self.names.items()}
        known = by_name | {str(number): number for number in self.names}
        if wanted not in known:
            nearest = get_close_matches(wanted, by_name, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else "The table of themes lists them."
            raise InputError(f"There is no theme {theme!r}. {hint}")
        return known[wanted]

    def after_merges(self, themes: NDArray[Any]) -> Labels:
        """Translate ids of any time to those of today. -1 stays -1."""
        now = np.append(np.arange(self.next_id), -1).astype(np.int32)
        now[list(self.merged)] = list(self.merged.values())
        return np.asarray(now[themes])

    def current_ids(self, layer: Layer, stored: NDArray[Any]) -> Labels:
        """Translate the numbers in a layer's arrays to the ids of today."""
        return self.after_merges(layer_ids(layer, stored))

    def live(self, themes: Labels) -> Labels:
        """Return some rows' themes, with -1 for those that were dropped."""
        return np.where(np.isin(themes, list(self.themes)), themes, np.int32(-1))

    def document(self) -> dict[str, Any]:
        """Return the state as nested JSON objects, so that a change to it is a short patch."""
        return {
            "sweep": self.sweep,
            "themes": _objects(self.themes.items()),
            "parts": _objects(enumerate(self.parts)),
            "layers": _objects(enumerate(self.layers)),
            "next_id": self.next_id,
            "reason": self.reason,
            "threshold": self.threshold,
            "merged": {str(old): new for old, new in self.merged.items()},
            "labelled_by": self.labelled_by,
        }

    @classmethod
    def parse(cls, document: Mapping[str, Any]) -> "State":
        return cls(
            sweep=document["sweep"],
            themes=_records(Theme, document["themes"]),
            parts=tuple(_records(Part, document["parts"]).values()),
            layers=tuple(_records(Layer, document["layers"]).values()),
            next_id=document["next_id"],
            reason=document["reason"],
            threshold=document.get("threshold"),
            merged={int(old): new for old, new in document["merged"].items()},
            labelled_by=document.get("labelled_by", ""),
        )


def _objects(numbered: Iterable[tuple[int, Any]]) -> dict[str, dict[str, Any]]:
    return {str(number): record._asdict() for number, record in numbered}


def _records(kind: Callable[..., Any], objects: Mapping[str, dict[str, Any]]) -> dict[int, Any]:
    records = {}
    for number in sorted(objects, key=int):
        fields = objects[number].items()
        records[int(number)] = kind(
            **{n: tuple(v) if isinstance(v, list) else v for n, v in fields}
        )
    return records


def summed_rows(layer: Layer, is_distinct: NDArray[np.bool_], holders: Labels) -> NDArray[np.bool_]:
    """Mark those of some rows that are in a layer's sums."""
    return is_distinct & (holders >= 0) if layer.sums_founders_only else is_distinct


def layer_ids(layer: Layer, stored: NDArray[Any]) -> NDArray[Any]:
    """Translate the numbers in a layer's arrays to the ids that the themes had at its time."""
    return np.array([*layer.ids, -1])[stored] if layer.ids else stored


def without_themes(state: State, gone: Iterable[int]) -> dict[int, Theme]:
    """Return the tree without some leaves, and without the groups that are then empty."""
    leaves = set(state.leaves).difference(gone)
    kept = {theme for leaf in leaves for theme in state.path(leaf)}
    return {number: theme for number, theme in state.themes.items() if number in kept}


class Sums(NamedTuple):
    """Some sums over the rows of each theme, with shape (themes, columns).

    A repeat is not among them. Rows that are not counts are added as they are, and `present` then
    holds their squares.
    """

    sizes: Ints  # (themes,)
    present: "csr_array"  # the rows that have a column
    shares: "csr_array"  # a column's share of each row's words, without the landmarks
    weights: "csr_array"  # its share of the whole row. Without landmarks this is `shares` itself.

    def map(self, sizes: Ints, change: Callable[..., "csr_array"], *others: "Sums") -> "Sums":
        """Return `change` of each table, which is also given the same table of the `others`."""
        _, presents, shares, weights = zip(self, *others, strict=True)
        tables = [change(*presents), change(*shares)]
        are_same = all(share is weight for share, weight in zip(shares, weights, strict=True))
        tables.append(tables[-1] if are_same else change(*weights))
        for table in tables:
            table.sort_indices()
        return Sums(sizes, *tables)

    def plus(self, other: "Sums") -> "Sums":
        return self.map(self.sizes + other.sizes, lambda ours, theirs: ours + theirs, other)

    def minus(self, other: "Sums") -> "Sums":
        return self.map(self.sizes - other.sizes, lambda ours, theirs: ours - theirs, other)

    def without_remainders(self) -> "Sums":
        """Drop what rounding, or an estimate from a sample, has left of rows that were taken."""
        is_held = (self.present > ROUNDING).multiply(self.shares > ROUNDING)
        present = self.present.multiply(is_held).tocsr()
        shares = self.shares.multiply(is_held).tocsr()
        weights = shares
        if self.weights is not self.shares:
            weights = self.weights.multiply(self.weights > ROUNDING).tocsr()
        for table in present, shares, weights:
            table.sort_indices()
        return Sums(self.sizes.clip(min=np.diff(weights.indptr) > 0), present, shares, weights)

    def only(self, themes: Any) -> "Sums":
        return self.map(self.sizes[themes], lambda table: table[themes])

    def pooled(self, members: "csr_array") -> "Sums":
        """Return the sums of groups of these themes, given a (groups, themes) matrix of ones."""
        return self.map((members @ self.sizes).astype(int), lambda table: members @ table)


class Placement(NamedTuple):
    """Where some rows are. A theme here may be one that was dropped."""

    themes: Labels  # (rows, RANKS): each row's theme and then its next best, filled up with -1
    fit: Float32Array

    @property
    def theme(self) -> Labels:
        return self.themes[:, 0]

    def runner_up(self, state: State) -> Labels:
        """Return each row's next best theme among those that the state has, or else -1."""
        others = state.live(self.themes[:, 1:])
        is_rival = (others >= 0) & (others != self.themes[:, :1])
        first = others[np.arange(len(others)), is_rival.argmax(axis=1)]
        return np.where(is_rival.any(axis=1), first, np.int32(-1))

    def only(self, rows: Any) -> "Placement":
        return Placement(self.themes[rows], self.fit[rows])

    @classmethod
    def joined(cls, placements: Iterable["Placement"]) -> "Placement":
        return cls._make(map(np.concatenate, zip(*placements, strict=True)))

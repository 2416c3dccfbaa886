"""Placing rows among the themes, and scoring how well they fit there."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.io.text.tokens import Tokeniser
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.blocked import as_csr
from narrows.matrix.kinds import LENGTH, MAIN
from narrows.model.themes import Placement, Profile
from narrows.store.datasets import StoredDataset
from narrows.themes.mixture import Mixture

FALSE_ALARMS = 0.03  # the share of ordinary rows that are flagged as outliers


class Rows(NamedTuple):
    """Some consecutive rows, in the columns of a profile."""

    span: slice
    counts: csr_array
    unknown: Floats  # each row's counts in other columns

    @classmethod
    def of(cls, span: slice, rows: csr_array, places: Ints, width: int) -> "Rows":
        return cls(span, aligned(rows, places, width), rows @ (places < 0))


def column_keys(dataset: StoredDataset, names: Iterable[str]) -> list[str]:
    """Return what columns are matched by. Two corpora may prefer different forms of a word."""
    return Tokeniser.stored(dataset.tokeniser).keys([*names]) if dataset.tokeniser else [*names]


def landmark_columns(dataset: StoredDataset) -> slice:
    return slice(dataset.own_columns, len(dataset.columns))


def blocks_of(dataset: StoredDataset, columns: Iterable[str]) -> Iterator[Rows]:
    """Yield a data set's rows in stored order, with its columns matched to those of a profile."""
    known = column_keys(dataset, columns)
    places, matrix = (
        places_among(column_keys(dataset, dataset.columns), known),
        dataset.matrix(MAIN),
    )
    lengths = (
        dataset.artifact.array(f"obs/{LENGTH}") if dataset.artifact.has(f"obs/{LENGTH}") else None
    )
    for span, block in matrix.blocks():
        own = as_csr(block, matrix.shape[1])
        rows = Rows.of(span, own, places, len(known))
        if lengths is not None:  # These words were too rare to get a column.
            left_out = lengths[span].astype(float) - own[:, : dataset.own_columns].sum(axis=1)
            rows = rows._replace(unknown=rows.unknown + left_out.clip(min=0))
        yield rows


class Placer:
    """The themes of a profile, by their ids."""

    def __init__(self, profile: Profile) -> None:
        self._mixture, self._length = Mixture(profile.sums.weights), profile.length
        self._ids = np.append(profile.leaves, -1).astype(np.int32)
        self._index = np.full(profile.leaves.max() + 2, -1, np.int32)
        self._index[profile.leaves] = np.arange(len(profile.leaves))

    def indices(self, themes: Labels) -> Labels:
        """Return the profile's row for each of some themes, or -1 for -1."""
        return self._index[themes]

    def place(self, rows: Rows, members: Labels | None = None) -> tuple[Placement, Floats]:
        """Place new rows, or describe those that the profile holds in the themes `members`.

        This also returns each row's fit in its best theme, as if it were new.
        """
        own = np.full(len(rows.unknown), -1, np.int32) if members is None else self._index[members]
        best, second, _ = self._mixture.choose(rows.counts, own)
        held_out = fit = self._mixture.fit(rows.counts, rows.unknown, best, own, self._length)
        if members is not None:
            best, second = own, np.where(own < 0, -1, np.where(best == own, second, best))
            fit = self._mixture.fit(rows.counts, rows.unknown, own, own, self._length)
        return Placement(self._ids[best], self._ids[second], fit.astype(np.float32)), held_out

    def describe(self, blocks: Iterable[Rows], members: Labels) -> tuple[Placement, Floats]:
        """Call `place` on every block of rows that the profile holds, and join the results."""
        found, fits = zip(*(self.place(rows, members[rows.span]) for rows in blocks), strict=True)
        return Placement._make(map(np.concatenate, zip(*found, strict=True))), np.concatenate(fits)

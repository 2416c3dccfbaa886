"""The terms of a theme, which for cells are its marker genes.

    fold change = the mean share of a column in a row inside the theme / the same outside it
    score       = the share of the rows inside that have the column x log2(fold change)

A column that every row has in bulk, as cells have MALAT1, changes little and so scores low. One
that is exclusive to a few rows scores low too.
"""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.square import keep_entries
from narrows.model.summary import Columns
from narrows.model.themes import Sums
from narrows.themes.mixture import distributions, summed

TERMS = 30  # the most that are listed for a theme


def sums_of(rows: csr_array, labels: Labels, k: int, landmarks: slice) -> Sums:
    """Sum some rows by cluster. `landmarks` are the columns that are no words."""
    is_word = np.ones(rows.shape[1], bool)
    is_word[landmarks] = False
    words = keep_entries(rows, is_word[rows.indices])
    tables = (
        summed(own, labels, k) for own in (words.sign(), distributions(words), distributions(rows))
    )
    return Sums(np.bincount(labels + 1, minlength=k + 1)[1:], *tables)


def added(parts: Iterable[Sums]) -> Sums:
    return reduce(lambda a, b: Sums._make(map(add, a, b)), parts)


class Markers:
    """The statistics of any theme's columns against all the other rows."""

    def __init__(self, leaves: Sums) -> None:
        self._rows = int(leaves.sizes.sum())
        self._present, self._shares = leaves.present.sum(axis=0), leaves.shares.sum(axis=0)

    def of(self, sums: Sums, theme: int) -> Columns:
        """Return a table of the columns that a theme has, from the highest score down."""
        present, shares = (table[[theme]].sorted_indices() for table in (sums.present, sums.shares))
        columns, size = present.indices, int(sums.sizes[theme])
        inside: Floats = shares.toarray()[0][columns]
        others, share_inside = self._rows - size, present.data / max(1, size)
        # The outside gets one more typical row with the column, so that no fold change is infinite.
        outside = self._shares[columns] * (1 + 1 / self._present[columns]) - inside
        fold = inside / max(1, size) / (outside / others) if others else np.full(len(columns), 2.0)
        table = {
            "column": columns,
            "score": share_inside * np.log2(fold),
            "share_inside": share_inside,
            "share_outside": (self._present[columns] - present.data) / max(1, others),
            "fold_change": fold if others else np.full(len(columns), np.nan),
        }
        # Rounding keeps the last bits of a logarithm from deciding a tie.
        order = np.lexsort((columns, -table["score"].round(9)))
        return {name: values[order] for name, values in table.items()}


def top_rows(markers: Columns, is_shown: NDArray[Any]) -> Ints:
    """Return the rows of a theme's table of markers that are listed as its terms."""
    return np.flatnonzero((markers["score"] > 0) & is_shown[markers["column"]])[:TERMS]

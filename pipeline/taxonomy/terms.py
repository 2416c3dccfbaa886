"""The terms of a theme or a cluster, which for cells are its marker genes.

    fold change = the mean share of a column in a row inside the theme / the same outside it
    score       = the share of the rows inside that have the column x log2(fold change)

A column that every row has in bulk, as cells have MALAT1, changes little and so scores low. One
that is exclusive to a few rows scores low too. For similarities, the score is the excess of the
theme's mean over that of all the rows. For vectors it is the distance between those in standard
deviations, and a column below the mean is prefixed with "low".
"""

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.matrix.kinds import Kind
from narrows.model.summary import Columns, only
from narrows.model.taxonomy import Sums
from narrows.store.taxonomy.layers import Vocabulary
from narrows.wording import LISTED_TERMS, SEPARATOR, TERMS


class Terms:
    """Finds the terms that set some rows apart from the rest of those in the sums `around`."""

    def __init__(self, around: Sums, vocabulary: Vocabulary, kind: Kind) -> None:
        self._rows = int(around.sizes.sum())
        self._present = around.present.sum(axis=0)
        self._shares = around.shares.sum(axis=0)
        self._vocabulary = vocabulary
        self._kind = kind

    def markers(self, sums: Sums, theme: int) -> Columns:
        """Return the statistics of every column of counts that one row of some sums has."""
        cells = slice(*sums.present.indptr[theme : theme + 2])
        columns = sums.present.indices[cells]
        present, inside = sums.present.data[cells], sums.shares.data[cells]
        size = int(sums.sizes[theme])
        others = self._rows - size
        # The outside gets one more typical row with the column, so that no fold change is infinite.
        outside = self._shares[columns] * (1 + 1 / self._present[columns]) - inside
        fold = inside / size / (outside / others) if others else np.full(len(columns), np.nan)
        return {
            "column": columns,
            "score": present / size * (np.log2(fold) if others else 1),
            "share_inside": present / size,
            "share_outside": (self._present[columns] - present) / max(1, others),
            "fold_change": fold,
        }

    def _departures(self, sums: Sums, theme: int) -> Floats:
        size = sums.sizes[theme]
        mean = self._shares / self._rows
        excess = sums.shares[[theme]].toarray()[0] / size - (mean if size < self._rows else 0)
        if self._kind != "vectors":
            return np.asarray(excess)
        variance = self._present / self._rows - mean**2
        varies = variance > 1e-14 * mean**2  # Anything less is rounding error.
        return np.asarray(excess / np.sqrt(np.where(varies, variance, np.inf)))

    def table(self, sums: Sums, theme: int, most: int = TERMS) -> Columns:
        """Return the terms of one row of some sums, from the highest score down."""
        names = self._vocabulary.names
        is_low = np.zeros(len(names), bool)
        if self._kind == "counts":
            table = self.markers(sums, theme)
        else:
            departures = self._departures(sums, theme)
            is_low = (departures < 0) & (self._kind == "vectors")
            scores = np.where(is_low, -departures, departures)
            table = {"column": np.arange(len(names)), "score": scores}
        # Rounding keeps the last bits of a sum from deciding a tie.
        scores = table["score"].round(9) * self._vocabulary.is_shown[table["column"]]
        least = np.partition(scores, -most)[-most] if len(scores) > most else 0
        top = np.flatnonzero((scores > 0) & (scores >= least))
        table = only(table, top[np.argsort(-scores[top], kind="stable")[:most]])
        terms = [f"low {names[j]}" if is_low[j] else names[j] for j in table["column"].tolist()]
        return {"term": np.array(terms, object)} | table

    def listed(self, sums: Sums, theme: int) -> str:
        return SEPARATOR.join(self.table(sums, theme, LISTED_TERMS)["term"])

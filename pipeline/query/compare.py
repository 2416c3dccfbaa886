"""Matching the clusters of two sweeps, whose rows and columns may differ.

Each side's rows are placed in the other side's clusters. An old and a new cluster are linked if
rows of both sides fall in both, and if much the same columns set them apart. Placing alone would
not do, since a row of a theme that the other side lacks must go somewhere.
"""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.blocked import as_csr
from narrows.matrix.joint import cluster_sums
from narrows.matrix.kinds import MAIN
from narrows.matrix.statistics import column_scaling, is_dense
from narrows.metrics.prediction import predictor
from narrows.model.summary import Columns, as_columns, as_rows
from narrows.query import tables
from narrows.query.reader import SweepReader
from narrows.summary.terms import marker_scores

log = logging.getLogger(__name__)

CHANGES = ("kept", "split", "merged", "new", "gone")
COMMON = 0.3  # the share of the smaller cluster that two linked ones have in common
ALIKE = 0.3  # the least cosine between what sets each apart


class Side:
    """One partition of one sweep."""

    def __init__(self, reader: SweepReader, method: str | None, k: int | None) -> None:
        self.dataset, self.matrix = reader.dataset, reader.dataset.matrices[MAIN]
        self.labels = reader.labels(method, k)[self.dataset.position]
        self.clusters = as_rows(tables.clusters(reader, method, k))
        self.sizes = np.bincount(self.labels[self.labels >= 0])

    def signatures(self, shared: Ints) -> Floats:
        """What sets each cluster apart in some columns: (k, len(shared)).

        A word that the other side lacks tells against a match, but a measurement does not.
        """
        kind = self.matrix.kind
        sums = cluster_sums(self.matrix, self.labels, len(self.sizes))
        around = sums.sum(axis=0) / self.sizes.sum() if len(sums) > 1 else None
        scores = np.array(
            [marker_scores(kind, mean, around) for mean in sums / self.sizes[:, None]]
        )
        if kind == "counts":
            scores = np.sqrt(np.maximum(scores, 0))
        elif kind == "vectors" and is_dense(self.matrix):
            scores = (
                scores * column_scaling(self.matrix)[1] * np.isin(np.arange(sums.shape[1]), shared)
            )
        lengths = np.linalg.norm(scores, axis=1, keepdims=True)
        return np.asarray(scores[:, shared] / np.maximum(lengths, 1e-300))

    def placed_in(self, other: "Side", places: Ints) -> Floats:
        """The share of its rows that are in each own cluster and fall in each of the other's."""
        labels = other.labels
        if self.dataset.fingerprint != other.dataset.fingerprint or (np.diff(places) != 1).any():
            labels = np.concatenate(list(self._place(other, places)))
        table = np.zeros((len(self.sizes), len(other.sizes)))
        both = np.minimum(self.labels, labels)
        np.add.at(table, (self.labels[both >= 0], labels[both >= 0]), 1 / self.sizes.sum())
        return table

    def _place(self, other: "Side", places: Ints) -> Iterator[Labels]:
        clusters = predictor(other.matrix, other.labels)
        width = other.matrix.shape[1]
        shared = np.isin(np.arange(width), places)
        for _, block in self.matrix.blocks():
            evidence = clusters.evidence(aligned(as_csr(block, len(places)), places, width), shared)
            yield np.where(
                evidence.any(axis=1) | (evidence.shape[1] == 1), evidence.argmax(axis=1), -1
            )


def compare(old: Side, new: Side) -> Columns:
    """A row for each link, and for each cluster that has none."""
    if old.matrix.kind != new.matrix.kind:
        raise InputError(
            f"One store holds {old.matrix.kind} and the other {new.matrix.kind}, which cannot be "
            "compared."
        )
    forward = places_among(old.dataset.columns, new.dataset.columns)
    backward = places_among(new.dataset.columns, old.dataset.columns)
    if not (shared := forward >= 0).any():
        raise InputError(
            f"The stores have no column in common: one has {old.dataset.columns[0]!r}, the other "
            f"{new.dataset.columns[0]!r}. Clusters are matched through their columns' names."
        )
    if not (old.dataset.has_column_names or new.dataset.has_column_names):
        if len(forward) != len(backward):
            raise InputError(
                f"The stores have {len(forward):,} and {len(backward):,} columns with no names, "
                "which cannot be matched. Run both with `column_names`."
            )
        log.info("The columns have no names, so they are matched by position.")
    likeness = old.signatures(np.flatnonzero(shared)) @ new.signatures(forward[shared]).T
    common = np.minimum(old.placed_in(new, forward), new.placed_in(old, backward).T)
    of_old = common / (old.sizes / old.sizes.sum())[:, None]
    of_new = common / (new.sizes / new.sizes.sum())
    linked = (np.maximum(of_old, of_new) >= COMMON) & (likeness >= ALIKE)
    heirs, sources = linked.sum(axis=1), linked.sum(axis=0)

    def row(change: str, a: int | None, b: int | None) -> dict[str, Any]:
        ends = {
            "old": {} if a is None else old.clusters[a],
            "new": {} if b is None else new.clusters[b],
        }
        return (
            {"change": change}
            | {f"{s}_{n}": ends[s].get(n) for n in ("cluster", "size") for s in ends}
            | {"likeness": None if a is None or b is None else round(float(likeness[a, b]), 4)}
            | {f"{s}_terms": ends[s].get("terms") for s in ends}
        )

    def change(a: int, b: int) -> str:
        if heirs[a] > 1 and sources[b] > 1:  # a piece that moved
            return "split" if of_new[a, b] >= of_old[a, b] else "merged"
        return "split" if heirs[a] > 1 else "merged" if sources[b] > 1 else "kept"

    rows = [row(change(a, b), a, b) for a, b in np.argwhere(linked).tolist()]
    rows += [row("new", None, b) for b in np.flatnonzero(sources == 0).tolist()]
    rows += [row("gone", a, None) for a in np.flatnonzero(heirs == 0).tolist()]
    rows.sort(
        key=lambda r: (CHANGES.index(r["change"]), r["change"] == "merged" and r["new_cluster"])
    )
    return as_columns(rows)

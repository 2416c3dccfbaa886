"""Matching the clusters of two sweeps, whose rows and columns may differ.

The rows of each side are assigned to the other side's clusters. An old and a new cluster are linked
if rows of both sides fall in both, and if their marker scores are similar. Assignment alone would
not be enough, because a row must go somewhere even if the other side lacks its theme.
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
from narrows.themes.placing import column_keys

log = logging.getLogger(__name__)

CHANGES = ("kept", "split", "merged", "new", "gone")
MIN_OVERLAP = 0.3  # the share of the smaller cluster that two linked clusters must have in common
MIN_COSINE = 0.3  # the least cosine between the marker scores of two linked clusters


class Side:
    """One side of a comparison: the kept partition of a sweep, with its rows in stored order."""

    def __init__(self, reader: SweepReader, method: str | None, k: int | None) -> None:
        if reader.revision:
            log.warning(
                "%s is compared as its themes were found, before any edit.", reader.store.url
            )
            reader = reader.as_found()
        self.dataset, self.matrix = reader.dataset, reader.dataset.matrices[MAIN]
        self.labels = reader.labels(method, k)[self.dataset.position]
        self.clusters = as_rows(tables.clusters(reader, method, k))
        for cluster in self.clusters:  # A theme goes by its name.
            cluster["terms"] = cluster.get("name", cluster["terms"])
        self.sizes = np.bincount(self.labels[self.labels >= 0])

    def markers(self, shared: Ints) -> Floats:
        """Return the clusters' normalised marker scores, with shape (k, len(shared)).

        `shared` lists the columns that both sides have. A word that the other side lacks counts in
        the norm, and so lowers the cosine. A column of dense vectors that it lacks does not.
        """
        kind = self.matrix.kind
        sums = cluster_sums(self.matrix, self.labels, len(self.sizes))
        overall = sums.sum(axis=0) / self.sizes.sum() if len(sums) > 1 else None
        means = sums / self.sizes[:, None]
        scores = np.array([marker_scores(kind, mean, overall) for mean in means])
        if kind == "counts":
            scores = np.sqrt(np.maximum(scores, 0))
        elif kind == "vectors" and is_dense(self.matrix):
            is_shared = np.isin(np.arange(sums.shape[1]), shared)
            scores = scores * column_scaling(self.matrix)[1] * is_shared
        lengths = np.linalg.norm(scores, axis=1, keepdims=True)
        return np.asarray(scores[:, shared] / np.maximum(lengths, 1e-300))

    def overlap_with(self, other: "Side", places: Ints) -> Floats:
        """Return the share of this side's rows in each pair of clusters, with shape (k, other k).

        `places` gives the other side's column for each column of this side, or -1.
        """
        labels = other.labels
        if self.dataset.fingerprint != other.dataset.fingerprint or (np.diff(places) != 1).any():
            labels = np.concatenate(list(self._assign_to(other, places)))
        table = np.zeros((len(self.sizes), len(other.sizes)))
        in_both = (self.labels >= 0) & (labels >= 0)
        np.add.at(table, (self.labels[in_both], labels[in_both]), 1 / self.sizes.sum())
        return table

    def _assign_to(self, other: "Side", places: Ints) -> Iterator[Labels]:
        """Yield, block by block, the other side's best cluster for each row, or else -1."""
        clusters = predictor(other.matrix, other.labels)
        width = other.matrix.shape[1]
        shared = np.isin(np.arange(width), places)
        for _, block in self.matrix.blocks():
            evidence = clusters.evidence(aligned(as_csr(block, len(places)), places, width), shared)
            is_assigned = evidence.any(axis=1) | (evidence.shape[1] == 1)
            yield np.where(is_assigned, evidence.argmax(axis=1), -1)


def compare(old: Side, new: Side) -> Columns:
    """Return a table with a row for each linked pair of clusters and each unlinked cluster.

    The rows are ordered as in `CHANGES`, and merges are grouped by their new cluster.
    """
    if old.matrix.kind != new.matrix.kind:
        kinds = f"One store holds {old.matrix.kind} and the other {new.matrix.kind}"
        raise InputError(f"{kinds}, which cannot be compared.")
    fewer, more = sorted([len(old.sizes), len(new.sizes)])
    if more - fewer > max(1, fewer // 10):
        forced = "splits" if fewer == len(old.sizes) else "merges"
        log.warning(
            f"Warning: the old side has {len(old.sizes):,} clusters and the new "
            f"{len(new.sizes):,}, which by itself forces {forced}. Compare them at one `k`."
        )
    stemmed = new if (new.dataset.tokeniser or {}).get("language") else old
    keys = [column_keys(stemmed.dataset, side.dataset.columns.tolist()) for side in (old, new)]
    forward, backward = places_among(*keys), places_among(*keys[::-1])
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
    cosine = old.markers(np.flatnonzero(shared)) @ new.markers(forward[shared]).T
    common = np.minimum(old.overlap_with(new, forward), new.overlap_with(old, backward).T)
    of_old = common / (old.sizes / old.sizes.sum())[:, None]
    of_new = common / (new.sizes / new.sizes.sum())
    linked = (np.maximum(of_old, of_new) >= MIN_OVERLAP) & (cosine >= MIN_COSINE)
    successors, predecessors = linked.sum(axis=1), linked.sum(axis=0)

    def row(change: str, a: int | None, b: int | None) -> dict[str, Any]:
        before = {} if a is None else old.clusters[a]
        after = {} if b is None else new.clusters[b]
        return (
            {"change": change}
            | {"old_cluster": before.get("cluster"), "new_cluster": after.get("cluster")}
            | {"old_size": before.get("size"), "new_size": after.get("size")}
            | {"likeness": None if a is None or b is None else round(float(cosine[a, b]), 4)}
            | {"old_terms": before.get("terms"), "new_terms": after.get("terms")}
        )

    def change(a: int, b: int) -> str:
        if successors[a] > 1 and predecessors[b] > 1:  # A piece moved between two clusters.
            return "split" if of_new[a, b] >= of_old[a, b] else "merged"
        if successors[a] > 1:
            return "split"
        return "merged" if predecessors[b] > 1 else "kept"

    rows = [row(change(a, b), a, b) for a, b in np.argwhere(linked).tolist()]
    rows += [row("new", None, b) for b in np.flatnonzero(predecessors == 0).tolist()]
    rows += [row("gone", a, None) for a in np.flatnonzero(successors == 0).tolist()]
    rows.sort(key=lambda r: r["new_cluster"] if r["change"] == "merged" else 0)
    return as_columns(sorted(rows, key=lambda r: CHANGES.index(r["change"])))

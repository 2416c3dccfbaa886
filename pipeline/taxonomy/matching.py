"""Matching the leaves of two taxonomies, whose rows and columns may differ.

Each row of one side is given a leaf of the other: its own if the other has that very row, and
otherwise the one that predicts it best. Two leaves are linked if rows of both sides fall in both.
A row must go somewhere even if the other side lacks its theme, so unless the rows are the same, the
leaves' marker scores must be similar too.
"""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Hashes, Ints, Labels
from narrows.matrix.alignment import aligned, places_among
from narrows.matrix.blocked import in_memory
from narrows.matrix.coo import CooBatch
from narrows.matrix.kinds import FULL_TEXT
from narrows.matrix.statistics import column_scaling, is_dense
from narrows.metrics.prediction import predictor
from narrows.taxonomy.digests import among, block_ids, count_hashes, hashes, text_hashes
from narrows.taxonomy.markers import marker_scores
from narrows.taxonomy.naming.sample import has_texts
from narrows.taxonomy.sums import rank_in_cluster
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys

log = logging.getLogger(__name__)

CHANGES = ("kept", "split", "merged", "new", "gone")
MIN_OVERLAP = 0.3  # the share of the smaller leaf that two linked ones must have in common
MIN_COSINE = 0.3  # the least cosine between the marker scores of two linked leaves
SAME_ROWS = 0.9  # If one side has this share of the other's rows, the cosine is not needed.
SAMPLE_ROWS, LEAST_SAMPLE = 100_000, 200  # that predict, from all the leaves and from each


class _Side:
    """One taxonomy's rows. Their labels are places in `leaves`, or -1."""

    def __init__(
        self, taxonomy: Taxonomy, leaves: list[int], keys: list[str], places: Ints, by_text: bool
    ) -> None:
        """`keys` stand for its columns, and `places` are those of the other side, or -1."""
        self.taxonomy = taxonomy
        self.leaves = leaves
        self.places = places
        self.sizes = np.array([taxonomy.sizes[leaf] for leaf in leaves])
        room = np.full(len(leaves), max(LEAST_SAMPLE, SAMPLE_ROWS // len(leaves)))
        shared_hashes = hashes(keys) * (places >= 0)
        gathered = []
        for part, block, counts, labels in self.blocks():
            dataset = taxonomy.datasets[part]
            if by_text:
                words = text_hashes(dataset.annotation_in(FULL_TEXT, dataset.spans[block]) or [])
            else:
                cells = counts.tocoo()
                batch = CooBatch(cells.row, cells.col, cells.data)
                words = count_hashes([batch], len(labels), shared_hashes)
            ids = hashes(block_ids(dataset, block, taxonomy.state.parts[part]))
            is_sampled = (labels >= 0) & (rank_in_cluster(labels) < room[labels])
            room -= np.bincount(labels[is_sampled], minlength=len(room))
            gathered.append((labels, words, words ^ ids, is_sampled, counts[is_sampled]))
        *by_row, sample = zip(*gathered, strict=True)
        self.labels, self.words, self.rows, is_sampled = map(np.concatenate, by_row)
        self.sample = in_memory(vstack(sample, format="csr"), taxonomy.fitted.metadata["kind"])
        self.sample_labels = self.labels[is_sampled]

    def blocks(self) -> Iterator[tuple[int, int, csr_array, Labels]]:
        label_of = np.full(self.taxonomy.state.next_id + 1, -1, np.int32)
        label_of[self.leaves] = np.arange(len(self.leaves))
        for part, block in self.taxonomy.blocks():
            counts = self.taxonomy.alignment(part).uncorrected_rows(block).counts
            yield part, block, counts, label_of[self.taxonomy.placement(part, block).theme]

    def markers(self, shared: Ints) -> Floats:
        """Return the leaves' normalised marker scores, with shape (k, len(shared)).

        `shared` lists the columns that both sides have. A word that the other side lacks counts in
        the norm, and so lowers the cosine. A landmark or a column of dense vectors does not.
        """
        kind = self.sample.kind
        rows = np.searchsorted(self.taxonomy.leaf_ids, self.leaves)
        sums = self.taxonomy.sums.weights[rows].toarray()
        overall = sums.sum(axis=0) / self.sizes.sum() if len(sums) > 1 else None
        scores = np.array(
            [marker_scores(kind, mean, overall) for mean in sums / self.sizes[:, None]]
        )
        if kind == "counts":
            scores = np.sqrt(np.maximum(scores, 0))
            landmarks = self.taxonomy.fitted.landmark_columns
            scores[:, landmarks] *= self.places[landmarks] >= 0
        elif kind == "vectors" and is_dense(self.sample):
            scores = scores * column_scaling(self.sample)[1] * (self.places >= 0)
        lengths = np.linalg.norm(scores, axis=1, keepdims=True)
        return np.asarray(scores[:, shared] / np.maximum(lengths, 1e-300))

    def overlap_with(self, other: "_Side") -> Floats:
        """Return the share of this side's rows in each pair of leaves, (k, the other's k)."""
        order = np.argsort(other.rows)
        twin = order[np.searchsorted(other.rows, self.rows, sorter=order).clip(max=len(order) - 1)]
        labels = other.labels[twin]
        if (is_other_row := other.rows[twin] != self.rows).any():
            labels[is_other_row] = np.concatenate(list(self._predicted_by(other)))[is_other_row]
        table = np.zeros((len(self.sizes), len(other.sizes)))
        in_both = (self.labels >= 0) & (labels >= 0)
        np.add.at(table, (self.labels[in_both], labels[in_both]), 1 / self.sizes.sum())
        return table

    def _predicted_by(self, other: "_Side") -> Iterator[Labels]:
        """Yield, block by block, the other side's best leaf for each row, or else -1."""
        clusters = predictor(other.sample, other.sample_labels)
        for _, _, counts, _ in self.blocks():
            evidence = clusters.evidence(
                aligned(counts, self.places, len(other.places)), other.places >= 0
            )
            is_assigned = evidence.any(axis=1) | (evidence.shape[1] == 1)
            yield np.where(is_assigned, evidence.argmax(axis=1), -1)

    def share_among(self, rows: Hashes) -> float:
        return float(among(self.rows[self.labels >= 0], rows).mean())


class Link(NamedTuple):
    change: str  # one of `CHANGES`
    old: int | None
    new: int | None
    likeness: float | None  # the cosine


class Matching(NamedTuple):
    """How the leaves of two taxonomies correspond. Its tables have shape (old, new)."""

    old_leaves: list[int]
    new_leaves: list[int]
    of_old: Floats  # the share of the old leaf that is in the new one
    of_new: Floats  # the share of the new leaf that is in the old one
    cosine: Floats
    is_linked: NDArray[np.bool_]
    left_out: int  # the old side's rows that the new side lacks

    def links(self) -> list[Link]:
        """List each linked pair and each leaf with no link, in the order of `CHANGES`."""
        successors = self.is_linked.sum(axis=1)
        predecessors = self.is_linked.sum(axis=0)
        links = []
        for a, b in np.argwhere(self.is_linked).tolist():
            change = "split" if successors[a] > 1 else "merged" if predecessors[b] > 1 else "kept"
            if change == "split" and predecessors[b] > 1 and self.of_new[a, b] < self.of_old[a, b]:
                change = "merged"  # A piece moved between two leaves.
            cosine = round(float(self.cosine[a, b]), 4)
            links.append(Link(change, self.old_leaves[a], self.new_leaves[b], cosine))
        links += [
            Link("new", None, self.new_leaves[b], None) for b in np.flatnonzero(predecessors == 0)
        ]
        links += [
            Link("gone", self.old_leaves[a], None, None) for a in np.flatnonzero(successors == 0)
        ]

        def place(link: Link) -> tuple[int, Any]:
            return CHANGES.index(link.change), link.new if link.change == "merged" else 0

        return sorted(links, key=place)


def _check_columns(old: Taxonomy, new: Taxonomy, forward: Ints) -> None:
    kinds = [side.fitted.metadata["kind"] for side in (old, new)]
    if kinds[0] != kinds[1]:
        raise InputError(
            f"One store holds {kinds[0]} and the other {kinds[1]}, which cannot be compared."
        )
    if (forward < 0).all():
        raise InputError(
            f"The stores have no column in common: one has {old.fitted.columns[0]!r}, the other "
            f"{new.fitted.columns[0]!r}. Clusters are matched through their columns' names."
        )
    if not (old.fitted.has_column_names or new.fitted.has_column_names):
        widths = [side.fitted.own_columns for side in (old, new)]
        if widths[0] != widths[1]:
            raise InputError(
                f"The stores have {widths[0]:,} and {widths[1]:,} columns with no names, which "
                "cannot be matched. Run both with `column_names`."
            )
        log.info("The columns have no names, so they are matched by position.")


def match(old: Taxonomy, new: Taxonomy, with_dropped: bool = False) -> Matching:
    """Match two taxonomies' leaves. `with_dropped` includes those that the old one dropped."""
    stemmed = new if (new.fitted.tokeniser or {}).get("language") else old
    old_keys, new_keys = (column_keys(stemmed.fitted, side.vocabulary.names) for side in (old, new))
    forward = places_among(old_keys, new_keys)
    _check_columns(old, new, forward)
    by_text = has_texts(old) and has_texts(new)
    old_leaves = old.leaf_ids.tolist() if with_dropped else old.state.leaves
    old_leaves = [leaf for leaf in old_leaves if old.sizes[leaf]]
    new_leaves = [leaf for leaf in new.state.leaves if new.sizes[leaf]]
    before = _Side(old, old_leaves, old_keys, forward, by_text)
    after = _Side(new, new_leaves, new_keys, places_among(new_keys, old_keys), by_text)

    shared = np.flatnonzero(forward >= 0)
    cosine = before.markers(shared) @ after.markers(forward[shared]).T
    common = np.minimum(before.overlap_with(after), after.overlap_with(before).T)
    of_old = common / (before.sizes / before.sizes.sum())[:, None]
    of_new = common / (after.sizes / after.sizes.sum())
    is_linked = np.maximum(of_old, of_new) >= MIN_OVERLAP
    if max(before.share_among(after.rows), after.share_among(before.rows)) < SAME_ROWS:
        is_linked &= cosine >= MIN_COSINE
    left_out = np.count_nonzero(~among(before.words, after.words) & (before.labels >= 0))
    return Matching(old_leaves, new_leaves, of_old, of_new, cosine, is_linked, int(left_out))

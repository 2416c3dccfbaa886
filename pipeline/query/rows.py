"""The tables that have a row for each row of the input. `exports` gives each its public name."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import DamageError, InputError
from narrows.kernels.arrays import Float32Array, Floats, Ints, Labels
from narrows.model.result import ROWS, to_input_order
from narrows.model.summary import Columns, Table
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.store.taxonomy.samples import Sample
from narrows.taxonomy.taxonomy import Taxonomy


def cut_of(reader: SweepReader, k: int) -> Labels:
    """Return each named theme's cluster in a cut of the fitted tree, by id. -1 stays -1."""
    from narrows.model.dendrogram import Dendrogram  # It imports SciPy, which labels do not need.

    tree = Dendrogram.among(reader.kept_run(None, k).result().arrays)
    clusters = np.full(max(reader.leaf_ids) + 2, -1, np.int32)
    clusters[reader.leaf_ids] = tree.canonical_above(reader.k(None, k))[reader.tree_leaves]
    return clusters


def row_ids(reader: SweepReader) -> NDArray[Any]:
    if not reader.sweep.themes:
        return reader.dataset.ids.copy()
    rows = ThemeRows(reader.taxonomy())
    return rows.column(rows.ids_in, name="id")


class _ThemeLabels:
    """The rows' named themes, or their clusters in a cut, and the confidence in those."""

    def __init__(self, reader: SweepReader, method: str | None, k: int | None) -> None:
        self.rows = ThemeRows(reader.taxonomy())
        self._reader = reader
        self._k = None if reader.shows_themes(method, k) else k
        # The label of each theme. The last is that of -1.
        self._labels = np.append(np.arange(self.rows.state.next_id), -1).astype(np.int32)
        if self._k is not None:
            self._labels = cut_of(reader, self._k)

    def labels_in(self, part: int, block: int) -> Labels:
        return self._labels[self.rows.themes_in(part, block)]

    def labelled(self, part: int, block: int) -> Columns:
        return {"id": self.rows.ids_in(part, block), "cluster": self.labels_in(part, block)}

    @cached_property
    def _as_fitted(self) -> Taxonomy:
        state = self.rows.state
        return Taxonomy(
            self.rows.taxonomy.store, replace(state, layers=state.layers[:1], merged={})
        )

    @cached_property
    def _votes(self) -> tuple[Ints, Labels, Float32Array]:
        """The number, the label and the confidence of each row that the restarts have fitted."""
        reader, dataset = self._reader, self._reader.dataset
        numbers = dataset.numbers if isinstance(dataset, Sample) else np.arange(dataset.rows)
        themes = np.append(reader.leaf_ids, -1)[reader.labels(None, None)]
        return numbers, self._labels[themes], reader.confidence(None, self._k)

    def confidence_in(self, part: int, block: int) -> Float32Array:
        taxonomy = self.rows.taxonomy
        own = taxonomy.numbers_in(part, block)
        reader = self._reader
        if part or reader.sweep.codebook or (reader.revision and not reader.saved_summaries):
            return np.full(len(own), np.nan, np.float32)
        originals = taxonomy.fitted.originals(taxonomy.fitted.spans[block])
        wanted = np.where(originals < 0, own, originals)
        numbers, labels, shares = self._votes
        voted = np.searchsorted(numbers, wanted).clip(max=len(numbers) - 1)
        placed = self._as_fitted.placement(0, block).theme
        values = np.where(self._labels[placed] == labels[voted], shares[voted], np.float32(0))
        is_known = (numbers[voted] == wanted) & (self.rows.themes_in(part, block) == placed)
        return np.where(is_known, values, np.float32("nan"))

    def with_confidence(self, part: int, block: int) -> Columns:
        values = _as_float64(self.confidence_in(part, block))
        return self.labelled(part, block) | {"confidence": values}


def row_labels(reader: SweepReader, method: str | None, k: int | None) -> Labels:
    """Return each row's named theme, or else the cluster that the method gave it."""
    if not reader.sweep.themes:
        return reader.labels(method, k).copy()
    themes = _ThemeLabels(reader, method, k)
    return themes.rows.column(themes.labels_in)


def _labelled(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    return {"id": row_ids(reader), "cluster": row_labels(reader, method, k)}


def _as_float64(values: Float32Array) -> Floats:
    """Convert through the shortest decimal form, so that 0.1 is not written as 0.10000000149."""
    return values.astype(str).astype(float)


def confidence(reader: SweepReader, method: str | None, k: int | None) -> Table:
    """Return each row's id, its cluster, and the share of restarts that keep it in that cluster."""
    if reader.sweep.themes:
        themes = _ThemeLabels(reader, method, k)
        return themes.rows.by_document(themes.rows.in_order(themes.with_confidence))
    values = _as_float64(reader.confidence(method, k))
    return _labelled(reader, method, k) | {"confidence": values}


def confidences(reader: SweepReader, method: str | None, k: int | None) -> Float32Array:
    """Return that share for each row. It is NaN for those that an edit moved or no restart fitted.

    A repeat has its original's, and a row that was placed outside its fitted cluster has 0.
    """
    if not reader.sweep.themes:
        return reader.confidence(method, k)
    themes = _ThemeLabels(reader, method, k)
    return themes.rows.column(themes.confidence_in)


def membership_matrix(reader: SweepReader, method: str | None, k: int | None) -> Float32Array:
    """Return p(cluster | row) in input order, with shape (rows, clusters)."""
    soft = reader.kept_run(method, k).memberships()
    if soft is None:
        name = reader.config(method).name
        raise InputError(f"{name} makes hard clusters, so it has labels and no memberships.")
    return np.asarray(to_input_order(soft, reader.dataset.position))


def memberships(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return each row's id and cluster, and a column of p(cluster | row) for each cluster."""
    by_cluster = enumerate(membership_matrix(reader, method, k).T)
    return _labelled(reader, method, k) | {f"p{c}": _as_float64(p) for c, p in by_cluster}


def row_partitions(reader: SweepReader, method: str | None, k: int | None) -> Table:
    """Return each row's id and cluster, and its cluster in any further partitions."""
    if reader.sweep.themes:
        themes = _ThemeLabels(reader, method, k)
        return themes.rows.by_document(themes.rows.in_order(themes.labelled))
    columns = _labelled(reader, method, k)
    if _has_several_partitions(reader, method, k):
        for name, labels in [*reader.kept_run(method, k).hard(ROWS).items()][1:]:
            columns[name] = to_input_order(labels, reader.dataset.position)
    return columns


def _has_several_partitions(reader: SweepReader, method: str | None, k: int | None) -> bool:
    """Ask the kept run's record first, since importing the method takes far longer."""
    with suppress(DamageError):
        if len(reader.kept_run(method, k).artifact.record["partitions"]) == 1:
            return False
    return reader.method(method).outputs.several_partitions

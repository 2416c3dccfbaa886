"""The tables that have a row for each row of the input. `exports` gives each its public name."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import DamageError, InputError
from narrows.kernels.arrays import Float32Array, Floats, Labels
from narrows.model.result import ROWS, to_input_order
from narrows.model.summary import Columns
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.taxonomy.taxonomy import Taxonomy


def cut_of(reader: SweepReader, k: int) -> Labels:
    """Return each named theme's cluster in a cut of the fitted tree, by id. -1 stays -1."""
    from narrows.model.dendrogram import Dendrogram  # It imports SciPy, which labels do not need.

    tree = Dendrogram.among(reader.kept_run(None, k).result().arrays)
    clusters = np.full(max(reader.leaf_ids) + 2, -1, np.int32)
    clusters[reader.leaf_ids] = tree.canonical_above(reader.k(None, k))
    return clusters


def row_ids(reader: SweepReader) -> NDArray[Any]:
    return ThemeRows(reader.taxonomy()).ids if reader.sweep.themes else reader.dataset.ids.copy()


def row_labels(reader: SweepReader, method: str | None, k: int | None) -> Labels:
    """Return each row's named theme, or else the cluster that the method gave it."""
    if not reader.sweep.themes:
        return reader.labels(method, k).copy()
    themes = ThemeRows(reader.taxonomy()).themes
    return themes if reader.shows_themes(method, k) else cut_of(reader, k or 0)[themes]


def _labelled(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    return {"id": row_ids(reader), "cluster": row_labels(reader, method, k)}


def _as_float64(values: Float32Array) -> Floats:
    """Convert through the shortest decimal form, so that 0.1 is not written as 0.10000000149."""
    return values.astype(str).astype(float)


def confidence(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return each row's id, its cluster, and the share of restarts that keep it in that cluster."""
    values = _as_float64(confidences(reader, method, k))
    return _labelled(reader, method, k) | {"confidence": values}


def confidences(reader: SweepReader, method: str | None, k: int | None) -> Float32Array:
    """Return that share for each row. It is NaN for those that an edit moved or an update added.

    A repeat has its original's, and a row that was placed outside its fitted cluster has 0.
    """
    if not reader.sweep.themes:
        return reader.confidence(method, k)
    rows = ThemeRows(reader.taxonomy())
    values = np.full(rows.taxonomy.starts[-1], np.nan, np.float32)
    if reader.revision and not reader.saved_summaries:
        return values[rows.numbers]
    shows_themes = reader.shows_themes(method, k)
    dataset = reader.dataset
    originals = to_input_order(dataset.originals(slice(None)), dataset.position)
    voted = np.where(originals < 0, np.arange(len(originals)), originals)
    ids = np.append(reader.leaf_ids, -1)
    clusters = ids[reader.labels(method, None)[voted]]
    as_fitted = replace(rows.state, layers=rows.state.layers[:1], merged={})
    placed = Taxonomy(rows.taxonomy.store, as_fitted).part_placement(0).theme
    above = np.arange(-1, ids.max() + 1) if shows_themes else np.roll(cut_of(reader, k or 0), 1)
    shares = reader.confidence(method, None if shows_themes else k)[voted]
    values[: len(voted)] = np.where(above[placed + 1] == above[clusters + 1], shares, 0)
    first_themes = np.full(len(values), -1)
    first_themes[: len(placed)] = placed
    is_unmoved = rows.themes == first_themes[rows.numbers]
    return np.where(is_unmoved, values[rows.numbers], np.float32("nan"))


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


def row_partitions(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return each row's id and cluster, and its cluster in any further partitions."""
    columns = _labelled(reader, method, k)
    if not reader.sweep.themes and _has_several_partitions(reader, method, k):
        for name, labels in [*reader.kept_run(method, k).hard(ROWS).items()][1:]:
            columns[name] = to_input_order(labels, reader.dataset.position)
    return columns


def _has_several_partitions(reader: SweepReader, method: str | None, k: int | None) -> bool:
    """Ask the kept run's record first, since importing the method takes far longer."""
    with suppress(DamageError):
        if len(reader.kept_run(method, k).artifact.record["partitions"]) == 1:
            return False
    return reader.method(method).outputs.several_partitions

"""Making a taxonomy of the partition that a sweep kept."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Labels
from narrows.model.summary import Summary, as_rows, only
from narrows.model.sweep import MethodConfig
from narrows.model.taxonomy import TOP, Layer, Part, State, Theme
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.taxonomy import layers
from narrows.taxonomy.layering import place_blocks, save_sums, sum_blocks
from narrows.taxonomy.naming.naming import has_texts, named
from narrows.taxonomy.placing import Alignment, Rows
from narrows.taxonomy.sweep.grouping import grouping, main_grouping
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import vocabulary_of
from narrows.wording import SEPARATOR

FALSE_ALARMS = 0.03  # the share of ordinary rows that are flagged as outliers


class Fit(NamedTuple):
    """One method's partition at one k."""

    sweep: str
    config: MethodConfig
    dataset: StoredDataset
    part: Part
    summary: Summary
    k: int
    labels: Callable[[slice], Labels]  # those of a span of stored rows


def _labelling(labels: Callable[[slice], Labels], span: slice, rows: Rows) -> Labels:
    return labels(span)


def _tree(fit: Fit) -> dict[int, Theme]:
    """Return the clusters as leaves. If they are the hierarchy's, groups stand above them."""
    summary = fit.summary
    clusters = as_rows(only(summary.clusters, summary.clusters["k"] == fit.k))
    row_of_word = {}
    if fit.dataset.rows_are_words:
        row_of_word = {word: row for row, word in enumerate(fit.dataset.ids.tolist())}
    themes = {}
    for cluster in clusters:
        members = [row_of_word[w] for w in cluster["terms"].split(SEPARATOR) if w in row_of_word]
        examples = members or [row for row in cluster["typical"] if row >= 0]
        themes[cluster["cluster"]] = Theme(TOP, support=cluster["support"], examples=(*examples,))
    if fit.config.is_tree and len(summary.nodes["k"]) == 2 * len(clusters) - 2:
        parents, nodes = grouping(summary.nodes)
    elif not fit.config.is_tree and fit.k == summary.leaf_k:
        parents, nodes = main_grouping(summary.nodes, [cluster["node"] for cluster in clusters])
    else:
        return themes
    node_rows = as_rows(summary.nodes)
    for theme, (parent, node) in enumerate(zip(parents, nodes, strict=True)):
        group = Theme(TOP, support=node_rows[node]["support"])
        themes[theme] = themes.get(theme, group)._replace(parent=parent)
    return themes


def _vocabulary_and_length(dataset: StoredDataset) -> tuple[layers.Vocabulary, float]:
    """The rows are stored shuffled, so the first block is a sample that gives the mean length."""
    first = dataset.block(0)
    return vocabulary_of(dataset), float(
        first.sum() / max(1, np.count_nonzero(np.diff(first.indptr)))
    )


def _store_sums(store: Store, key: str, fit: Fit, next_id: int, tasks: Tasks) -> None:
    dataset = fit.dataset
    [(vocabulary, length)] = tasks("Reading columns", [partial(_vocabulary_and_length, dataset)])
    source = Alignment.of(dataset, dataset, vocabulary.names)
    labelling = partial(_labelling, fit.labels)
    sums = sum_blocks(source, labelling, next_id, dataset.landmark_columns, tasks)
    save_sums(store, key, sums, vocabulary, length)


def _threshold(taxonomy: Taxonomy, labels: Callable[[slice], Labels]) -> float:
    """Return the fit that a new row from the same source falls below by a chance of 3%."""
    if taxonomy.fitted.metadata["kind"] != "counts":
        return 0.0
    themes = labels(taxonomy.fitted.spans[0])
    fits = taxonomy.placer.held_out_fit(taxonomy.alignment(0).rows(0), themes)[themes >= 0]
    return float(np.float32(np.quantile(fits, FALSE_ALARMS))) if len(fits) else 0.0


def placed(taxonomy: Taxonomy, labels: Callable[[slice], Labels], tasks: Tasks) -> Taxonomy:
    """Return a fit's taxonomy with its rows placed, and its threshold for outliers."""
    place_blocks(taxonomy, partial(_labelling, labels), tasks)
    [threshold] = tasks("Calibrating outliers", [partial(_threshold, taxonomy, labels)])
    return Taxonomy(taxonomy.store, replace(taxonomy.state, threshold=threshold))


def describe(store: Store, key: str, fit: Fit, tasks: Tasks, places_rows: bool) -> Taxonomy:
    """Store what is missing of a fit's layer under a key, and return its taxonomy.

    Without `places_rows`, the rows are placed only if their texts are needed for the names.
    """
    themes = _tree(fit)
    if not store.collection(layers.SUMS).find(key):
        _store_sums(store, key, fit, len(themes), tasks)
    reason = fit.summary.recommendation.why(fit.config.finds_k)
    state = State(fit.sweep, themes, (fit.part,), (Layer(key, (0,)),), len(themes), reason)
    taxonomy = Taxonomy(store, state)
    if places_rows or has_texts(taxonomy):
        taxonomy = placed(taxonomy, fit.labels, tasks)
    return Taxonomy(store, named(taxonomy, tasks))

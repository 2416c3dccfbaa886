"""Making a taxonomy of the partition that a sweep kept."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Ints, Labels
from narrows.methods.sequential.tree.objective import Params
from narrows.model.keys import content_key
from narrows.model.summary import Summary, as_rows, only
from narrows.model.sweep import MethodConfig
from narrows.model.taxonomy import TOP, Layer, Part, State, Theme
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.taxonomy import layers
from narrows.taxonomy.layering import (
    place_blocks,
    save_totals,
    staying_themes,
    sum_blocks,
    with_repeats,
)
from narrows.taxonomy.naming.naming import named
from narrows.taxonomy.naming.sample import has_texts
from narrows.taxonomy.placing import Alignment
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
    labels: Labels  # in stored order

    @property
    def follows_words(self) -> bool:
        """Whether the clusters rest on the rows' counts alone, so that those can place the rows."""
        return self.dataset.metadata["kind"] == "counts" and not self.config.inputs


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
    if len(themes) == 1:  # Every fit finds all the rows.
        return {0: themes[0]._replace(support=None)}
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
    first = dataset.block(0)[: dataset.distinct]
    filled = np.count_nonzero(np.diff(first.indptr))
    return vocabulary_of(dataset), float(first.sum() / max(1, filled))


def _whole(dataset: StoredDataset) -> Alignment:
    return Alignment.of(dataset, dataset, dataset.columns)


def _store_sums(store: Store, key: str, fit: Fit, next_id: int, tasks: Tasks) -> None:
    """Store the sums of the fit's own clusters."""
    if store.collection(layers.SUMS).find(key):
        return
    dataset = fit.dataset
    [(vocabulary, length)] = tasks("Reading columns", [partial(_vocabulary_and_length, dataset)])
    totals = sum_blocks(_whole(dataset), fit.labels, next_id, dataset.landmark_columns, tasks)
    save_totals(store, key, totals, vocabulary, length)


def _threshold(taxonomy: Taxonomy, holders: Labels) -> float:
    """Return the fit that a new row from the same source falls below by a chance of 3%."""
    if taxonomy.fitted.metadata["kind"] != "counts":
        return 0.0
    fits = taxonomy.placer.place(_whole(taxonomy.fitted).rows(0), holders).fit
    fits = fits[taxonomy.fitted.distinct_in(0) & (holders >= 0)]
    return float(np.float32(np.quantile(fits, FALSE_ALARMS))) if len(fits) else 0.0


def _calibrated(taxonomy: Taxonomy, holders: Labels, tasks: Tasks) -> State:
    calibrating = partial(_threshold, taxonomy, holders[taxonomy.fitted.spans[0]])
    [threshold] = tasks("Calibrating outliers", [calibrating])
    return replace(taxonomy.state, threshold=threshold)


def placed(taxonomy: Taxonomy, labels: Labels, tasks: Tasks) -> Taxonomy:
    """Return a plain sweep's taxonomy with its rows scored, in the clusters that they have."""
    every = np.arange(-1, taxonomy.state.next_id, dtype=np.int32)
    place_blocks(taxonomy, _whole(taxonomy.fitted), labels, every, tasks)
    return Taxonomy(taxonomy.store, _calibrated(taxonomy, labels, tasks))


def _largest_first(state: State, sizes: Ints) -> State:
    """Number the leaves of a new fit by their rows."""
    leaves = len(state.leaves)
    ids = np.argsort(np.argsort(-sizes[:leaves], kind="stable")).tolist()
    if ids == state.leaves:
        return state
    themes = {**state.themes, **{id: state.themes[number] for number, id in enumerate(ids)}}
    return replace(state, themes=themes, layers=(state.layers[0]._replace(ids=tuple(ids)),))


def _placed_as_new_rows(store: Store, state: State, fit: Fit, tasks: Tasks) -> State:
    """Let a fit's clusters found the themes, and then place its rows as any later ones will be.

    A fit suits its own rows better than any others. If those kept its labels, the shares of the
    themes would seem to change with the next batch.
    """
    key = state.layers[0].key
    founders = content_key(key, "founders")
    _store_sums(store, founders, fit, state.next_id, tasks)
    taxonomy = Taxonomy(store, replace(state, layers=(Layer(key, (0,), founders=founders),)))
    source = _whole(fit.dataset)
    holders = with_repeats(fit.dataset, fit.labels)
    staying = np.arange(-1, state.next_id, dtype=np.int32)
    if fit.follows_words:
        leaves = np.array(state.leaves, np.int32)
        fewest = Params.parse(fit.config.params).fewest_rows(fit.dataset.distinct, len(leaves))
        staying = staying_themes(taxonomy, source, holders, leaves, fewest, tasks)
    totals = place_blocks(taxonomy, source, holders, staying, tasks)
    if not store.collection(layers.SUMS).find(key):
        founding = store.require_artifact(layers.SUMS, founders)
        save_totals(store, key, totals, layers.read_vocabulary(founding), founding.record["length"])
    return _largest_first(_calibrated(taxonomy, holders, tasks), totals.sums.sizes + totals.repeats)


def describe(store: Store, key: str, fit: Fit, tasks: Tasks, are_themes: bool) -> Taxonomy:
    """Store what is missing of a fit's layer under a key, and return its taxonomy.

    A plain sweep's rows keep their labels, and are scored only if their texts give the names.
    """
    themes = _tree(fit)
    reason = fit.summary.recommendation.why(fit.config.finds_k)
    state = State(fit.sweep, themes, (fit.part,), (Layer(key, (0,)),), len(themes), reason)
    if are_themes:
        taxonomy = Taxonomy(store, _placed_as_new_rows(store, state, fit, tasks))
    else:
        _store_sums(store, key, fit, len(themes), tasks)
        taxonomy = Taxonomy(store, state)
        if has_texts(taxonomy):
            taxonomy = placed(taxonomy, fit.labels, tasks)
    return Taxonomy(store, named(taxonomy, tasks))

"""Making a taxonomy of the partition that a sweep kept."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Ints, Labels
from narrows.methods.sequential.tree.objective import Params
from narrows.model.keys import content_key
from narrows.model.summary import Summary, as_rows, only
from narrows.model.sweep import Codebook, MethodConfig
from narrows.model.taxonomy import TOP, Layer, Part, State, Theme, without_themes
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.samples import Sample
from narrows.taxonomy.changes.rare import RareThemes
from narrows.taxonomy.founding import found_again
from narrows.taxonomy.layering import (
    Holders,
    place_blocks,
    save_totals,
    staying_themes,
    sum_blocks,
    with_repeats,
)
from narrows.taxonomy.naming.naming import named
from narrows.taxonomy.naming.sample import has_texts
from narrows.taxonomy.placing import Alignment
from narrows.taxonomy.steering.coding import Coded, coded
from narrows.taxonomy.steering.texts import TextCounter, stored_model
from narrows.taxonomy.sweep.grouping import grouping, main_grouping
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import vocabulary_of
from narrows.wording import SEPARATOR

SAFE_SIZE = 10  # A theme from a sample keeps its founders, unless it has twice as many.


class Fit(NamedTuple):
    """One method's partition at one k."""

    sweep: str
    config: MethodConfig
    dataset: StoredDataset
    part: Part
    summary: Summary
    k: int
    labels: Labels  # in stored order
    min_size: int = 1  # of a theme among all the rows, if the data set is a sample
    codebook: Codebook | None = None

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
        if isinstance(fit.dataset, Sample):
            examples = fit.dataset.numbers[examples].tolist()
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


def placed(taxonomy: Taxonomy, labels: Labels, tasks: Tasks) -> Taxonomy:
    """Return a plain sweep's taxonomy with its rows scored, in the clusters that they have."""
    every = np.arange(-1, taxonomy.state.next_id, dtype=np.int32)
    threshold = place_blocks(taxonomy, _whole(taxonomy.fitted), labels, every, tasks).threshold
    return Taxonomy(taxonomy.store, replace(taxonomy.state, threshold=threshold))


def _largest_first(state: State, sizes: Ints) -> State:
    """Number the leaves of a new fit by their rows."""
    leaves = len(state.leaves)
    ids = np.argsort(np.argsort(-sizes[:leaves], kind="stable")).tolist()
    if ids == state.leaves:
        return state
    themes = {**state.themes, **{id: state.themes[number] for number, id in enumerate(ids)}}
    return replace(state, themes=themes, layers=(state.layers[0]._replace(ids=tuple(ids)),))


def _founded(store: Store, state: State, founders: str) -> Taxonomy:
    layer = state.layers[0]._replace(founders=founders)
    return Taxonomy(store, replace(state, layers=(layer,)))


def _placed_by_founders(
    taxonomy: Taxonomy, holders: Holders, staying: Labels, tasks: Tasks
) -> State:
    """Place a fit's rows as any later ones will be.

    A fit suits its own rows better than any others. If those kept its labels, the shares of the
    themes would seem to change with the next batch.
    """
    store, [layer] = taxonomy.store, taxonomy.state.layers
    totals, threshold = place_blocks(taxonomy, _whole(taxonomy.fitted), holders, staying, tasks)
    if not store.collection(layers.SUMS).find(layer.key):
        founding = store.require_artifact(layers.SUMS, str(layer.founders))
        vocabulary = layers.read_vocabulary(founding)
        save_totals(store, layer.key, totals, vocabulary, founding.record["length"])
    state = replace(taxonomy.state, threshold=threshold)
    return _largest_first(state, totals.sums.sizes + totals.repeats)


def _themes_of_all(store: Store, state: State, fit: Fit, tasks: Tasks) -> State:
    """Let the clusters of a fit of every row found the themes."""
    founders = content_key(state.layers[0].key, "founders")
    _store_sums(store, founders, fit, state.next_id, tasks)
    taxonomy = _founded(store, state, founders)
    holders = with_repeats(fit.dataset, fit.labels)
    staying = np.arange(-1, state.next_id, dtype=np.int32)
    if fit.follows_words:
        leaves = np.array(state.leaves, np.int32)
        fewest = Params.parse(fit.config.params).fewest_rows(fit.dataset.distinct, len(leaves))
        staying = staying_themes(taxonomy, _whole(fit.dataset), holders, leaves, fewest, tasks)
    return _placed_by_founders(taxonomy, holders, staying, tasks)


def _with_rare_themes(state: State, rare: RareThemes) -> State:
    """Add some leaves at the top of a new fit's tree. The groups' ids still follow the leaves'."""
    leaves = len(state.leaves)
    added = len(rare.themes)

    def moved(theme: int) -> int:
        return theme + added if theme >= leaves else theme

    themes = {
        moved(id): theme._replace(parent=moved(theme.parent)) for id, theme in state.themes.items()
    }
    themes |= dict(enumerate(rare.themes, leaves))
    layer = state.layers[0]._replace(ids=tuple(range(leaves + added)), hosts=rare.hosts)
    return replace(state, themes=themes, layers=(layer,), next_id=state.next_id + added)


def _themes_of_sample(store: Store, state: State, fit: Fit, tasks: Tasks) -> State:
    """Place all the rows among the themes of a sample, and any rare ones that it has missed."""
    key = state.layers[0].key
    of_sample, without_misfits = layers.interim_keys(key)
    founders = content_key(key, "founders")
    _store_sums(store, of_sample, fit, state.next_id, tasks)
    seeds = Taxonomy(store, replace(state, layers=(Layer(of_sample, (0,)),)))
    discovers = fit.codebook is None or fit.codebook["discovers"]
    seeks_rare = discovers and fit.config.finds_k and fit.k == fit.summary.leaf_k
    assert isinstance(fit.dataset, Sample)
    founder_counts, holders, rare = found_again(
        seeds, fit.dataset, (without_misfits, founders), fit.min_size, tasks, seeks_rare=seeks_rare
    )
    state = replace(state, layers=(state.layers[0]._replace(sums_founders_only=True),))
    if rare:
        state = _with_rare_themes(state, rare)
    # A theme with many founders hardly changes when one is held out, so it cannot lose them all.
    staying = np.flatnonzero(founder_counts < 2 * max(fit.min_size, SAFE_SIZE)).astype(np.int32)
    state = _placed_by_founders(_founded(store, state, founders), holders, staying, tasks)
    sizes = Taxonomy(store, state).sizes
    empty = [leaf for leaf in state.leaves if not (sizes[leaf] or state.themes[leaf].code)]
    return replace(state, themes=without_themes(state, empty))


def _coded(store: Store, state: State, fit: Fit, codebook: Codebook, lessons: str) -> Coded:
    whole = Taxonomy(store, state).fitted
    model = stored_model(store, fit.sweep, whole) if codebook["codes"] else None
    counter = TextCounter(whole, whole.columns, whole.correction, model)
    fewest = Params.parse(fit.config.params).fewest_rows(fit.dataset.distinct, len(state.leaves))
    found = coded(codebook, whole, counter, state.themes, fit.labels, fewest)
    if not store.collection(layers.SUMS).find(lessons):
        layers.save_lessons(store, lessons, found.lessons)
    return found


def _with_codebook(
    store: Store, state: State, fit: Fit, codebook: Codebook, tasks: Tasks
) -> tuple[State, Fit]:
    """Put a codebook's themes in the place of the clusters that it covers."""
    layer = state.layers[0]._replace(lessons=content_key(state.layers[0].key, "lessons"))
    coding = partial(_coded, store, state, fit, codebook, layer.lessons)
    [(themes, labels, _)] = tasks("Filling the codebook", [coding])
    state = replace(state, themes=themes, layers=(layer,), next_id=len(themes), reason="")
    return replace(state, labelled_by=codebook["column"]), fit._replace(labels=labels)


def describe(store: Store, key: str, fit: Fit, tasks: Tasks, are_themes: bool) -> Taxonomy:
    """Store what is missing of a fit's layer under a key, and return its taxonomy.

    A plain sweep's rows keep their labels, and are scored only if their texts give the names.
    """
    themes = _tree(fit)
    reason = fit.summary.recommendation.why(fit.config.finds_k)
    state = State(fit.sweep, themes, (fit.part,), (Layer(key, (0,)),), len(themes), reason)
    if fit.codebook:
        state, fit = _with_codebook(store, state, fit, fit.codebook, tasks)
    if are_themes:
        themes_of = _themes_of_sample if isinstance(fit.dataset, Sample) else _themes_of_all
        taxonomy = Taxonomy(store, themes_of(store, state, fit, tasks))
    else:
        _store_sums(store, key, fit, len(themes), tasks)
        taxonomy = Taxonomy(store, state)
        if has_texts(taxonomy):
            taxonomy = placed(taxonomy, fit.labels, tasks)
    return Taxonomy(store, named(taxonomy, tasks))

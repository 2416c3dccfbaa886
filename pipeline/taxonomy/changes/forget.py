"""Deleting rows for good, from every revision and every data set of a store.

A data set that a revision needs is written again with those rows blank, and so are the sums, the
placements and the names that rest on it. Whatever else holds the rows can be computed again, and is
removed. The plan is stored first and the data sets go last, so any later `forget` can finish it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from narrows.kernels.arrays import Ints, Labels
from narrows.model.taxonomy import Placement, State, summed_rows
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.root import Store
from narrows.store.sweeps import list_sweeps
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.history import History
from narrows.store.taxonomy.tombstones import save_tombstones
from narrows.store.upkeep.prune import Removal, Usage
from narrows.store.upkeep.scrubbing import keep_only, scrub_dataset
from narrows.taxonomy.changes.erasure import Plan
from narrows.taxonomy.changes.model_names import has_asked_model, remove_model_names
from narrows.taxonomy.layering import Totals, added_up, totals_of
from narrows.taxonomy.naming.forgetting import LostPhrases, OtherExamples
from narrows.taxonomy.naming.naming import new_names
from narrows.taxonomy.naming.sample import has_texts
from narrows.taxonomy.steering.taking import save_signed, signed_totals
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys
from narrows.wording import TITLE, counted

SHOWN_ROWS = 5


def _staying(
    plan: Plan, taxonomy: Taxonomy, part: int, block: int
) -> tuple[Ints, Placement, Labels]:
    """Return the last layer's rows of a block that stay, with their placement and their holders."""
    layer = taxonomy.state.layers[-1]
    erasure = plan.erasures[taxonomy.state.parts[part].dataset]
    rows, placed = taxonomy.placed_by(layer, part, block)
    stays = ~erasure.gone_in(erasure.dataset.spans[block])[rows]
    return rows[stays], placed.only(stays), taxonomy.holders_in(layer, part, block)[stays]


def _scrub_sums(
    plan: Plan, taxonomy: Taxonomy, key: str, blocks: list[tuple[int, int]], has_rows: bool
) -> None:
    """Add up the last layer's sums again, or those of its founders, without the rows."""
    store = taxonomy.store
    artifact = store.require_artifact(layers.SUMS, key)
    of_founders = key == taxonomy.state.layers[-1].founders
    added = layers.read_vocabulary(artifact)
    is_gone = np.isin(column_keys(taxonomy.fitted, added.names), list(plan.words))
    if not (has_rows or is_gone.any()):
        return
    leaves = np.array(artifact.record["leaves"], int)
    landmarks = taxonomy.fitted.landmark_columns

    def of_block(part: int, block: int) -> Totals:
        rows, placed, holders = _staying(plan, taxonomy, part, block)
        themes = holders if of_founders else placed.theme
        labels = np.where(np.isin(themes, leaves), np.searchsorted(leaves, themes), -1)
        erasure = plan.erasures[taxonomy.state.parts[part].dataset]
        counts = taxonomy.alignment(part).rows(block).counts[rows]
        layer = taxonomy.state.layers[-1]
        is_summed = summed_rows(layer, erasure.distinct_in(block)[rows], holders)
        return totals_of(erasure.dataset, counts, labels, is_summed, len(leaves), landmarks)

    sums, repeats = added_up(of_block(*block) for block in blocks)
    blanked = layers.Vocabulary(np.where(is_gone, "", added.names), added.is_shown & ~is_gone)
    length = artifact.record["length"]
    keep_only(store, layers.save_sums(store, key, leaves, sums, blanked, length, repeats))


def _scrub_signed_sums(plan: Plan, taxonomy: Taxonomy, blocks: list[tuple[int, int]]) -> None:
    def of_block(part: int, block: int) -> Totals:
        rows, placed, _ = _staying(plan, taxonomy, part, block)
        is_distinct = plan.erasures[taxonomy.state.parts[part].dataset].distinct_in(block)
        return signed_totals(taxonomy, part, block, rows, placed.theme, is_distinct)

    totals = added_up(of_block(*block) for block in blocks)
    keep_only(taxonomy.store, save_signed(taxonomy, taxonomy.state.layers[-1].key, totals))


def _gone_rows(plan: Plan, state: State) -> set[int]:
    """Return the rows that go, counted across the inputs."""
    gone: set[int] = set()
    start = 0
    for part in state.parts:
        erasure = plan.erasures[part.dataset]
        gone.update((erasure.dataset.position[sorted(erasure.rows)] + start).tolist())
        start += part.rows
    return gone


def _scrub_last_layer(plan: Plan, taxonomy: Taxonomy) -> None:
    store, layer = taxonomy.store, taxonomy.state.layers[-1]
    blocks = [(part, block) for part, block in taxonomy.blocks() if layer.places(part, block)]
    datasets = {part: taxonomy.state.parts[part].dataset for part in layer.parts}
    erasures = [plan.erasures[dataset] for dataset in datasets.values()]
    has_rows = any(erasure.rows or erasure.heirs for erasure in erasures)
    if layer.founders:
        _scrub_sums(plan, taxonomy, layer.founders, blocks, has_rows)
    if not layer.takes:
        _scrub_sums(plan, taxonomy, layer.key, blocks, has_rows)
    elif has_rows:
        _scrub_signed_sums(plan, taxonomy, blocks)
    if layer.lessons and has_rows:
        lessons = layers.read_lessons(store.require_artifact(layers.SUMS, layer.lessons))
        stays = ~np.isin(lessons.numbers, list(_gone_rows(plan, taxonomy.state)))
        keep_only(store, layers.save_lessons(store, layer.lessons, lessons.only(stays)))
    for part, block in blocks:
        if plan.erasures[datasets[part]].rows:
            key = layers.block_key(layer.key, datasets[part], block)
            staying = _staying(plan, taxonomy, part, block)
            keep_only(store, layers.save_placement(store, key, *staying))


def _has_gone_word(plan: Plan, fitted: StoredDataset, name: str) -> bool:
    # The second pattern finds the words that bear the mark of a further language.
    words = re.findall(r"\w+", name.lower()) + re.findall(r"\w+ \(\w\w\)", name.lower())
    return not plan.words.isdisjoint(column_keys(fitted, words))


def _replacements(
    store: Store, plan: Plan, states: list[State], lost: LostPhrases
) -> dict[str, str]:
    """Return a new name for each that narrows made from words that only those rows had."""
    replacements: dict[str, str] = {}
    for state in states:
        fitted = plan.erasures[state.parts[0].dataset].dataset
        unnamed = {
            id: theme._replace(name="")
            for id, theme in state.themes.items()
            if not theme.is_name_given
            and theme.name not in replacements
            and (_has_gone_word(plan, fitted, theme.name) or theme.name in lost)
        }
        if unnamed:
            taxonomy = Taxonomy(store, replace(state, themes={**state.themes, **unnamed}))
            named = new_names(taxonomy, has_texts(taxonomy), taken=list(replacements.values()))
            replacements |= {state.names[id]: theme.name for id, theme in named.items()}
    return replacements


def _scrubbed_state(
    others: OtherExamples, plan: Plan, replacements: dict[str, str], state: State
) -> State:
    """Replace those names, and take the rows out of the themes' examples."""
    gone = _gone_rows(plan, state)
    themes = {}
    for id, theme in state.themes.items():
        name = theme.name if theme.is_name_given else replacements.get(theme.name, theme.name)
        examples = tuple(row for row in theme.examples if row not in gone)
        themes[id] = theme._replace(name=name, examples=examples)
    return others.put_in(replace(state, themes=themes), gone)


def _scrub_themes(history: History, plan: Plan) -> None:
    store = history.store
    states = [history.state(revision) for revision in history.unpruned()]
    up_to_layer = {
        layer.key: replace(state, layers=state.layers[:count])
        for state in states
        for count, layer in enumerate(state.layers, 1)
    }
    for state in up_to_layer.values():
        _scrub_last_layer(plan, Taxonomy(store, state))
    lost = LostPhrases({erasure.dataset: erasure.rows for erasure in plan.erasures.values()})
    replacements = _replacements(store, plan, states, lost)
    fitted = plan.erasures[states[-1].parts[0].dataset].dataset

    def scrubbed_title(title: re.Match[str]) -> str:
        is_tainted = _has_gone_word(plan, fitted, title[0]) or title[0] in lost
        return replacements.get(title[0], "forgotten") if is_tainted else title[0]

    history.rewrite(
        partial(_scrubbed_state, OtherExamples(store), plan, replacements),
        partial(TITLE.sub, scrubbed_title),
    )


def removal_for(history: History, plan: Plan) -> Removal:
    """Return all that was computed from the rows and that no revision needs, with the leftovers."""
    holders = {key for key, erasure in plan.erasures.items() if erasure.rows}
    fitted = {s.sweep.id for s in list_sweeps(history.store) if s.sweep.dataset in holders}
    sweeps = fitted - {revision.sweep for revision in history.unpruned()}
    return Usage(history).removal(sweeps, leftovers=True, derived_from=holders)


def _loses_model_names(history: History, plan: Plan) -> bool:
    """Any row may be behind any of them: as an example, as an outsider, or through a phrase."""
    return has_asked_model(history) and any(erasure.rows for erasure in plan.erasures.values())


def forget(history: History, plan: Plan, removal: Removal) -> None:
    store = history.store
    save_tombstones(store, plan.tombstones)
    if _loses_model_names(history, plan):
        remove_model_names(history)
    if history.unpruned():
        _scrub_themes(history, plan)
    removal.carry_out(history)
    for key in store.collection("datasets"):
        erasure = plan.erasures[key]
        if erasure.rows or erasure.landmarks or erasure.heirs:
            dataset = open_dataset(store, key)
            scrub_dataset(
                store, dataset, erasure.rows, erasure.columns, erasure.landmarks, erasure.heirs
            )


def plan_lines(history: History, plan: Plan, removal: Removal) -> Iterator[str]:
    """Say what goes, and show the start of the first few rows."""
    rows, words = counted(len(plan.ids), "row"), counted(len(plan.words), "word")
    yield f"Goes from every revision: {rows}, and {words} that no other row has."
    snippets: list[str] = []
    for erasure in plan.erasures.values():
        positions = np.sort(erasure.dataset.position[sorted(erasure.rows)[:SHOWN_ROWS]])
        snippets += filter(None, erasure.dataset.annotation_of("snippet", positions))
    yield from (f"  {snippet[:80]}" for snippet in list(dict.fromkeys(snippets))[:SHOWN_ROWS])
    if heirs := sum(len(erasure.heirs) for erasure in plan.erasures.values()):
        yield (
            f"Other rows repeat {counted(heirs, 'of these', 'of these')}, and stay. The column "
            "repeats of the export rows names them."
        )
    if _loses_model_names(history, plan):
        yield (
            "All names, descriptions and answers from a language model go too, since any may rest "
            "on these rows. `narrows name` asks for new ones."
        )
    if removal.sweeps:
        yield f"These sweeps were fitted to them, and go whole: {', '.join(sorted(removal.sweeps))}"

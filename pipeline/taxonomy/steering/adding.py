"""Adding a theme by its name. It takes the rows that match it, as one of a codebook does."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Ints, Labels
from narrows.model.taxonomy import BY_PERSON, DRAWN, TOP, Layer, Placement, State, Theme
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.layers import Lessons
from narrows.taxonomy.changes.change import Change, new_layer_key
from narrows.taxonomy.changes.edits import free_name
from narrows.taxonomy.layering import examples_among
from narrows.taxonomy.mixture import distributions
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.steering.coding import sample_size, seed_texts
from narrows.taxonomy.steering.filling import Seeds, filled
from narrows.taxonomy.steering.labelled import given_themes
from narrows.taxonomy.steering.taking import store_layer, without_examples
from narrows.taxonomy.steering.texts import TextCounter
from narrows.taxonomy.sums import sums_of
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import as_name, counted


def _are_free(taxonomy: Taxonomy, part: int, block: int) -> np.ndarray:
    """Mark the rows of a block whose theme no person has given."""
    is_free = ~taxonomy.moved_in(part, block)
    given = given_themes(taxonomy.state, taxonomy.datasets[part], block)
    return is_free if given is None else is_free & (given < 0)


def _free_sample(taxonomy: Taxonomy) -> tuple[csr_array, Labels, Ints]:
    """Return some of the first rows of each input, with their themes and their numbers."""
    distinct = sum(dataset.distinct for dataset in taxonomy.datasets)
    nonzeros = sum(dataset.metadata["nonzeros"] for dataset in taxonomy.datasets)
    share = sample_size(distinct, nonzeros, len(taxonomy.leaf_ids)) / distinct
    found = []
    for part, dataset in enumerate(taxonomy.datasets):
        count = round(share * dataset.distinct)
        for block in dataset.blocks_with(count):
            span = dataset.spans[block]
            is_taken = _are_free(taxonomy, part, block) & (np.arange(span.start, span.stop) < count)
            rows = taxonomy.alignment(part).rows(block).counts[is_taken]
            themes = taxonomy.placement(part, block).theme[is_taken]
            found.append((rows, themes, taxonomy.numbers_in(part, block)[is_taken]))
    counts, themes, numbers = zip(*found, strict=True)
    return vstack(counts, format="csr"), np.concatenate(themes), np.concatenate(numbers)


def _found_theme(taxonomy: Taxonomy, id: int, theme: Theme, layer: Layer) -> tuple[Ints, Theme]:
    """Store a new theme's lessons and founders. Return the founders, and it with its examples."""
    texts = seed_texts(theme.name, theme.description if theme.is_description_given else "")
    seeds = Seeds(TextCounter.of(taxonomy).count(texts), np.zeros(len(texts), np.int32))
    lessons = Lessons(seeds.names + id, distributions(seeds.counted.rows), np.full(len(texts), -1))
    layers.save_lessons(taxonomy.store, layer.lessons, lessons)
    rows, themes, numbers = _free_sample(taxonomy)
    labels = nobody = np.full(len(themes), -1, np.int32)
    if themes.max(initial=-1) >= 0:
        clusters = np.where(themes < 0, -1, np.searchsorted(taxonomy.leaf_ids, themes))
        found = filled(rows, clusters, seeds, taxonomy.fitted, given=nobody, stay=True, fewest=0)
        labels = np.where(found == 0, found, nobody)
    sums = sums_of(rows, labels, 1, "counts", taxonomy.fitted.landmark_columns)
    store, key = taxonomy.store, str(layer.founders)
    layers.save_sums(store, key, np.array([id]), sums, layers.NO_COLUMNS, taxonomy.length)
    examples = examples_among(taxonomy, rows, labels, numbers)[0] if sums.sizes[0] else ()
    return numbers[labels == 0], theme._replace(examples=examples)


def _take_matching(
    id: int, founders: Ints, before: Taxonomy, after: Taxonomy, part: int, block: int, rows: Rows
) -> tuple[Ints, Placement, Labels]:
    dataset = before.datasets[part]
    founds = np.isin(before.numbers_in(part, block), founders)
    follows = founds | np.isin(dataset.originals(dataset.spans[block]), founders)
    holders = np.where(follows, np.int32(id), before.holders(part, block))
    placement = after.placer.place(rows, holders, stays=follows)
    is_taken = (placement.theme == id) & _are_free(before, part, block) & (len(founders) > 0)
    taken = np.flatnonzero(is_taken)
    return taken, placement.only(taken), np.where(follows[taken], np.int32(id), np.int32(-1))


def with_theme(taxonomy: Taxonomy, id: int, theme: Theme, tasks: Tasks) -> State:
    """Store a layer that gives a new leaf its rows, and return the state that has both."""
    state = taxonomy.state
    parts = tuple(range(len(state.parts)))
    layer = Layer(new_layer_key(), parts, founders=new_layer_key(), lessons=new_layer_key())
    layer = layer._replace(takes=DRAWN)
    founding = partial(_found_theme, taxonomy, id, theme, layer)
    [(founders, theme)] = tasks("Matching rows", [founding])
    state = without_examples(state, founders)
    state = replace(
        state,
        themes={**state.themes, id: theme},
        layers=(*state.layers, layer),
        next_id=max(state.next_id, id + 1),
    )
    store_layer(taxonomy, state, partial(_take_matching, id, founders, taxonomy), tasks)
    return state


def add(taxonomy: Taxonomy, name: str, description: str, tasks: Tasks) -> Change:
    """Add a leaf at the top of the tree. No row moves but into it."""
    name = free_name(taxonomy.state, TOP, name)
    theme = Theme(TOP, name, BY_PERSON, as_name(description), code=name)
    theme = theme._replace(is_description_given=bool(theme.description))
    id = taxonomy.state.next_id
    state = with_theme(taxonomy, id, theme, tasks)
    size = Taxonomy(taxonomy.store, state).sizes[id]
    outcome = f"which took {counted(size, 'row')}" if size else "which no row matches so far"
    return Change(state, f"Added {state.title(id)}, {outcome}.")

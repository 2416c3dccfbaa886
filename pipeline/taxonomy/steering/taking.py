"""Layers that take some rows from their themes: those of a move, and of a theme that is added.

Such a layer places only those rows. Its sums have them for their new themes, and with the opposite
sign for their old ones.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from narrows.kernels.arrays import Ints, Labels, Mask
from narrows.model.taxonomy import Placement, State
from narrows.store.artifacts import Artifact
from narrows.store.taxonomy import layers
from narrows.taxonomy.layering import Totals, added_up, totals_of
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy

# Given a part, a block and its rows, it returns those that the layer takes, with their placement
# and the theme that each founds.
Take = Callable[[Taxonomy, int, int, Rows], tuple[Ints, Placement, Labels]]


def signed_totals(
    taxonomy: Taxonomy, part: int, block: int, rows: Ints, themes: Labels, is_distinct: Mask
) -> Totals:
    """Return what the last layer changes in the sums, given the new themes of a block's `rows`."""
    state = taxonomy.state
    before = Taxonomy(taxonomy.store, replace(state, layers=state.layers[:-1], merged={}))
    counts = taxonomy.alignment(part).rows(block).counts[rows]
    landmarks = taxonomy.fitted.landmark_columns
    gained, lost = (
        totals_of(taxonomy.fitted, counts, labels, is_distinct[rows], state.next_id, landmarks)
        for labels in (themes, before.placement(part, block).theme[rows])
    )
    return Totals(gained.sums.minus(lost.sums), gained.repeats - lost.repeats)


def save_signed(taxonomy: Taxonomy, key: str, totals: Totals) -> Artifact:
    sums, repeats = totals
    is_changed = (sums.sizes != 0) | (repeats != 0) | (np.diff(sums.weights.indptr) > 0)
    leaves = np.flatnonzero(is_changed)
    changed = sums.only(leaves)
    return layers.save_sums(
        taxonomy.store, key, leaves, changed, layers.NO_COLUMNS, taxonomy.length, repeats[leaves]
    )


def _take_from(before: Taxonomy, after: State, take: Take, part: int, block: int) -> Totals:
    taxonomy = Taxonomy(before.store, after)
    taxonomy.vocabulary = before.vocabulary  # The new layer has no sums to read it from yet.
    rows, placement, holders = take(taxonomy, part, block, before.alignment(part).rows(block))
    key = layers.block_key(after.layers[-1].key, after.parts[part].dataset, block)
    layers.save_placement(before.store, key, rows, placement, holders)
    is_distinct = before.datasets[part].distinct_in(block)
    return signed_totals(taxonomy, part, block, rows, placement.theme, is_distinct)


def store_layer(before: Taxonomy, after: State, take: Take, tasks: Tasks) -> None:
    """Store the placements and the sums of a state's last layer. Its lessons must be there."""
    layer = after.layers[-1]
    blocks = [block for block in before.blocks() if layer.places(*block)]
    calls = [partial(_take_from, before, after, take, *block) for block in blocks]
    save_signed(before, layer.key, added_up(tasks("Placing rows", calls)))


def without_examples(state: State, rows: Ints) -> State:
    """Return a state in which some rows that have left their themes no longer stand for them."""
    gone = set(rows.tolist())
    themes = {}
    for id, theme in state.themes.items():
        theme = theme._replace(examples=tuple(row for row in theme.examples if row not in gone))
        is_stale = theme.example_row in gone
        themes[id] = theme._replace(example="", example_row=-1) if is_stale else theme
    return replace(state, themes=themes)

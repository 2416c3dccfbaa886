"""Splitting a theme. Its layer places only the rows that had the theme among their best."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Ints, Labels
from narrows.methods.sequential.tree.objective import Params
from narrows.metrics.stability import support_among
from narrows.model.taxonomy import FEWEST_ROWS, Layer, Placement, Sums, Theme
from narrows.store.taxonomy import layers
from narrows.taxonomy.changes.change import Change, new_layer_key
from narrows.taxonomy.changes.discovery import clustered, supported_k, witnesses
from narrows.taxonomy.layering import examples_among, totals_of
from narrows.taxonomy.mixture import Mixture
from narrows.taxonomy.naming.naming import named
from narrows.taxonomy.placing import moves_of, too_small, with_first
from narrows.taxonomy.sums import sums_of
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import counted

MOST_PARTS = 4  # of a split that is given no k


class _Members(NamedTuple):
    """Some rows of a theme."""

    counts: csr_array
    numbers: Ints  # across the inputs
    originals: Ints  # the number of the row that each repeats, or else its own


def _members(taxonomy: Taxonomy, theme: int, part: int, block: int) -> _Members:
    dataset = taxonomy.datasets[part]
    span = dataset.spans[block]
    is_member = taxonomy.placement(part, block).theme == theme
    numbers = taxonomy.numbers_in(part, block)
    originals = np.where(dataset.distinct_in(block), numbers, dataset.originals(span))
    counts = taxonomy.alignment(part).rows(block).counts
    return _Members(counts[is_member], numbers[is_member], originals[is_member])


def _divided(
    taxonomy: Taxonomy, members: csr_array, holders: Labels, founders: Sums, fewest: int
) -> Labels:
    """Return each member's best part, with the member held out, as a new row would be."""
    k = len(founders.sizes)
    known = taxonomy.placer.background
    background = np.pad(known, (0, members.shape[1] - len(known)), constant_values=known.min())
    parts = Mixture(founders.weights, background)
    best = parts.choose(members, holders).best
    best = np.where(best < 0, holders.clip(min=0), best)
    staying = too_small(moves_of(holders, best, k), np.arange(k, dtype=np.int32), fewest)
    return np.where(np.isin(holders, staying), holders, best)


def _place_again(
    before: Taxonomy,
    after: Taxonomy,
    theme: int,
    part: int,
    block: int,
    new_ids: Labels,
    new_holders: Labels,
) -> None:
    """Give the members their new themes. The other rows only get a new runner-up."""
    whole = before.placement(part, block)
    touched = np.flatnonzero((whole.themes == theme).any(axis=1))
    old = whole.only(touched)
    is_member = old.theme == theme
    themes = old.theme.copy()
    themes[is_member] = new_ids
    holders = before.holders(part, block)[touched]
    holders[is_member] = new_holders
    scored = after.placer.place(after.alignment(part).rows(block).only(touched), holders)
    ranked = with_first(after.state.after_merges(scored.themes), themes)
    placement = Placement(ranked, np.where(is_member, scored.fit, old.fit))
    key = layers.block_key(after.state.layers[-1].key, after.state.parts[part].dataset, block)
    layers.save_placement(after.store, key, touched, placement, np.where(is_member, holders, -1))


def split(taxonomy: Taxonomy, wanted: int | str, k: int | None, tasks: Tasks) -> Change:
    """Divide a leaf's rows among k new themes below it. By default, held-out rows decide k."""
    state = taxonomy.state
    theme = state.find(wanted)
    if theme not in state.leaves:
        raise InputError(
            f"Theme {theme} has others below it. Split one of those, or merge it first."
        )
    blocks = taxonomy.blocks()
    gathering = [partial(_members, taxonomy, theme, *block) for block in blocks]
    counts, numbers_by_block, originals = zip(*tasks("Gathering rows", gathering), strict=True)
    members = vstack(counts, format="csr")
    numbers, originals = np.concatenate(numbers_by_block), np.concatenate(originals)
    is_distinct = numbers == originals
    distinct = members[is_distinct]
    size = distinct.shape[0]
    if not 2 <= (2 if k is None else k) <= size:
        noun = "row" if size == taxonomy.sizes[theme] else "distinct row"
        remedy = "Give `k` from 2 to that." if size > 1 else "That is too few to split."
        raise InputError(f"Theme {theme} has {counted(size, noun)}. {remedy}")
    if k is None:
        [supported] = tasks("Choosing k", [partial(supported_k, distinct)])
        k = min(MOST_PARTS, max(2, supported))
    fewest = Params.parse({"wanted_size": FEWEST_ROWS}).fewest_rows(size, k)
    founded = clustered(distinct, k, tasks, overcluster=2, min_size=fewest)
    fresh = witnesses(distinct, k, tasks, overcluster=2, min_size=fewest)
    supports = support_among(founded, (tree.leaf for tree in fresh)).tolist()
    k = int(founded.max()) + 1
    part_of = dict(zip(numbers[is_distinct].tolist(), founded.tolist(), strict=True))
    holders = np.array([part_of.get(number, -1) for number in originals.tolist()], np.int32)
    landmarks = taxonomy.fitted.landmark_columns
    founders = sums_of(distinct, founded, k, "counts", landmarks)
    [labels] = tasks(
        "Dividing rows", [partial(_divided, taxonomy, members, holders, founders, fewest)]
    )

    ids = state.next_id + np.arange(k, dtype=np.int32)
    now_split = (theme, *(old for old, now in state.merged.items() if now == theme))
    parts = tuple(range(len(state.parts)))
    layer = Layer(new_layer_key(), parts, replaces=now_split, founders=new_layer_key())
    sums, repeats = totals_of(taxonomy.fitted, members, labels, is_distinct, k, landmarks)
    store, length = taxonomy.store, taxonomy.length
    layers.save_sums(store, str(layer.founders), ids, founders, layers.NO_COLUMNS, length)
    layers.save_sums(store, layer.key, ids, sums, layers.NO_COLUMNS, length, repeats)
    themes = {**state.themes, theme: state.themes[theme]._replace(examples=())}
    examples = examples_among(taxonomy, distinct, founded, numbers[is_distinct])
    for new_id, support, typical in zip(ids.tolist(), supports, examples, strict=True):
        themes[new_id] = Theme(parent=theme, support=support, examples=typical)
    grown = replace(state, themes=themes, layers=(*state.layers, layer), next_id=int(ids[-1]) + 1)
    after = Taxonomy(store, grown)

    ends = np.cumsum([*map(len, numbers_by_block)])[:-1]
    by_block = np.split(ids[labels], ends), np.split(np.append(ids, -1)[holders], ends)
    placing = [
        partial(_place_again, taxonomy, after, theme, *block, *of_members)
        for block, *of_members in zip(blocks, *by_block, strict=True)
    ]
    list(tasks("Placing rows", placing))
    finished = named(Taxonomy(taxonomy.store, grown), tasks, with_encoder=False)
    titles = ", ".join(map(finished.title, ids.tolist()))
    return Change(finished, f"Split {state.title(theme)} into {titles}.")

"""Splitting a theme. Its layer places only the rows that had the theme among their best."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Ints, Labels
from narrows.model.taxonomy import Layer, Theme
from narrows.store.taxonomy import layers
from narrows.taxonomy.changes.change import Change, new_layer_key
from narrows.taxonomy.changes.discovery import clustered, supported_k
from narrows.taxonomy.layering import examples_among
from narrows.taxonomy.naming.naming import named
from narrows.taxonomy.sums import sums_of
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import counted

MOST_PARTS = 4  # of a split that is given no k


def _members(taxonomy: Taxonomy, theme: int, part: int, block: int) -> tuple[csr_array, Ints]:
    """Return a theme's rows in one block, and their numbers across the inputs."""
    dataset = taxonomy.datasets[part]
    is_member = taxonomy.placement(part, block).theme == theme
    numbers = dataset.position[dataset.spans[block]][is_member] + taxonomy.starts[part]
    return taxonomy.alignment(part).rows(block).counts[is_member], numbers


def _place_again(
    before: Taxonomy, after: Taxonomy, theme: int, part: int, block: int, new_ids: Labels
) -> None:
    old = before.placement(part, block)
    themes = old.theme.copy()
    themes[themes == theme] = new_ids
    touched = np.flatnonzero((old.themes == theme).any(axis=1))
    rows = after.alignment(part).rows(block).only(touched)
    placement = after.placer.place(rows, themes[touched], are_held=True)
    key = layers.block_key(after.state.layers[-1].key, after.state.parts[part].dataset, block)
    layers.save_placement(after.store, key, touched, placement)


def split(taxonomy: Taxonomy, wanted: int | str, k: int | None, tasks: Tasks) -> Change:
    """Divide a leaf's rows among k new themes below it. By default, held-out rows decide k."""
    state = taxonomy.state
    theme = state.find(wanted)
    if theme not in state.leaves:
        raise InputError(
            f"Theme {theme} has others below it. Split one of those, or merge it first."
        )
    size = taxonomy.sizes[theme]
    if not 2 <= (2 if k is None else k) <= size:
        raise InputError(f"Theme {theme} has {counted(size, 'row')}. Give `k` from 2 to that.")
    blocks = taxonomy.blocks()
    gathering = [partial(_members, taxonomy, theme, *block) for block in blocks]
    counts, numbers = zip(*tasks("Gathering rows", gathering), strict=True)
    members = vstack(counts, format="csr")
    if k is None:
        [supported] = tasks("Choosing k", [partial(supported_k, members)])
        k = min(MOST_PARTS, max(2, supported))
    labels = clustered(members, k, tasks, overcluster=2)

    ids = state.next_id + np.arange(labels.max() + 1, dtype=np.int32)
    now_split = (theme, *(old for old, now in state.merged.items() if now == theme))
    layer = Layer(new_layer_key(), tuple(range(len(state.parts))), replaces=now_split)
    sums = sums_of(members, labels, len(ids), "counts", taxonomy.fitted.landmark_columns)
    no_columns = layers.Vocabulary(np.empty(0, object), np.empty(0, bool))
    layers.save_sums(taxonomy.store, layer.key, ids, sums, no_columns, taxonomy.length)
    themes = {**state.themes, theme: state.themes[theme]._replace(examples=())}
    examples = examples_among(taxonomy, members, labels, np.concatenate(numbers))
    for new_id, typical in zip(ids.tolist(), examples, strict=True):
        themes[new_id] = Theme(parent=theme, examples=typical)
    grown = replace(state, themes=themes, layers=(*state.layers, layer), next_id=int(ids[-1]) + 1)
    after = Taxonomy(taxonomy.store, grown)

    ids_by_block = np.split(np.append(ids, -1)[labels], np.cumsum([*map(len, numbers)])[:-1])
    placing = [
        partial(_place_again, taxonomy, after, theme, *block, new_ids)
        for block, new_ids in zip(blocks, ids_by_block, strict=True)
    ]
    list(tasks("Placing rows", placing))
    finished = named(Taxonomy(taxonomy.store, grown), tasks)
    parts = ", ".join(map(finished.title, ids.tolist()))
    return Change(finished, f"Split {state.title(theme)} into {parts}.")

"""Renaming, merging, splitting and dropping themes. Each moves only the rows that it names."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.model.themes import Part, Placement, Profile, Sums, ThemeState
from narrows.store.datasets import open_dataset
from narrows.store.root import Store
from narrows.themes.description import Theme, phrases_of, tabulate, tree_of
from narrows.themes.discovery import clustered, supported_k
from narrows.themes.placing import Placer, blocks_of, landmark_columns
from narrows.themes.terms import sums_of
from narrows.wording import counted

MAX_NAME = 200
MOST_PARTS = 4  # of a split that is given no k
Edit = tuple[ThemeState, str]  # the next state, and a sentence that says what changed


def _titled(state: ThemeState, theme: int) -> str:
    return f"{theme} ({state.tables.names()[theme]})"


def _constant(placement: Placement) -> Placement:
    return placement


def _moved(
    store: Store, state: ThemeState, profile: Profile, themes: Sequence[Labels]
) -> list[Part]:
    """Return the parts with their rows in the given themes, and the fits and runners-up there."""
    placer, parts = Placer(profile), []
    for part, own in zip(state.parts, themes, strict=True):
        placement = placer.describe(
            blocks_of(open_dataset(store, part.dataset), profile.columns), own
        )[0]
        parts.append(part._replace(placement=partial(_constant, placement)))
    return parts


def _without(tree: dict[int, Theme], gone: set[int], leaves: set[int]) -> dict[int, Theme]:
    """Remove some themes, and every group that then has none of the `leaves` below it."""
    kept: set[int] = set()
    for theme in leaves - gone:
        while theme >= 0:
            kept.add(theme)
            theme = tree[theme].parent
    return {theme: own for theme, own in tree.items() if theme in kept}


def rename(state: ThemeState, wanted: int | str, name: str) -> Edit:
    theme, name, names = state.tables.find(wanted), " ".join(name.split()), state.tables.names()
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or re.fullmatch(r"#?\d+", name):
        raise InputError(
            f"A name has 1 to {MAX_NAME} printable characters, and is not just a number."
        )
    for other in names.keys() - {theme}:
        if names[other].casefold() == name.casefold():
            raise InputError(
                f"Theme {other} already has the name {name!r}. Merge them, or give another."
            )
    themes = state.tables.themes | {"name": np.array([*(names | {theme: name}).values()], object)}
    change = f"Renamed {_titled(state, theme)} to {name}."
    return state._replace(tables=state.tables._replace(themes=themes)), change


def merge(store: Store, state: ThemeState, wanted: Sequence[int | str]) -> Edit:
    """Make one leaf of some themes and all below them. It has the first one's id and name."""
    named, below = [*dict.fromkeys(map(state.tables.find, wanted))], state.tables.leaves_below()
    leaves, tree, profile = (
        {leaf for theme in named for leaf in below[theme]},
        tree_of(state.tables),
        state.profile(),
    )
    if len(leaves) < 2:
        raise InputError("Name two or more themes to merge, or one that has others below it.")
    target = named[0]
    parent = tree[target].parent
    while parent >= 0 and any(_is_within(tree, parent, theme) for theme in named):
        parent = tree[parent].parent
    tree[target] = Theme(parent, tree[target].name)
    tree = _without(tree, leaves - {target}, {*state.tables.leaves(), target})
    renamed = np.append(np.arange(state.next_id, dtype=np.int32), np.int32(-1))
    renamed[[*leaves]] = target
    ids, rows = np.unique(renamed[profile.leaves], return_inverse=True)
    sums = profile.sums.pooled(csr_array((np.ones(len(rows)), (rows, np.arange(len(rows))))))
    profile = profile._replace(leaves=ids.astype(np.int64), sums=sums)
    parts = _moved(store, state, profile, [renamed[part.placement().theme] for part in state.parts])
    change = f"Merged {', '.join(_titled(state, theme) for theme in named)} as {target}."
    return ThemeState(tabulate(tree, profile), parts, state.next_id, lambda: profile), change


def _is_within(tree: dict[int, Theme], theme: int, outer: int) -> bool:
    while theme not in (outer, -1):
        theme = tree[theme].parent
    return theme == outer


def drop(state: ThemeState, wanted: int | str) -> Edit:
    """Remove a theme and all below it. Its rows get -1, and so will new rows that are like them."""
    theme, tree = state.tables.find(wanted), tree_of(state.tables)
    tree = _without(tree, {*state.tables.leaves_below()[theme]}, {*state.tables.leaves()})
    if not tree:
        raise InputError("That would leave no theme at all.")
    rows = state.tables.themes["size"][state.tables.themes["theme"] == theme].sum()
    change = f"Dropped {_titled(state, theme)}, which had {counted(rows, 'row')}."
    return state._replace(tables=tabulate(tree, state.profile())), change


def split(store: Store, state: ThemeState, wanted: int | str, k: int | None = None) -> Edit:
    """Divide a leaf's rows among k new themes below it. By default, held-out rows decide k."""
    theme, tree, profile = state.tables.find(wanted), tree_of(state.tables), state.profile()
    if theme not in state.tables.leaves():
        raise InputError(
            f"Theme {theme} has others below it. Split one of those, or merge it first."
        )
    datasets = [open_dataset(store, part.dataset) for part in state.parts]
    themes = [part.placement().theme for part in state.parts]
    members = vstack([
        rows.counts[own[rows.span] == theme]
        for dataset, own in zip(datasets, themes, strict=True)
        for rows in blocks_of(dataset, profile.columns)
    ], format="csr")  # fmt: skip
    if not 2 <= (2 if k is None else k) <= members.shape[0]:
        raise InputError(
            f"Theme {theme} has {counted(members.shape[0], 'row')}. Give `k` from 2 to that."
        )
    labels = clustered(members, k or min(MOST_PARTS, max(2, supported_k(members))), overcluster=2)
    ids, is_kept = state.next_id + np.arange(labels.max() + 1), profile.leaves != theme
    old, new = profile.sums, sums_of(members, labels, len(ids), landmark_columns(datasets[0]))
    tables = (vstack([a[is_kept], b], format="csr") for a, b in zip(old[1:], new[1:], strict=True))
    sums = Sums(np.append(old.sizes[is_kept], new.sizes), *tables)
    profile = profile._replace(leaves=np.append(profile.leaves[is_kept], ids), sums=sums)
    every = np.concatenate(themes)
    sampled, is_member = np.full(len(every), -1, np.int32), every == theme
    every[is_member], sampled[is_member] = ids[labels], labels + is_kept.sum()
    phrases = phrases_of(datasets, sampled, len(profile.leaves), profile.columns)
    described = tabulate(tree | dict.fromkeys(ids.tolist(), Theme(theme)), profile, phrases)
    parts = _moved(store, state, profile, np.split(every, np.cumsum([*map(len, themes)])[:-1]))
    after = ThemeState(described, parts, int(ids[-1]) + 1, lambda: profile)
    return after, f"Split {_titled(state, theme)} into {', '.join(_titled(after, t) for t in ids)}."

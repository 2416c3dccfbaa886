"""Making a team's corrections again in a new fit: its own themes, its parents and its moves."""

from dataclasses import replace

import numpy as np

from narrows.kernels.arrays import Hashes
from narrows.model.taxonomy import BY_PERSON, TOP, State, Theme
from narrows.taxonomy.digests import Digests, among, digests_of_block
from narrows.taxonomy.naming.names import Namer
from narrows.taxonomy.steering.adding import with_theme
from narrows.taxonomy.steering.arranging import with_parent
from narrows.taxonomy.steering.labelled import best_leaves
from narrows.taxonomy.steering.moving import Moves, moved_rows, with_moves
from narrows.taxonomy.tasks import in_this_thread
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR, counted


def _identities(digests: Digests, by_id: bool) -> Hashes:
    return digests.ids if by_id else digests.words


def _old_moves(old: Taxonomy, new: Taxonomy) -> dict[bool, dict[int, int]]:
    """Return the theme of each moved row: by the digest of its id, or else of its words."""
    themes: dict[bool, dict[int, int]] = {True: {}, False: {}}
    for (part, block), rows in moved_rows(old).items():
        dataset = old.datasets[part]
        by_id = not (dataset.is_numbered or new.fitted.is_numbered)
        digests = digests_of_block(dataset, block, new.fitted, old.state.parts[part])
        now = old.state.live(old.placement(part, block).theme[rows])
        identities = _identities(digests, by_id)[rows]
        themes[by_id].update(
            zip(identities[now >= 0].tolist(), now[now >= 0].tolist(), strict=True)
        )
    return themes


def _as_top_leaf(state: State, theme: Theme) -> Theme:
    name = Namer(list(state.names.values())).name(iter([theme.name.split(SEPARATOR)]))
    return theme._replace(name=name, parent=TOP, support=None, example="", example_row=-1)


def _with_own_themes(old: State, new: Taxonomy, targets: set[int]) -> Taxonomy:
    """Add the leaves that people added or moved rows to, if the fit has not found them."""
    for id in old.leaves:
        theme = old.themes[id]
        is_added = bool(theme.code) and theme.named_by == BY_PERSON
        if (is_added or id in targets) and id not in new.state.themes:
            state = with_theme(new, id, _as_top_leaf(new.state, theme), in_this_thread)
            new = Taxonomy(new.store, state)
    return new


def _with_given_parents(old: State, new: State) -> State:
    """Go from the leaves up, so that a group which is made again then gets its own parent."""
    made: set[int] = set()
    filled = {theme.parent for theme in old.themes.values() if theme.is_parent_given} - {TOP}
    for id in sorted(old.themes, key=lambda theme: -len(old.path(theme))):
        parent = old.themes[id].parent
        is_given = old.themes[id].is_parent_given or parent in filled
        if id not in new.themes or not (is_given or id in made):
            continue
        if parent != TOP and parent not in new.themes:
            if parent in filled:
                group = _as_top_leaf(new, old.themes[parent])
                new = with_parent(new, [id], parent, group._replace(examples=()))
                made.add(parent)
        elif parent in new.children and id not in new.path(parent):
            new = with_parent(new, [id], parent)
    return new


def _new_moves(new: Taxonomy, old_moves: dict[bool, dict[int, int]]) -> tuple[Moves, int]:
    """Find the moved rows in a new fit, and count those that it lacks."""
    moves: Moves = {}
    seen: set[int] = set()
    for block in range(len(new.fitted.spans)):
        digests = digests_of_block(new.fitted, block, new.fitted)
        theme_of_row: dict[int, int] = {}
        for by_id, themes in old_moves.items():
            identities = _identities(digests, by_id)
            for row in np.flatnonzero(among(identities, np.array([*themes], np.uint64))).tolist():
                theme_of_row[row] = themes[int(identities[row])]
                seen.add(int(identities[row]))
        if theme_of_row:
            rows = new.alignment(0).rows(block).only(list(theme_of_row))
            leaves = best_leaves(new, rows, list(theme_of_row.values()))
            moves[0, block] = dict(zip(theme_of_row, leaves, strict=True))
    return moves, sum(map(len, old_moves.values())) - len(seen)


def restored(old: Taxonomy, fitted: State) -> tuple[State, list[str]]:
    """Return a new fit's state with the corrections of an old one, and lines that say so.

    The themes that match must have their old ids by now.
    """
    new = Taxonomy(old.store, fitted)
    old_moves = _old_moves(old, new)
    targets = {theme for themes in old_moves.values() for theme in themes.values()}
    new = _with_own_themes(old.state, new, targets)
    again = sorted(new.state.themes.keys() - fitted.themes.keys())
    lines = [f"Added again: {new.state.title(id)}" for id in again]
    state = new.state
    if targets:
        moves, missing = _new_moves(new, old_moves)
        if moves:
            state = with_moves(new, moves)
            lines.append(f"Kept {counted(sum(map(len, moves.values())), 'moved row')} in place.")
        if missing:
            lines.append(f"The input lacks {counted(missing, 'row')} that had been moved.")
    return replace(state, themes=_with_given_parents(old.state, state).themes), lines

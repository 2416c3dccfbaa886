"""Grouping themes, and hanging one below another. Neither reads a row."""

from collections.abc import Sequence
from dataclasses import replace

from narrows.errors import InputError
from narrows.model.taxonomy import BY_PERSON, TOP, State, Theme
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.changes.edits import free_name
from narrows.taxonomy.taxonomy import Taxonomy

NO_PARENT = "top", "none", "-1"  # These stand for the top of the tree, unless a theme has the name.


def with_parent(
    state: State, themes: Sequence[int], parent: int, new: Theme | None = None
) -> State:
    """Hang some themes below a group, which may be `new`. A group that is left empty goes."""
    tree = dict(state.themes) | ({parent: new} if new else {})
    for theme in themes:
        tree[theme] = tree[theme]._replace(parent=parent, is_parent_given=True)
    hung = replace(state, themes=tree)
    kept = {theme for leaf in state.leaves for theme in hung.path(leaf)}
    pruned = replace(state, themes={id: theme for id, theme in tree.items() if id in kept})
    final = dict(pruned.themes)
    for id, leaves in pruned.leaves_below.items():
        if leaves != state.leaves_below.get(id):  # No fit has found that group.
            final[id] = final[id]._replace(support=None)
    return replace(state, themes=final, next_id=max(state.next_id, parent + 1))


def group(taxonomy: Taxonomy, name: str, wanted: Sequence[int | str]) -> Change:
    """Put some themes into a new group, inside the smallest group that holds them all."""
    state = taxonomy.state
    name = free_name(state, TOP, name)
    members = list(dict.fromkeys(map(state.find, wanted)))
    if not members:
        raise InputError("Name the themes of the group.")
    above = {theme: state.path(theme)[1:] for theme in members}
    for theme, groups in above.items():
        if inside := set(groups).intersection(members):
            raise InputError(
                f"Theme {state.title(theme)} is already in {state.title(min(inside))}. Name only "
                "one of the two."
            )
    shared = [one for one in above[members[0]] if all(one in own for own in above.values())]
    new = Theme(shared[0] if shared else TOP, name, BY_PERSON)
    after = with_parent(state, members, state.next_id, new)
    listed = ", ".join(map(state.title, members))
    return Change(after, f"Grouped {listed} as {after.title(state.next_id)}.")


def _group_or_top(state: State, wanted: int | str | None) -> int:
    written = "top" if wanted is None else str(wanted).strip().casefold()
    is_a_name = wanted is not None and written in map(str.casefold, state.names.values())
    return TOP if written in NO_PARENT and not is_a_name else state.find(written)


def set_parent(taxonomy: Taxonomy, wanted: int | str, parent: int | str | None) -> Change:
    """Hang a theme, with all that is below it, in a group or at the top."""
    state = taxonomy.state
    theme = state.find(wanted)
    above = _group_or_top(state, parent)
    if theme in state.path(above):
        raise InputError(
            f"That would make a cycle, with {state.title(theme)} below itself. Name another parent."
        )
    if above not in state.children:
        raise InputError(
            f"Theme {state.title(above)} holds rows, and only a group can be a parent. The edit "
            "`group` makes one of both."
        )
    place = "at the top" if above == TOP else f"below {state.title(above)}"
    return Change(with_parent(state, [theme], above), f"Put {state.title(theme)} {place}.")

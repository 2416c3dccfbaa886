"""Renaming, merging and dropping themes. None of these reads a row, or stores one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from narrows.errors import InputError
from narrows.model.taxonomy import BY_PERSON, TOP, State, without_themes
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import NAME_RULE, as_name, counted, is_name


def namesake(names: Mapping[int, str], theme: int, name: str) -> int | None:
    """Return another theme that has a name, in any case, if there is one."""
    folded = name.casefold()
    others = (other for other in names if other != theme and names[other].casefold() == folded)
    return next(others, None)


def free_name(state: State, theme: int, name: str) -> str:
    """Return a name that a person gives a theme, or refuse it. A new theme is given as `TOP`."""
    name = as_name(name)
    if not is_name(name):
        raise InputError(NAME_RULE)
    if (other := namesake(state.names, theme, name)) is not None:
        remedy = "Give another." if theme == TOP else "Merge them, or give another."
        raise InputError(f"Theme {other} already has the name {name!r}. {remedy}")
    return name


def rename(taxonomy: Taxonomy, wanted: int | str, name: str) -> Change:
    state = taxonomy.state
    theme = state.find(wanted)
    name = free_name(state, theme, name)
    renamed = state.themes[theme]._replace(name=name, named_by=BY_PERSON)
    after = replace(state, themes={**state.themes, theme: renamed})
    return Change(after, f"Renamed {state.title(theme)} to {name}.")


def merge(taxonomy: Taxonomy, wanted: Sequence[int | str]) -> Change:
    """Make one leaf of some themes and all below them. It has the first one's id and name."""
    state = taxonomy.state
    named = list(dict.fromkeys(map(state.find, wanted)))
    leaves = {leaf for theme in named for leaf in state.leaves_below[theme]}
    if len(leaves) < 2:
        raise InputError("Name two or more themes to merge, or one that has others below it.")
    target = named[0]
    outermost = [theme for theme in state.path(target) if theme in named][-1]
    parent = state.themes[outermost].parent
    examples = [row for theme in named for row in taxonomy.examples(theme)]
    joined = state.themes[target]._replace(parent=parent, support=None, examples=(*examples,))
    inside = [state.themes[id] for id in state.themes if set(state.path(id)).intersection(named)]
    codes = {code for theme in inside for code in (theme.code, *theme.merged_codes)}
    joined = joined._replace(merged_codes=tuple(sorted(codes - {"", joined.code})))
    has_grown = leaves != set(state.leaves_below[target])
    if has_grown and not joined.is_description_given:  # A model's was of fewer rows.
        joined = joined._replace(description="")
    groups = {group: state.themes[group] for group in state.path(parent)}
    themes = without_themes(state, leaves) | groups | {target: joined}
    merged = {old: target if now in leaves else now for old, now in state.merged.items()}
    merged |= dict.fromkeys(leaves - {target}, target)
    sentence = f"Merged {', '.join(map(state.title, named))} as {target}."
    return Change(replace(state, themes=themes, merged=merged), sentence)


def drop(taxonomy: Taxonomy, wanted: int | str) -> Change:
    """Remove a theme and all below it. Its rows get -1, and so will new rows that are like them."""
    state = taxonomy.state
    theme = state.find(wanted)
    themes = without_themes(state, state.leaves_below[theme])
    if not themes:
        raise InputError("That would leave no theme at all.")
    sentence = f"Dropped {state.title(theme)}, which had {counted(taxonomy.sizes[theme], 'row')}."
    return Change(replace(state, themes=themes), sentence)

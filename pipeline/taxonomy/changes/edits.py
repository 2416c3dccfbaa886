"""Renaming, merging and dropping themes. None of these reads a row, or stores one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from narrows.errors import InputError
from narrows.model.taxonomy import BY_PERSON, without_themes
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import counted

MAX_NAME = 200


def as_name(text: str) -> str:
    return " ".join(text.split())


def is_name(name: str) -> bool:
    """Say whether a theme may have a name, be it from a person or from a language model."""
    return 0 < len(name) <= MAX_NAME and name.isprintable() and not re.fullmatch(r"#?\d+", name)


def namesake(names: Mapping[int, str], theme: int, name: str) -> int | None:
    """Return another theme that has a name, in any case, if there is one."""
    folded = name.casefold()
    others = (other for other in names if other != theme and names[other].casefold() == folded)
    return next(others, None)


def rename(taxonomy: Taxonomy, wanted: int | str, name: str) -> Change:
    state = taxonomy.state
    theme = state.find(wanted)
    name = as_name(name)
    if not is_name(name):
        raise InputError(
            f"A name has 1 to {MAX_NAME} printable characters, and is not just a number."
        )
    if (other := namesake(state.names, theme, name)) is not None:
        raise InputError(
            f"Theme {other} already has the name {name!r}. Merge them, or give another."
        )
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
    if leaves != set(state.leaves_below[target]):  # Its description was of fewer rows.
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

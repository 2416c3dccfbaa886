"""Giving themes a language model's names and descriptions, and taking all those away again."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from narrows.model.taxonomy import BY_MODEL, State, Theme
from narrows.store.taxonomy.answers import Outcome
from narrows.store.taxonomy.history import NAMING, History
from narrows.taxonomy.changes.edits import namesake
from narrows.taxonomy.naming.names import Namer
from narrows.taxonomy.naming.naming import new_names
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR, TITLE


def _is_as_left(theme: Theme | None, name: str, description: str) -> bool:
    """A person's new name for a theme that has its description is no reason to ask again."""
    if theme is None or theme.description != description:
        return False
    return theme.name == name or bool(theme.is_name_given and description)


def unsettled(state: State, outcomes: Iterable[Outcome]) -> list[int]:
    """List the themes that are not as any naming left them. One that was undone does not count."""
    settled: set[int] = set()
    for outcome in outcomes:
        standing = [id for id, *left in outcome if _is_as_left(state.themes.get(id), *left)]
        themes = (state.themes[id] for id in standing)
        if any(theme.named_by == BY_MODEL or theme.description for theme in themes):
            settled.update(standing)
    return sorted(state.themes.keys() - settled)


def _members(state: State, theme: int) -> set[int]:
    """Return the leaves below a theme, with all that were merged into those."""
    leaves = set(state.leaves_below[theme])
    return leaves | {old for old, now in state.merged.items() if now in leaves}


def named_by_model(
    asked: State, state: State, replies: Mapping[int, tuple[str, str]]
) -> dict[int, Theme]:
    """Return the themes of `state` that have a reply, each with that name and description.

    The replies are about the state `asked`, which others may have edited since. A person's name
    stays, and so does that of a theme whose new name is empty or another's.
    """
    standing = state.themes.keys() & replies.keys()
    same = [id for id in sorted(standing) if _members(state, id) == _members(asked, id)]
    open_to_change = (id for id in same if not state.themes[id].is_name_given)
    new = {id: replies[id][0] for id in open_to_change if replies[id][0]}
    while True:  # A theme that falls back to its old name may take that from another.
        names = state.names | new
        clashing = [id for id in new if namesake(names, id, new[id]) is not None]
        if not clashing:
            break
        del new[clashing[-1]]
    themes = {}
    for id in same:
        theme = state.themes[id]
        if not theme.is_description_given:
            theme = theme._replace(description=replies[id][1])
        themes[id] = theme._replace(name=new[id], named_by=BY_MODEL) if id in new else theme
    return themes


def has_asked_model(history: History) -> bool:
    return any(revision.kind == NAMING for revision in history.entries.values())


def _plain_themes(history: History) -> dict[tuple[int, str], Theme]:
    """Return a theme with a plain name for each id and name from a model.

    That is the last plain name that the theme had, or else a new one from its terms.
    """
    plain: dict[tuple[int, str], Theme] = {}
    last_plain: dict[tuple[int, int], Theme] = {}  # by line and id
    for revision in history.unpruned():
        state = history.state(revision)
        unnamed = {}
        for id, theme in state.themes.items():
            if theme.named_by != BY_MODEL and not theme.is_name_given:
                last_plain[revision.line, id] = theme
            elif theme.named_by == BY_MODEL and (id, theme.name) not in plain:
                if (revision.line, id) in last_plain:
                    plain[id, theme.name] = last_plain[revision.line, id]
                else:
                    unnamed[id] = theme._replace(name="")
        if unnamed:
            taxonomy = Taxonomy(history.store, replace(state, themes={**state.themes, **unnamed}))
            for id, theme in new_names(taxonomy, by_phrases=False).items():
                plain[id, state.names[id]] = theme
    return plain


def _plain_state(plain: Mapping[tuple[int, str], Theme], state: State) -> State:
    namer = Namer([theme.name for theme in state.themes.values() if theme.named_by != BY_MODEL])
    themes = {}
    for id, theme in state.themes.items():
        if theme.named_by == BY_MODEL:
            earlier = plain[id, theme.name]
            name = namer.name(iter([earlier.name.split(SEPARATOR)]))
            theme = theme._replace(name=name, named_by=earlier.named_by)
        themes[id] = theme if theme.is_description_given else theme._replace(description="")
    return replace(state, themes=themes)


def remove_model_names(history: History) -> None:
    """Take a model's names and descriptions out of every revision, and out of the log.

    A pruned revision's sentence may quote a name that no state has any more. So the log keeps only
    the names that are known to be no model's.
    """
    states = map(history.state, history.unpruned())
    themes = (theme for state in states for theme in state.themes.values())
    harmless = {theme.name for theme in themes if theme.named_by != BY_MODEL}

    def scrubbed_title(title: re.Match[str]) -> str:
        return title[0] if title[0] in harmless else "forgotten"

    plain_state = partial(_plain_state, _plain_themes(history))
    history.rewrite(plain_state, partial(TITLE.sub, scrubbed_title))

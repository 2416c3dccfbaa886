"""Carrying a team's work over to a new fit: the ids, the given names, and the edits."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.model.taxonomy import BY_MODEL, BY_PERSON, TOP, State, Theme, without_themes
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.matching import Matching, match
from narrows.taxonomy.naming.names import Namer
from narrows.taxonomy.steering.restoring import restored
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR, counted

LEAST_JACCARD = 0.3  # of a theme and the one whose id it takes
PERSON_WEIGHT = 1.5  # Where two themes were merged, one that a person named counts for more.
_TITLES = {"kept": "kept", "merged": "merged", "split": "split", "new": "added", "gone": "gone"}


def _same_codes(old: State, new: State) -> list[tuple[int, int]]:
    """Pair each theme of a new codebook with the old one that had its name, then or now."""
    known = {theme.code.casefold(): id for id, theme in old.themes.items() if theme.code}
    known |= {theme.name.casefold(): id for id, theme in old.themes.items() if theme.is_name_given}
    codes = {theme.code.casefold(): id for id, theme in new.themes.items() if theme.code}
    return [(known[code], id) for code, id in codes.items() if code in known]


def _regrouped(new: State, old: State, matching: Matching) -> State:
    """Put the parts of each leaf that a person had named into a group, which can take its name."""
    coded = dict(_same_codes(old, new))
    for leaf, shares in zip(matching.old_leaves, matching.of_new, strict=True):
        parts = [matching.new_leaves[b] for b in np.flatnonzero(shares > 0.5)]
        is_named = leaf in old.themes and old.themes[leaf].is_name_given
        is_coded = leaf in coded or any(new.themes[part].code for part in parts)
        if is_named and not is_coded and len(parts) > 1 and parts not in new.leaves_below.values():
            group, parent = new.next_id, new.themes[parts[0]].parent
            themes = without_themes(new, parts) | {t: new.themes[t] for t in new.path(parent)}
            first = new.themes[parts[0]]
            themes[group] = first._replace(parent=parent, description="", support=None, examples=())
            themes |= {part: new.themes[part]._replace(parent=group) for part in parts}
            new = replace(new, themes=themes, next_id=group + 1)
    return new


def _holds(state: State, leaves: list[int]) -> Floats:
    """Return the (themes, leaves) table that has a 1 where a theme holds a leaf."""
    return np.array([np.isin(leaves, state.leaves_below[theme]) for theme in state.names], float)


def _heirs(
    old: Taxonomy, new: State, new_sizes: dict[int, int], matching: Matching
) -> dict[int, int]:
    """Return the old theme, leaf or group, whose id each new theme takes, if it takes one.

    The pairs are taken in the order of their Jaccard index.
    """
    old_shares = np.array([old.sizes[leaf] for leaf in matching.old_leaves], float)
    new_shares = np.array([new_sizes[leaf] for leaf in matching.new_leaves], float)
    old_holds = _holds(old.state, matching.old_leaves) * old_shares
    new_holds = _holds(new, matching.new_leaves) * new_shares
    of_old = old_holds @ (matching.of_old * matching.is_linked) @ (new_holds > 0).T
    of_new = (old_holds > 0) @ (matching.of_new * matching.is_linked) @ new_holds.T
    of_old /= old_holds.sum(axis=1, keepdims=True).clip(min=1)
    of_new /= new_holds.sum(axis=1).clip(min=1)
    jaccard = of_old * of_new / (of_old + of_new - of_old * of_new).clip(min=1e-12)
    old_ids, new_ids = list(old.state.names), list(new.names)

    def rank(pair: list[int]) -> tuple[float, bool]:
        before, after = old_ids[pair[0]], new_ids[pair[1]]
        weight = PERSON_WEIGHT if old.state.themes[before].is_name_given else 1
        is_other_kind = (before in old.state.children) != (after in new.children)
        return -round(weight * jaccard[pair[0], pair[1]], 9), is_other_kind

    similar = sorted(np.argwhere(jaccard >= LEAST_JACCARD).tolist(), key=rank)
    # A leaf that was simply kept has the first claim, even if its share has changed much.
    pairs: list[Any] = [link[1:3] for link in matching.links() if link.change == "kept"]
    pairs += [(old_ids[a], new_ids[b]) for a, b in similar]
    heirs = {after: before for before, after in dict(_same_codes(old.state, new)).items()}
    unclaimed = set(old_ids).difference(heirs.values())
    # A group that a person has filled is made again from its members.
    unclaimed -= {theme.parent for theme in old.state.themes.values() if theme.is_parent_given}
    for before, after in pairs:
        if before not in unclaimed or after not in new.themes or after in heirs:
            continue
        # A theme cannot bear two names that people gave.
        if not (new.themes[after].code and old.state.themes[before].is_name_given):
            heirs[after] = before
            unclaimed.remove(before)
    return heirs


def _unchanged(old: State, new: State, ids: dict[int, int], matching: Matching) -> set[int]:
    """Return the old themes of which a language model's words still hold.

    None does if rows were left out, since a model may quote one that `forget` can no longer find.
    """
    if matching.left_out:
        return set()
    kept = {
        before
        for change, before, after, _ in matching.links()
        if change == "kept" and after is not None and ids.get(after) == before
    }
    unchanged = set()
    for number, leaves in new.leaves_below.items():
        old_leaves = set(old.leaves_below.get(ids[number], ()))
        if old_leaves == {ids[leaf] for leaf in leaves} and old_leaves <= kept:
            unchanged.add(ids[number])
    return unchanged


def _renumbered(
    new: State, old: State, ids: dict[int, int], unchanged: set[int]
) -> dict[int, Theme]:
    """Give the new themes their ids, people's names, and a model's words for the `unchanged`."""
    given = {number: theme for number, theme in new.themes.items() if theme.code}
    for number in new.themes:
        if earlier := old.themes.get(ids[number]):
            is_standing = earlier.named_by == BY_MODEL and ids[number] in unchanged
            if earlier.named_by == BY_PERSON:
                given[number] = earlier
            elif earlier.is_name_given or is_standing:
                given.setdefault(number, earlier)
    namer = Namer([theme.name for theme in given.values()])
    themes = {}
    for number in new.names:
        theme = new.themes[number]._replace(parent=ids.get(new.themes[number].parent, TOP))
        earlier = old.themes.get(ids[number], Theme(TOP))
        if not theme.description and (ids[number] in unchanged or earlier.is_description_given):
            theme = theme._replace(
                description=earlier.description, is_description_given=earlier.is_description_given
            )
        if named := given.get(number):
            code = theme.code or named.code
            theme = theme._replace(name=named.name, named_by=named.named_by, code=code)
        else:
            theme = theme._replace(name=namer.name(iter([theme.name.split(SEPARATOR)])))
        themes[ids[number]] = theme
    return themes


def _changes(
    old: State, new: State, ids: dict[int, int], matching: Matching
) -> dict[str, list[str]]:
    """Return a line for each theme that was kept, merged, split or added, or is gone."""
    old_titles = {id: old.title(id) for id in old.themes}
    new_titles = {number: new.title(id) for number, id in ids.items() if id in new.themes}
    links = matching.links()

    def sources(after: int | None) -> str:
        return ", ".join(old_titles[a] for _, a, b, _ in links if b == after and a in old_titles)

    def parts(before: int | None) -> str:
        return ", ".join(new_titles[b] for _, a, b, _ in links if a == before and b in new_titles)

    lines: dict[str, list[str]] = {change: [] for change in _TITLES}
    for change, before, after, _ in links:
        if change in ("split", "gone") and before in old_titles:
            line = old_titles[before] + (f" into {parts(before)}" if change == "split" else "")
        elif change in ("kept", "merged", "new") and after in new_titles:
            line = new_titles[after] + (f" from {sources(after)}" if change == "merged" else "")
        else:
            continue  # It was dropped.
        if line not in lines[change]:
            lines[change].append(line)
    return lines


def _details(old: State, new: State, lines: dict[str, list[str]], left_out: int) -> Iterator[str]:
    for change, title in _TITLES.items():
        if change != "kept":
            yield from (f"{title.capitalize()}: {line}" for line in lines[change])
    for id, theme in old.themes.items():
        if theme.is_name_given and id not in new.themes:
            yield f"No theme matches {old.title(id)}, so none has that name now."
    if any(theme.named_by == BY_MODEL for theme in old.themes.values()):
        themes = new.themes.values()
        plain = sum(theme.named_by != BY_MODEL and not theme.is_name_given for theme in themes)
        if plain:
            yield f"No name from a model now fits {counted(plain, 'theme')}. `narrows name` asks."
    if left_out:
        yield f"Left out {counted(left_out, 'earlier row')} that {new.parts[0].name} does not have."
    yield "The edit `undo` takes all this back."


def carried_over(old: Taxonomy, fitted: Taxonomy) -> Change:
    """Return a new fit's state, in which each theme that matches an old one has that one's id."""
    matching = match(old, fitted, with_dropped=True)
    new = _regrouped(fitted.state, old.state, matching)
    was_dropped = [leaf not in old.state.themes for leaf in matching.old_leaves]
    dropped_share = matching.of_new[was_dropped].sum(axis=0)
    dropped = [matching.new_leaves[b] for b in np.flatnonzero(dropped_share > 0.5)]
    live = replace(new, themes=without_themes(new, dropped) or new.themes)
    ids = _heirs(old, live, fitted.sizes, matching)
    fresh = count(old.state.next_id)
    ids |= {
        number: next(fresh)
        for number in sorted({*fitted.state.themes, *new.themes, *new.layers[0].ids})
        if number not in ids
    }
    numbered = new.layers[0].ids or fitted.state.leaves
    layer = new.layers[0]._replace(ids=tuple(ids[leaf] for leaf in numbered))
    themes = _renumbered(live, old.state, ids, _unchanged(old.state, live, ids, matching))
    state = replace(live, themes=themes, layers=(layer,), next_id=next(fresh))
    lines = _changes(old.state, state, ids, matching)
    tally = ", ".join(f"{len(lines[change])} {title}" for change, title in _TITLES.items())
    state, corrections = restored(old, state)
    *changes, last = _details(old.state, state, lines, matching.left_out)
    details = [*changes, *corrections, last]
    return Change(state, f"Fitted again on {state.parts[0].name}: {tally}.", details)

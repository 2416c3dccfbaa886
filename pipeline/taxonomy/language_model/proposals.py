"""Naming a tree from the leaves up. At each level, the names that look alike are asked for again.

So a group's prompt has the final names of its parts.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from narrows.model.taxonomy import BY_MODEL, State
from narrows.taxonomy.changes.edits import namesake
from narrows.taxonomy.language_model.evidence import Evidence
from narrows.taxonomy.language_model.prompts import Subject, look_alike_prompt, theme_prompt
from narrows.taxonomy.language_model.replies import Reply, read_names, read_reply
from narrows.taxonomy.taxonomy import Taxonomy

LIKENESS = 0.9  # difflib's ratio of two names that look alike, with their words sorted
MOST_RENAMED = 8  # themes in one prompt
PART_PHRASES = 3  # They stand for a part of a group that has only its plain name.

# Given a title and some prompts, it returns each answer, or None if there is none.
Ask = Callable[[str, Sequence[str]], list[str | None]]


class Brief(NamedTuple):
    """All that the prompts are made from."""

    taxonomy: Taxonomy
    subject: Subject
    wanted: list[int]  # the themes to ask about
    evidence: Mapping[int, Evidence]


class Proposals(NamedTuple):
    replies: dict[int, Reply]  # A name is empty if it is a person's, or if no free one was given.
    unusable: list[int]  # the themes whose answer had no name
    failed: list[int]  # those with no answer


class _LookAlikes(NamedTuple):
    themes: list[int]
    taken: list[str]  # the names like theirs that cannot change


def _levels(state: State, themes: list[int]) -> list[list[int]]:
    """Sort themes by their height above their deepest leaf."""
    heights: dict[int, int] = defaultdict(int)
    for leaf in state.leaves:
        for height, theme in enumerate(state.path(leaf)):
            heights[theme] = max(heights[theme], height)
    present = sorted({heights[theme] for theme in themes})
    return [[theme for theme in themes if heights[theme] == height] for height in present]


def _sorted_words(name: str) -> str:
    return " ".join(sorted(re.findall(r"\w+", name.casefold())))


def _look_alikes(new: Mapping[int, str], taken: Sequence[str]) -> Iterator[_LookAlikes]:
    """Yield the sets of themes whose new names are like each other's, or like one that is taken."""
    sets: dict[str, _LookAlikes] = {}
    for name in taken:
        sets.setdefault(_sorted_words(name), _LookAlikes([], [])).taken.append(name)
    for theme, name in new.items():
        words = _sorted_words(name)
        [nearest] = get_close_matches(words, sets, n=1, cutoff=LIKENESS) or [words]
        sets.setdefault(nearest, _LookAlikes([], [])).themes.append(theme)
    for alike in sets.values():
        if len(alike.themes) + len(alike.taken) > 1:
            for start in range(0, len(alike.themes), MOST_RENAMED):
                yield alike._replace(themes=alike.themes[start : start + MOST_RENAMED])


class _Naming:
    def __init__(self, brief: Brief, ask: Ask) -> None:
        self._brief = brief
        self._ask = ask
        self._themes = brief.taxonomy.state.themes
        self.proposals = Proposals({}, [], [])
        changing = {theme for theme in brief.wanted if not self._is_given(theme)}
        names = brief.taxonomy.state.names
        self._final_names = {theme: names[theme] for theme in names if theme not in changing}

    def _is_given(self, theme: int) -> bool:
        return self._themes[theme].is_name_given

    def _as_part(self, theme: int) -> Reply:
        """Return a theme's name and description for the prompt of its group."""
        stored = self._themes[theme]
        reply = self.proposals.replies.get(theme, Reply("", stored.description))
        name = reply.name
        if not name and (stored.named_by == BY_MODEL or stored.is_name_given):
            name = stored.name
        name = name or ", ".join(self._brief.evidence[theme].phrases[:PART_PHRASES])
        return Reply(name, reply.description)

    def _prompt(self, theme: int) -> str:
        parts = [self._as_part(part) for part in self._brief.taxonomy.children.get(theme, [])]
        return theme_prompt(self._brief.subject, self._brief.evidence[theme], parts)

    def _first_names(self, title: str, level: list[int]) -> dict[int, str]:
        """Ask about each theme. Keep the descriptions, and return the names that are wanted."""
        answers = self._ask(title, [self._prompt(theme) for theme in level])
        names = {}
        for theme, answer in zip(level, answers, strict=True):
            reply = read_reply(answer or "")
            if answer is None:
                self.proposals.failed.append(theme)
            elif not reply.name:
                self.proposals.unusable.append(theme)
            else:
                self.proposals.replies[theme] = reply._replace(name="")
            if reply.name and not self._is_given(theme):
                names[theme] = reply.name
            else:
                self._final_names[theme] = self._themes[theme].name
        return names

    def _second_names(self, first: Mapping[int, str]) -> dict[int, str | None]:
        """Ask again about those that look alike. A name is None if the call failed."""
        sets = list(_look_alikes(first, sorted(self._final_names.values())))
        prompts = []
        for themes, taken in sets:
            shown = [(first[theme], self._brief.evidence[theme]) for theme in themes]
            prompts.append(look_alike_prompt(self._brief.subject, shown, taken))
        second: dict[int, str | None] = {}
        for alike, answer in zip(sets, self._ask("Renaming look-alikes", prompts), strict=True):
            if answer is None:
                second |= dict.fromkeys(alike.themes)
            else:
                second |= zip(alike.themes, read_names(answer, len(alike.themes)), strict=True)
        return second

    def name_level(self, title: str, level: list[int]) -> None:
        """Give each theme the first of its names that is free. The larger has the first choice."""
        first = self._first_names(title, level)
        second = self._second_names(first)
        replies = self.proposals.replies
        for theme in sorted(first, key=lambda theme: theme in second):
            choices = filter(None, (second.get(theme), first[theme]))
            free = (name for name in choices if namesake(self._final_names, theme, name) is None)
            name = next(free, "")
            self._final_names[theme] = name or self._themes[theme].name
            if name:
                replies[theme] = replies[theme]._replace(name=name)
            elif theme in second and second[theme] is None:
                del replies[theme]  # The next command asks again.
                self.proposals.failed.append(theme)
            else:  # An answer with another theme's name is likely to describe that one too.
                replies[theme] = Reply("", self._themes[theme].description)


def propose(brief: Brief, ask: Ask) -> Proposals:
    """Return a model's names and descriptions for the wanted themes."""
    state = brief.taxonomy.state
    largest_first = sorted(brief.wanted, key=lambda theme: (-brief.taxonomy.sizes[theme], theme))
    naming = _Naming(brief, ask)
    for level in _levels(state, largest_first):
        naming.name_level("Naming groups" if level[0] in state.children else "Naming themes", level)
    return naming.proposals

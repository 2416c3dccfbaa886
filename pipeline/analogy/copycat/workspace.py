"""The workspace: the letters of a problem, and the structures that have been built on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from narrows.analogy.copycat.coderack import Coderack
from narrows.analogy.copycat.slipnet import NUMBERS, Slipnet
from narrows.analogy.copycat.temperature import Temperature

if TYPE_CHECKING:
    from narrows.analogy.copycat.bonds import Bond
    from narrows.analogy.copycat.bridges import Bridge
    from narrows.analogy.copycat.groups import Group
    from narrows.analogy.copycat.rules import Rule

Rival = tuple["Structure", float]  # with the weight that it has in the fight


class Structure(ABC):
    """What a scout proposes, a second codelet tests, and a third builds if it beats its rivals."""

    space: "Workspace"

    @abstractmethod
    def strengths(self) -> tuple[float, float]:
        """Return its strength in itself, and that which its surroundings lend it."""

    @abstractmethod
    def concepts(self) -> Iterable[str | None]: ...

    @abstractmethod
    def is_possible(self) -> bool:
        """Return whether its parts still stand, and it has not been built already."""

    @abstractmethod
    def add(self) -> None: ...

    @abstractmethod
    def remove(self) -> None:
        """Break it, and all that rests on it."""

    def rivals(self) -> list[Rival]:
        return []

    def strength(self) -> float:
        inner, outer = self.strengths()
        return (inner * inner + outer * (100 - inner)) / 100

    def propose(self, urgency: float) -> None:
        self.space.coderack.post(self._test, urgency)

    def _test(self) -> None:
        if self.space.temperature.allows((strength := self.strength()) / 100):
            self.space.slipnet.notice(*self.concepts())
            self.space.coderack.post(self._build, strength)

    def _build(self) -> None:
        self.space.slipnet.notice(*self.concepts())
        if not self.is_possible():
            return
        rivals, own, prefer = self.rivals(), self.strength(), self.space.temperature.prefer
        if all(prefer((True, False), (own, r.strength() * weight)) for r, weight in rivals):
            for rival, _ in rivals:
                rival.remove()
            self.add()


class Thing:
    """A letter or a group, which covers its string from `start` up to `stop`."""

    def __init__(self, string: "String", start: int, stop: int, **descriptions: str) -> None:
        self.string, self.start, self.stop = string, start, stop
        self.descriptions = {name.replace("_", " "): own for name, own in descriptions.items()}
        self.parent: Group | None = None
        self.bridge: Bridge | None = None
        self.bonds: dict[str, Bond] = {}  # by the side that they are on
        self.members: list[Thing] = []
        self.importance, self.unbonded, self.unbridged = 0.0, 100.0, 100.0
        self.edges = ["left"] * (start == 0) + ["right"] * (stop == len(string.text))
        if self.spans:
            self.descriptions["position"] = (
                "whole" if "group_category" in descriptions else "single"
            )
        elif self.edges:
            self.descriptions["position"] = f"{self.edges[0]}most"

    def __str__(self) -> str:
        return f"{self.string.text[self.start : self.stop]}@{self.start + 1}"

    @property
    def spans(self) -> bool:
        return len(self.edges) == 2

    @property
    def stands(self) -> bool:
        return self in self.string.things

    def overlaps(self, other: "Thing") -> bool:
        return self.start < other.stop and other.start < self.stop

    def neighbours(self, side: str) -> list["Thing"]:
        things = self.string.things
        if side == "left":
            return [other for other in things if other.stop == self.start]
        return [other for other in things if other.start == self.stop]

    def is_distinguished_by(self, descriptor: str) -> bool:
        others = (own for own in self.string.things if not own.overlaps(self))
        return descriptor not in ("letter", "group", *NUMBERS) and not any(
            descriptor in other.descriptions.values() for other in others
        )


class String:
    def __init__(self, text: str) -> None:
        self.text = text
        self.letters = [
            Thing(self, n, n + 1, object_category="letter", letter_category=letter)
            for n, letter in enumerate(text)
        ]
        if len(text) % 2 and len(text) > 1:
            self.letters[len(text) // 2].descriptions["position"] = "middle"
        self.things = [*self.letters]
        self.bonds: list[Bond] = []
        self.groups: list[Group] = []


class Workspace:
    """All the state of one run."""

    def __init__(self, initial: str, modified: str, target: str, seed: int) -> None:
        self.temperature, self.slipnet = Temperature(seed), Slipnet()
        self.coderack = Coderack(self.temperature)
        self.strings = self.initial, self.target = String(initial), String(target)
        changes = [n for n, letter in enumerate(initial) if letter != modified[n]]
        self.changed = self.initial.letters[changes[0]]
        self.replacement = modified[changes[0]]
        self.bridges: list[Bridge] = []
        self.rule: Rule | None = None
        self.snagged: list[Thing] = []  # those that the rule could not be applied to

    @property
    def things(self) -> list[Thing]:
        return self.initial.things + self.target.things

    def structures(self) -> list[Structure]:
        own = [own for string in self.strings for own in (*string.bonds, *string.groups)]
        return [*own, *self.bridges]

    def post(self, scout: Callable[..., None], urgency: float, *arguments: str) -> None:
        self.coderack.post(partial(scout, self, *arguments), urgency)

    def relevant(self, thing: Thing) -> dict[str, str]:
        """Return those of a thing's descriptions whose category is in mind."""
        return {c: own for c, own in thing.descriptions.items() if self.slipnet.is_active(c)}

    def marks(self, thing: Thing) -> list[str]:
        """Return those of a thing's relevant descriptors that single it out in its string."""
        return [own for own in self.relevant(thing).values() if thing.is_distinguished_by(own)]

    def _importance(self, thing: Thing) -> float:
        own = sum(self.slipnet.activation[name] for name in self.relevant(thing).values())
        return own * (2 / 3 if thing.parent else 1) * (2 if thing is self.changed else 1)

    def assess(self) -> None:
        """Work out how important each thing is, and how far it is from being part of a whole."""
        for string in self.strings:
            raw = [*map(self._importance, string.things)]
            for thing, own in zip(string.things, raw, strict=True):
                thing.importance = 100 * own / sum(raw) if any(raw) else 0
                bonded = sum(bond.strength() for bond in thing.bonds.values())
                bonded /= 3 if thing.edges else 6
                bonded = thing.parent.strength() if thing.parent else bonded
                thing.unbonded = 0 if thing.spans else 100 - bonded
                thing.unbridged = 100 - (thing.bridge.strength() if thing.bridge else 0)

    def unhappiness(self) -> tuple[float, float]:
        """Return the weighted means of `unbonded` and `unbridged`."""
        weights = [thing.importance + 1e-9 for thing in self.things]
        unbonded = fmean([thing.unbonded for thing in self.things], weights)
        return unbonded, fmean([thing.unbridged for thing in self.things], weights)

    def rule_weakness(self) -> float:
        return 100 - (self.rule.strength() if self.rule else 0)

    def salient(self, things: list[Thing], to_bridge: bool = False) -> Thing:
        """Pick a thing. Bonds seek out the unhappy ones, and bridges the important ones."""

        def salience(own: Thing) -> float:
            if own in self.snagged:
                return 100
            if to_bridge:
                return 0.8 * own.importance + 0.2 * own.unbridged
            return 0.2 * own.importance + 0.8 * own.unbonded

        return self.temperature.prefer(things, [*map(salience, things)])


def local_support(alike: int, places: int) -> float:
    """Return the strength that some like structures lend, among so many places in a string."""
    return 100 * min(1, alike / places) ** 0.5 * 0.6 ** (1 / alike**3) if alike else 0.0

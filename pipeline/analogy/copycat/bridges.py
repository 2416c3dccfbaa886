"""Bridges between the things of the two strings, and the scouts that propose them."""

from dataclasses import dataclass, field
from itertools import combinations, product
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from narrows.analogy.copycat.slipnet import DEPTH, LINKS, OPPOSITE, SLIPS, Slipnet
from narrows.analogy.copycat.workspace import Rival, Structure, Thing, Workspace

if TYPE_CHECKING:
    from narrows.analogy.copycat.groups import Group

_BY_NUMBER = 0.8, 1.2, 1.6  # A bridge gains from having 1, 2 or more reasons,
_COHERENT = 2.5  # and from two that support each other.


class Mapping(NamedTuple):
    """A concept on the initial side, and the one that plays its part in the target."""

    category: str
    source: str
    destination: str

    @property
    def label(self) -> str | None:
        if self.source == self.destination:
            return "identity"
        return "opposite" if OPPOSITE.get(self.source) == self.destination else None

    def closeness(self, slipnet: Slipnet, by_depth: int) -> float:
        """A deep slippage is hard to make, with `by_depth` -1, but strong once made, with 1."""
        if self.label == "identity":
            return 100
        near = slipnet.association(self.label) if self.label else 100 - SLIPS[self[1:]]
        return near * (1 + by_depth * (DEPTH[self.source] / 100) ** 2)

    def agreement(self, other: "Mapping") -> int:
        """Return 1 if two mappings of related concepts have one label, -1 if they clash, or 0."""
        pairs = zip(self[1:], other[1:], strict=True)
        if not (self.label and other.label and any(a == b or (a, b) in LINKS for a, b in pairs)):
            return int(self == other)
        return 1 if self.label == other.label else -1


def mappings_of(ours: dict[str, str], theirs: dict[str, str]) -> list[Mapping]:
    found = (Mapping(c, own, theirs[c]) for c, own in ours.items() if c in theirs)
    return [own for own in found if own.source == own.destination or own[1:] in SLIPS]


def _edge_direction(thing: Thing) -> str | None:
    """Return the direction of the bond that leads inward from a thing at one edge."""
    bond = thing.bonds.get(OPPOSITE[thing.edges[0]]) if len(thing.edges) == 1 else None
    return bond.direction if bond else None


def _is_crossed(thing: Thing, direction: str | None, other: Thing) -> bool:
    """Return whether two ends are bridged although their strings are read toward only one."""
    if not (direction and len(thing.edges) == 1 and (theirs := _edge_direction(other))):
        return False
    return (direction == theirs) != (thing.edges == other.edges)


def crossed_bridges(things: list[Thing], direction: str | None) -> list["Bridge"]:
    """Return the bridges that would clash with reading some things in a direction."""
    bridged = [(own, own.bridge) for own in things if own.bridge]
    return [b for own, b in bridged if _is_crossed(own, direction, b.ends[b.ends[0] is own])]


@dataclass(eq=False)
class Bridge(Structure):
    space: Workspace
    ends: tuple[Thing, Thing]
    mappings: list[Mapping]
    flip: "tuple[Group, Group] | None" = None  # a group of the target, and its reading backward
    of_bonds: list[Mapping] = field(default_factory=list)

    def __str__(self) -> str:
        pairs = (f"{m.source} -> {m.destination}" for m in (*self.mappings, *self.of_bonds))
        return f"{self.ends[0]} -> {self.ends[1]}: {', '.join(pairs)}"

    def reasons(self) -> list[Mapping]:
        """Return the mappings that are in mind, and that single out both ends."""
        return [
            own
            for own in self.mappings
            if self.space.slipnet.is_active(own.category)
            and own.source != "whole"
            and all(map(Thing.is_distinguished_by, self.ends, own[1:]))
        ]

    def agreement(self, other: "Bridge") -> int:
        if any(a is b for a, b in zip(self.ends, other.ends, strict=True)):
            return -1
        found = [
            a.agreement(b)
            for a, b in product(self.mappings, other.mappings)
            if a.source not in ("letter", "group")
        ]
        return -1 if -1 in found else max(found, default=0)

    def _inner(self) -> float:
        if not (reasons := self.reasons()):
            return 0
        mean = fmean(own.closeness(self.space.slipnet, 1) for own in reasons)
        is_coherent = any(a.agreement(b) > 0 for a, b in combinations(reasons, 2))
        return min(100, mean * _BY_NUMBER[min(3, len(reasons)) - 1] * _COHERENT**is_coherent)

    def strengths(self) -> tuple[float, float]:
        allies = (own for own in self.space.bridges if self.agreement(own) > 0)
        return self._inner(), min(100, sum(own._inner() for own in allies))

    def concepts(self) -> list[str | None]:
        return [name for own in self.mappings for name in (*own, own.label)]

    def is_possible(self) -> bool:
        if (built := self.ends[0].bridge) and built.ends == self.ends:
            built.mappings += [own for own in self.mappings if own not in built.mappings]
            return False
        return self.ends[0].stands and (self.flip[0] if self.flip else self.ends[1]).stands

    def _span(self) -> int:
        return sum(end.stop - end.start for end in self.ends)

    def rivals(self) -> list[Rival]:
        clashing = (own for own in self.space.bridges if self.agreement(own) < 0)
        found: list[Rival] = [(own, own._span() / self._span()) for own in clashing]
        source, destination = self.ends
        if _is_crossed(source, _edge_direction(source), destination):
            found += [(bond, 2 / 3) for bond in destination.bonds.values() if bond.direction]
            found += [(destination.parent, 1)] if destination.parent else []
        return found + ([(self.flip[0], 1)] if self.flip else [])

    def add(self) -> None:
        if self.flip:
            for bond in self.flip[0].links:
                bond.remove()
            self.flip[1].add()
        if not all(end.stands for end in self.ends):  # It rested on a rival.
            return
        bonds = [
            end.members[0].bonds.get("right") if end.members[1:] else None for end in self.ends
        ]
        kinds = [{"facet": b.facet, "bond category": b.category} if b else {} for b in bonds]
        self.of_bonds = mappings_of(*kinds)
        self.space.bridges.append(self)
        self.ends[0].bridge = self.ends[1].bridge = self

    def remove(self) -> None:
        if self in self.space.bridges:
            self.space.bridges.remove(self)
            self.ends[0].bridge = self.ends[1].bridge = None


def slippages(space: Workspace) -> dict[str, str]:
    """Return what each concept has become. The changed letter's own bridge has the last word."""
    found = {}
    for bridge in sorted(space.bridges, key=lambda own: own is space.changed.bridge):
        for own in *bridge.mappings, *bridge.of_bonds:
            if own.label == "opposite":
                found[own.destination] = own.source
            if own.label != "identity" or bridge is space.changed.bridge:
                found[own.source] = own.destination
    return found


def _propose(space: Workspace, source: Thing, destination: Thing) -> None:
    if source.spans != destination.spans:
        return
    ours, slipnet = space.relevant(source), space.slipnet
    bridge = Bridge(space, (source, destination), mappings_of(ours, space.relevant(destination)))
    if not any(space.temperature.allows(m.closeness(slipnet, -1) / 100) for m in bridge.reasons()):
        return
    labels = {m.label for m in bridge.mappings if m.category in ("direction", "group category")}
    if source.spans and labels == {"opposite"} and not slipnet.is_active("opposite"):
        group = next(own for own in space.target.groups if own is destination)
        mappings = mappings_of(ours, space.relevant(flipped := group.flipped()))
        bridge = Bridge(space, (source, flipped), mappings, (group, flipped))
    bridge.propose(min(100, fmean([m.closeness(slipnet, 1) for m in bridge.reasons()] or [0])))


def seek_bridge(space: Workspace) -> None:
    _propose(space, *(space.salient(own.things, to_bridge=True) for own in space.strings))


def seek_counterpart(space: Workspace) -> None:
    """Look in the target for what plays the part of an important thing."""
    things, chance = space.initial.things, space.temperature
    source = chance.prefer(things, [own.importance for own in things])
    if marks := space.marks(source):
        mark = chance.pick(marks, [DEPTH[own] for own in marks])
        mark = slippages(space).get(mark, mark)
        if found := [own for own in space.target.things if mark in space.relevant(own).values()]:
            _propose(space, source, space.salient(found, to_bridge=True))

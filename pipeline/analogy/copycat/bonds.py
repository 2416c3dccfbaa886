"""Bonds of sameness or succession between neighbours, and the scouts that propose them."""

from dataclasses import dataclass, replace

from narrows.analogy.copycat.bridges import crossed_bridges
from narrows.analogy.copycat.slipnet import OPPOSITE, relation
from narrows.analogy.copycat.workspace import Rival, Structure, Thing, Workspace, local_support

FACETS = "letter category", "length"


@dataclass(eq=False)
class Bond(Structure):
    space: Workspace
    left: Thing
    right: Thing
    facet: str
    category: str
    direction: str | None  # None for sameness

    def __str__(self) -> str:
        first, second = (
            (self.right, self.left) if self.direction == "left" else (self.left, self.right)
        )
        return f"{first} to {second}: {self.category} in {self.facet}"

    @property
    def kind(self) -> tuple[str, str, str | None]:
        return self.facet, self.category, self.direction

    def flipped(self) -> "Bond":
        """Return the same bond as read from its other end."""
        if not self.direction:
            return self
        return replace(self, category=OPPOSITE[self.category], direction=OPPOSITE[self.direction])

    def strengths(self) -> tuple[float, float]:
        inner = min(100, 11 * self.space.slipnet.association(self.category) ** 0.5)
        inner *= 1 if bool(self.left.members) == bool(self.right.members) else 0.7
        inner *= 1 if self.facet == "letter category" else 0.7
        string, span = self.left.string, self.right.stop - self.left.start
        alike = sum(
            own.kind[1:] == self.kind[1:] and own.right.start != self.right.start
            for own in string.bonds
        )
        return inner, local_support(alike, max(1, len(string.text) - span))

    def concepts(self) -> tuple[str | None, ...]:
        return *self.kind, *(own.descriptions[self.facet] for own in (self.left, self.right))

    def is_possible(self) -> bool:
        there = self.left.bonds.get("right")
        is_built = there and (there.right, there.kind) == (self.right, self.kind)
        return self.left.stands and self.right.stands and not is_built

    def rivals(self) -> list[Rival]:
        bonds = [b for b in (self.left.bonds.get("right"), self.right.bonds.get("left")) if b]
        groups = [g for g in self.left.string.groups if any(b in g.links for b in bonds)]
        found: list[Rival] = [(bond, 1) for bond in dict.fromkeys(bonds)]
        found += [(group, group.stop - group.start) for group in groups]
        return found + [
            (own, 1.5) for own in crossed_bridges([self.left, self.right], self.direction)
        ]

    def add(self) -> None:
        self.left.string.bonds.append(self)
        self.left.bonds["right"] = self.right.bonds["left"] = self

    def remove(self) -> None:
        if self in (string := self.left.string).bonds:
            for group in [group for group in string.groups if self in group.links]:
                group.remove()
            string.bonds.remove(self)
            del self.left.bonds["right"], self.right.bonds["left"]


def seek_bond(space: Workspace, wanted: str | None = None) -> None:
    """Relate a thing to a neighbour. `wanted` is a category or a direction that is in mind."""
    chance, things = space.temperature, space.things
    if wanted:  # It is likelier to be found where it has been found before.
        found = [1 + sum(wanted in bond.kind for bond in own.bonds) for own in space.strings]
        things = chance.pick(space.strings, found).things
    source = space.salient(things)
    sides = [wanted] if wanted in ("left", "right") else ["left", "right"]
    if not (neighbours := [own for side in sides for own in source.neighbours(side)]):
        return
    other = space.salient(neighbours)
    if not (facets := [f for f in FACETS if f in source.descriptions and f in other.descriptions]):
        return
    facet = chance.pick(facets, [space.slipnet.activation[name] + 50 for name in facets])
    if not (category := relation(source.descriptions[facet], other.descriptions[facet])):
        return
    left, right = sorted((source, other), key=lambda own: own.start)
    direction = None if category == "sameness" else "right" if source is left else "left"
    bond = Bond(space, left, right, facet, category, direction)
    for own in bond, bond.flipped():
        if wanted is None or wanted in own.kind:
            space.slipnet.notice(facet)
            return own.propose(own.strengths()[0])

"""Further descriptions of a thing, such as "last" for z, and the scouts that propose them."""

from dataclasses import dataclass

from narrows.analogy.copycat.slipnet import ALPHABETIC_POSITION, DEPTH, NUMBERS
from narrows.analogy.copycat.workspace import Structure, Thing, Workspace

_SUPPORT = 0, 20, 60, 90, 100  # by the number of other things that are described in the same way


@dataclass(eq=False)
class Description(Structure):
    space: Workspace
    thing: Thing
    category: str
    descriptor: str

    def strengths(self) -> tuple[float, float]:
        others = (own for own in self.thing.string.things if not own.overlaps(self.thing))
        support = _SUPPORT[min(4, sum(self.category in own.descriptions for own in others))]
        return DEPTH[self.descriptor], (support + self.space.slipnet.activation[self.category]) / 2

    def concepts(self) -> tuple[str, str]:
        return self.category, self.descriptor

    def is_possible(self) -> bool:
        return self.thing.stands and self.category not in self.thing.descriptions

    def add(self) -> None:
        self.thing.descriptions[self.category] = self.descriptor

    def remove(self) -> None:
        del self.thing.descriptions[self.category]


def descriptor_of(thing: Thing, category: str) -> str | None:
    if category == "alphabetic position":
        return ALPHABETIC_POSITION.get(thing.descriptions.get("letter category", ""))
    if category == "length":
        return str(len(thing.members)) if str(len(thing.members)) in NUMBERS else None
    sides = (thing.neighbours(side) for side in ("left", "right"))
    return "middle" if all(any(n.edges and not n.parent for n in own) for own in sides) else None


def describe_as(space: Workspace, category: str) -> None:
    """Try a category that is in mind on some thing."""
    thing = space.salient(space.things)
    if descriptor := descriptor_of(thing, category):
        Description(space, thing, category, descriptor).propose(space.slipnet.activation[category])


def notice_property(space: Workspace) -> None:
    """Follow the long link from a letter to its place in the alphabet."""
    thing, category = space.salient(space.things, to_bridge=True), "alphabetic position"
    if (descriptor := descriptor_of(thing, category)) and space.temperature.allows(0.25):
        Description(space, thing, category, descriptor).propose(space.slipnet.activation[category])

"""Groups of things that like bonds join, and the scouts that propose them."""

from narrows.analogy.copycat.bonds import Bond
from narrows.analogy.copycat.bridges import crossed_bridges
from narrows.analogy.copycat.descriptions import descriptor_of
from narrows.analogy.copycat.slipnet import GROUP_OF
from narrows.analogy.copycat.workspace import Rival, Structure, Thing, Workspace, local_support

_BY_LENGTH = 5, 20, 60, 90  # the strength of a group of 1, 2, 3 or more things


class Group(Thing, Structure):
    def __init__(self, space: Workspace, members: list[Thing], links: list[Bond]) -> None:
        """`links` are the bonds between the members. A single letter has none."""
        self.space, self.links, first = space, links, members[0]
        self.kind = links[0].kind if links else ("letter category", "sameness", None)
        facet, category, direction = self.kind
        super().__init__(
            first.string,
            first.start,
            members[-1].stop,
            object_category="group",
            group_category=GROUP_OF[category],
        )
        self.members = members
        if direction:
            self.descriptions["direction"] = direction
        elif facet == "letter category":
            self.descriptions[facet] = first.descriptions[facet]
        if not self.edges and descriptor_of(self, "position"):
            self.descriptions["position"] = "middle"
        # People notice the length of a short group, and of any while lengths are in mind.
        surprise = len(members) ** 3 * (1 - space.slipnet.activation["length"] / 100)
        length = descriptor_of(self, "length")
        if length and (not links or space.temperature.allows(0.5**surprise)):
            self.descriptions["length"] = length

    def summary(self) -> str:
        facet, category, direction = self.kind
        going = f", going {direction}" if direction else ""
        return f"{self}: {category} in {facet}{going}"

    def flipped(self) -> "Group":
        return Group(self.space, self.members, [bond.flipped() for bond in self.links])

    def support(self) -> tuple[int, float]:
        """Return the number of like groups in the string, and the strength that they lend."""
        alike = [g for g in self.string.groups if g.kind == self.kind and not g.overlaps(self)]
        others = sum(not own.parent and not own.overlaps(self) for own in self.string.things)
        return len(alike), local_support(len(alike), max(1, others))

    def strengths(self) -> tuple[float, float]:
        bond = self.space.slipnet.association(self.kind[1])
        weight = bond**0.98 / 100
        inner = weight * bond + (1 - weight) * _BY_LENGTH[min(4, len(self.members)) - 1]
        return inner, 100 if self.spans else self.support()[1]

    def concepts(self) -> list[str | None]:
        return [*self.descriptions.values(), *self.kind[1:]]

    def is_possible(self) -> bool:
        is_built = any((g.members, g.kind) == (self.members, self.kind) for g in self.string.groups)
        return not is_built and all(
            [own.stands for own in self.members]
            + [(own := b.left.bonds.get("right")) and own.right is b.right for b in self.links]
        )

    def _displaced(self) -> list[Bond]:
        built = [(bond, bond.left.bonds.get("right")) for bond in self.links]
        return [there for bond, there in built if there and there.kind != bond.kind]

    def rivals(self) -> list[Rival]:
        found: list[Rival] = [(bond, 1 / len(self.links)) for bond in self._displaced()]
        for group in dict.fromkeys(own.parent for own in self.members if own.parent):
            is_alike = group.kind == self.kind
            found.append((group, len(group.members) / len(self.members) if is_alike else 1))
        return found + [(own, 1) for own in crossed_bridges(self.members, self.kind[2])]

    def add(self) -> None:
        for bond in self.links:
            if "right" not in bond.left.bonds:
                bond.add()
        self.links = [bond.left.bonds["right"] for bond in self.links]
        self.string.things.append(self)
        self.string.groups.append(self)
        for member in self.members:
            member.parent = self

    def remove(self) -> None:
        if self.stands:
            for resting in self.parent, self.bridge, *self.bonds.values():
                if resting:
                    resting.remove()
            self.string.things.remove(self)
            self.string.groups.remove(self)
            for member in self.members:
                member.parent = None


def _run_through(bond: Bond) -> list[Bond]:
    """Return the longest row of bonds around one that can all be read as of its kind."""
    links = [bond]
    for side in "left", "right":
        while found := (links[0].left if side == "left" else links[-1].right).bonds.get(side):
            if (own := found if found.kind == bond.kind else found.flipped()).kind != bond.kind:
                break
            links.insert(0 if side == "left" else len(links), own)
    return links


def _propose(space: Workspace, links: list[Bond]) -> None:
    group = Group(space, [links[0].left, *(bond.right for bond in links)], links)
    group.propose(links[0].strengths()[0])


def seek_group(space: Workspace, wanted: str) -> None:
    """Look around some thing for a group of a category or a direction that is in mind."""
    thing, wanted = space.salient(space.things), wanted.removesuffix(" group")
    if bonds := [bond for bond in thing.bonds.values() if wanted in bond.kind]:
        _propose(space, _run_through(space.temperature.random.choice(bonds)))
    elif wanted == "sameness" and not thing.members and not thing.parent:
        # A lone letter is a group only among other groups, and while their lengths are in mind.
        alike, support = (group := Group(space, [thing], [])).support()
        urge = support / 100 * space.slipnet.activation["length"] / 100
        if alike and space.temperature.allows(urge ** max(1, 4 // alike)):
            group.propose(100)


def seek_whole(space: Workspace) -> None:
    """Try to see a whole string as one group."""
    random = space.temperature.random
    if bonds := (string := random.choice(space.strings)).bonds:
        links = _run_through(random.choice(bonds))
        if (links[0].left.start, links[-1].right.stop) == (0, len(string.text)):
            _propose(space, links)

"""The rule that describes the change, its translation for the target, and its application."""

from dataclasses import dataclass

from narrows.analogy.copycat.bridges import slippages
from narrows.analogy.copycat.slipnet import DEPTH, LETTERS, RELATION, related
from narrows.analogy.copycat.workspace import Rival, Structure, Thing, Workspace


@dataclass
class Rule(Structure):
    space: Workspace
    descriptor: str
    change: str  # a relation, or a letter
    kind: str = "letter"
    facet: str = "letter category"

    def __str__(self) -> str:
        which = (
            f"{self.kind} {self.descriptor}"
            if self.descriptor in LETTERS
            else f"{self.descriptor} {self.kind}"
        )
        change = self.change if self.change in LETTERS else f"its {self.change}"
        return f"Replace the {self.facet} of the {which} by {change}."

    def strengths(self) -> tuple[float, float]:
        """A strong rule has deep terms of like depth, and names something that the target has."""
        bridge, depths = self.space.changed.bridge, (DEPTH[self.descriptor], DEPTH[self.change])
        if (
            bridge
            and self.translated().descriptor not in self.space.relevant(bridge.ends[1]).values()
        ):
            return 0, 0
        shared = ((100 - depths[0]) / 10) ** 1.4
        total = 18 * (sum(depths) / 2) ** 1.1 + 12 * (100 - abs(depths[0] - depths[1]))
        own = min(100, (total + shared * 100 * bool(bridge)) / (30 + shared))
        return own, own

    def concepts(self) -> tuple[str, str]:
        return self.descriptor, self.change

    def is_possible(self) -> bool:
        return self != self.space.rule

    def rivals(self) -> list[Rival]:
        return [(self.space.rule, 1)] if self.space.rule else []

    def add(self) -> None:
        self.space.rule = self

    def remove(self) -> None:
        self.space.rule = None

    def translated(self) -> "Rule":
        slipped = slippages(self.space)
        terms = self.descriptor, self.change, self.kind, self.facet
        return Rule(self.space, *(slipped.get(own, own) for own in terms))

    def subjects(self) -> list[Thing]:
        """Return the things of the target that the rule names."""
        things = self.space.target.things
        if len(self.space.target.text) == 1 and self.descriptor not in LETTERS:
            return things[:1]
        named = [
            own for own in things if {self.descriptor, self.kind} <= {*own.descriptions.values()}
        ]
        return [own for n, own in enumerate(named) if not any(map(own.overlaps, named[n + 1 :]))]

    def _changed(self, thing: Thing) -> str | None:
        text = thing.string.text[thing.start : thing.stop]
        if self.change in LETTERS:
            return self.change * len(text)
        if self.facet == "length":
            length = len({*text}) == 1 and related(str(len(text)), self.change)
            return text[0] * int(length) if length else None
        letters = [related(letter, self.change) for letter in text]
        return None if None in letters else "".join(map(str, letters))

    def applied(self) -> str | None:
        """Return the answer, or None for a snag, such as the successor of z."""
        answer = self.space.target.text
        for thing in sorted(self.subjects(), key=lambda own: -own.start):
            if (changed := self._changed(thing)) is None:
                return None
            answer = answer[: thing.start] + changed + answer[thing.stop :]
        return answer


def seek_rule(space: Workspace) -> None:
    """Describe the change, with a bias toward deep concepts."""
    changed, prefer = space.changed, space.temperature.prefer
    if marks := space.marks(changed):
        step = RELATION.get((changed.descriptions["letter category"], space.replacement))
        changes = [space.replacement, *filter(None, [step])]
        terms = [prefer(own, [DEPTH[name] for name in own]) for own in (marks, changes)]
        Rule(space, *terms).propose(sum(DEPTH[name] for name in terms) / 2)

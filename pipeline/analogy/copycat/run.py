"""One run of Copycat, from a problem and a seed to an answer."""

from statistics import fmean
from typing import NamedTuple

from narrows.analogy.copycat.scouts import LOW, post_scouts
from narrows.analogy.copycat.workspace import Structure, Workspace

MAX_STEPS = 10_000
UPDATE_EVERY = 15  # codelets
WARM_UP = 750  # For so many codelets, letters and positions are kept in mind.


class Outcome(NamedTuple):
    answer: str  # empty if the run found none
    temperature: float
    explanation: list[str]


class _Run:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._before_snag: list[Structure] = []
        self.outcome: Outcome | None = None

    def _explanation(self) -> list[str]:
        space, lines = self._space, []
        for string in space.strings:
            lines += [
                f"Bond in {string.text}: {own}"
                for own in sorted(string.bonds, key=lambda b: b.left.start)
            ]
            lines += [f"Group in {string.text}: {own.summary()}" for own in string.groups]
        return lines + [f"Bridge: {own}" for own in space.bridges]

    def _try_to_answer(self, space: Workspace) -> None:
        """Apply the rule if it is cold enough. Less is asked where there are few bonds to find."""
        chance, places = space.temperature, sum(len(own.text) - 1 for own in space.strings)
        density = sum(len(own.bonds) for own in space.strings) / places if places else 1
        usual = 60 - 10 * min(4, int(5 * density))
        limits = range(10, 101, 10)
        weights = [{0: 150, 10: 5, 20: 2}.get(abs(own - usual), 1) for own in limits]
        if not space.rule or space.snagged or chance.value > chance.pick(limits, weights):
            return
        if answer := (rule := space.rule.translated()).applied():
            lines = [*self._explanation(), f"Rule: {space.rule}", f"For the target: {rule}"]
            self.outcome = Outcome(answer, chance.value, lines)
        else:  # A snag makes it hot, and fixes attention on what went wrong.
            space.snagged, space.rule, self._before_snag = rule.subjects(), None, space.structures()
            space.coderack.waiting.clear()
            self._update()

    def _update(self) -> None:
        space, chance = self._space, self._space.temperature
        if space.snagged:  # Any strong new structure may be the way out.
            new = [own for own in space.structures() if own not in self._before_snag]
            if chance.chance(max((own.strength() for own in new), default=5) / 100):
                space.snagged = []
        clamped = [name for own in space.snagged for name in own.descriptions.values()]
        is_early = space.coderack.steps < WARM_UP
        space.slipnet.clamped = clamped + ["letter category", "position"] * is_early
        space.slipnet.update(chance.random)
        space.assess()
        heat = 0.8 * fmean(space.unhappiness()) + 0.2 * space.rule_weakness()
        chance.value = 100 if space.snagged else min(100, heat)
        post_scouts(space)
        if space.rule:
            space.post(self._try_to_answer, LOW)

    def finish(self) -> Outcome:
        space = self._space
        space.slipnet.notice(*(name for own in space.things for name in own.descriptions.values()))
        while not self.outcome and space.coderack.steps < MAX_STEPS:
            if space.coderack.steps % UPDATE_EVERY == 0 or not space.coderack.waiting:
                self._update()
            space.coderack.step()
        return self.outcome or Outcome("", space.temperature.value, self._explanation())


def run(initial: str, modified: str, target: str, seed: int) -> Outcome:
    return _Run(Workspace(initial, modified, target, seed)).finish()

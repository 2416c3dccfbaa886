"""The coderack: the small actions that wait to run, and the choice of the next one."""

from collections.abc import Callable
from typing import NamedTuple

from narrows.analogy.copycat.temperature import Temperature

CAPACITY, LEVELS = 100, 7


class _Codelet(NamedTuple):
    action: Callable[[], None]
    level: int  # of urgency, from 1
    born: int


class Coderack:
    def __init__(self, temperature: Temperature) -> None:
        self._temperature, self.steps = temperature, 0
        self.waiting: list[_Codelet] = []

    def _take(self, weights: list[float]) -> _Codelet:
        return self.waiting.pop(self._temperature.pick(range(len(weights)), weights))

    def post(self, action: Callable[[], None], urgency: float) -> None:
        """Add a codelet. If the rack is full, one that is old and not urgent is likely to go."""
        if len(self.waiting) >= CAPACITY:
            self._take([(self.steps - c.born) * (LEVELS + 1 - c.level) for c in self.waiting])
        self.waiting.append(
            _Codelet(action, min(LEVELS, 1 + int(urgency * LEVELS / 100)), self.steps)
        )

    def step(self) -> None:
        """Run one codelet. Urgency counts for more as the temperature falls."""
        power = (110 - self._temperature.value) / 15
        self.steps += 1
        self._take([codelet.level**power for codelet in self.waiting]).action()

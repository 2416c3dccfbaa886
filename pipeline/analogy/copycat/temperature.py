"""The temperature, which sets how much chance there is in every decision."""

import math
from collections.abc import Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Temperature:
    def __init__(self, seed: int) -> None:
        self.random, self.value = Random(seed), 100.0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def allows(self, probability: float) -> bool:
        """Toss a coin, which heat makes a little fairer."""
        if probability <= 0:
            return False
        heat = (10 - math.sqrt(100 - self.value)) / 100
        if probability > 0.5:
            return self.chance(max(0.5, probability * (1 - heat)))
        above = min(1, 10.0 ** (1 + math.ceil(math.log10(probability))))
        return self.chance(min(0.5, probability + heat * (above - probability)))

    def pick(self, options: Sequence[T], weights: Sequence[float], power: float = 1) -> T:
        powers = [weight**power for weight in weights]
        return self.random.choices(options, powers if any(powers) else None)[0]

    def prefer(self, options: Sequence[T], weights: Sequence[float]) -> T:
        """Pick an option. The colder it is, the more surely that is the heaviest."""
        return self.pick(options, weights, 0.5 + (100 - self.value) / 30)

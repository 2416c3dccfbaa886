"""The slipnet: Copycat's concepts, the links between them, and their changing activations."""

from itertools import pairwise
from random import Random
from string import ascii_lowercase

LETTERS, NUMBERS = tuple(ascii_lowercase), tuple("12345")
GROUP_OF = {bond: f"{bond} group" for bond in ("predecessor", "successor", "sameness")}
# Each category has its depth, and its instances with theirs. A deep concept fades slowly.
CATEGORIES = {
    "letter category": (30, dict.fromkeys(LETTERS, 10)),
    "length": (60, dict.fromkeys(NUMBERS, 30)),
    "position": (70, dict.fromkeys(("leftmost", "rightmost", "middle", "single", "whole"), 40)),
    "alphabetic position": (80, {"first": 60, "last": 60}),
    "direction": (70, {"left": 40, "right": 40}),
    "bond category": (80, dict(zip(GROUP_OF, (50, 50, 80), strict=True))),
    "group category": (80, dict(zip(GROUP_OF.values(), (50, 50, 80), strict=True))),
    "object category": (90, {"letter": 20, "group": 80}),
    "facet": (90, {"letter category": 30, "length": 60}),
}
DEPTH = {"identity": 90, "opposite": 90} | {name: own[0] for name, own in CATEGORIES.items()}
DEPTH |= {name: depth for _, own in CATEGORIES.values() for name, depth in own.items()}
ALPHABETIC_POSITION = {"a": "first", "z": "last"}
# The length of the links that a concept labels. They shrink while it is fully active.
_LABELLED = {"predecessor": 60, "successor": 60, "sameness": 0, "identity": 0, "opposite": 80}
_SHRUNK = 0.4
_OPPOSITES = (
    ("first", "last"),
    ("leftmost", "rightmost"),
    ("left", "right"),
    ("successor", "predecessor"),
    ("successor group", "predecessor group"),
)
OPPOSITE = dict(_OPPOSITES) | {b: a for a, b in _OPPOSITES}
RELATION = {pair: "successor" for row in (LETTERS, NUMBERS) for pair in pairwise(row)}
RELATION |= {(b, a): "predecessor" for a, b in RELATION}


def _both_ways(length: int, *pairs: tuple[str, str]) -> dict[tuple[str, str], int]:
    return dict.fromkeys([*pairs, *((b, a) for a, b in pairs)], length)


# One concept can stand in for another only along these links.
SLIPS = _both_ways(_LABELLED["opposite"], *_OPPOSITES)
SLIPS |= _both_ways(90, ("letter", "group"), ("single", "whole"))
SLIPS |= _both_ways(95, ("letter category", "length"))

LINKS = SLIPS | {pair: _LABELLED[label] for pair, label in RELATION.items()}
LINKS |= {
    (name, category): max(0, depth - own)
    for category, (depth, instances) in CATEGORIES.items()
    for name, own in instances.items()
}
LINKS |= {(group, "length"): 95 for group in GROUP_OF.values()}
LINKS |= {(group, bond): 90 for bond, group in GROUP_OF.items()}
LINKS |= {pair: 30 if pair[0] == "sameness" else 60 for pair in GROUP_OF.items()}
LINKS |= {("sameness group", "letter category"): 50, ("a", "first"): 75, ("z", "last"): 75}
LINKS |= _both_ways(90, ("left", "leftmost"), ("right", "rightmost"))
LINKS |= _both_ways(100, ("left", "rightmost"), ("right", "leftmost"))
LINKS |= _both_ways(100, *((e, a) for e in ("leftmost", "rightmost") for a in ("first", "last")))
_NEIGHBOURS = {name: [(b, n) for (a, b), n in LINKS.items() if a == name] for name in DEPTH}


def relation(source: str, destination: str) -> str | None:
    return "sameness" if source == destination else RELATION.get((source, destination))


def related(source: str, by: str) -> str | None:
    """Return the successor or the predecessor of a letter or a number, if it has one."""
    return next((b for (a, b), label in RELATION.items() if (a, label) == (source, by)), None)


class Slipnet:
    def __init__(self) -> None:
        self.activation = dict.fromkeys(DEPTH, 0.0)
        self.clamped: list[str] = []
        self._noticed: list[str] = []

    def notice(self, *concepts: str | None) -> None:
        """Activate some concepts at the next update."""
        self._noticed += filter(None, concepts)

    def is_active(self, concept: str) -> bool:
        return self.activation[concept] >= 100

    def association(self, label: str) -> float:
        """Return how close the links with a label now are."""
        return 100 - _LABELLED[label] * (_SHRUNK if self.is_active(label) else 1)

    def update(self, random: Random) -> None:
        """Let activation fade and spread. A concept that is half active may become fully so."""
        after = {name: own * DEPTH[name] / 100 for name, own in self.activation.items()}
        for name in filter(self.is_active, DEPTH):
            for neighbour, length in _NEIGHBOURS[name]:
                after[neighbour] += 100 - length
        after |= dict.fromkeys([*self._noticed, *self.clamped], 100.0)
        for name, own in after.items():
            if own > 50 and random.random() < (own / 100) ** 3:
                after[name] = 100.0
        self.activation, self._noticed = after, []

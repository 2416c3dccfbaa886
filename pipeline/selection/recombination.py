"""Recombination of finished restarts into better partitions, for any method that can polish one.

Restarts go wrong in different places. The intersections of two restarts' clusters are nearly pure,
and merging them down to k can correct both. This module decides which steps to take and how to take
one. The caller decides where they run.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from narrows.kernels.arrays import Labels
from narrows.model.keys import content_key, derive_seed
from narrows.model.method import Method, Objective
from narrows.model.problem import Problem, overcluster_k
from narrows.model.result import Result
from narrows.model.versions import VERSIONS


class Candidate(NamedTuple):
    """A restart or a derived run that competes to be kept."""

    key: str
    seed: int
    objective: float


@dataclass(frozen=True)
class Step:
    """A run that is derived from parent runs, whose keys stand for the data and the settings."""

    operation: Literal["cross", "merge", "split", "polish", "consensus", "stable"]
    k: int
    parents: tuple[Candidate, ...]

    @cached_property
    def key(self) -> str:
        parents = [parent.key for parent in self.parents]
        stage = "consensus" if self.operation in ("consensus", "stable") else "recombination"
        return content_key(VERSIONS[stage], self.operation, self.k, parents)

    @cached_property
    def seed(self) -> int:
        return derive_seed(self.operation, self.k, [parent.seed for parent in self.parents])


class Contest:
    """The choice of a winner at each k, by steps that are taken as soon as their parents exist.

    `enter` and `report` return the steps that have become possible. The winners do not depend on
    the order of those calls. This class keeps the best restart, and so takes no step.
    """

    def __init__(self, ks: Iterable[int], objective: Objective) -> None:
        self.ks, self._rank = sorted(ks), objective.rank
        self.winners: dict[int, Candidate] = {}

    def enter(self, k: int, restarts: Sequence[Candidate]) -> list[Step]:
        """Take all the restarts of one k."""
        self.winners[k] = min(restarts, key=lambda candidate: self._rank(candidate.objective))
        return []

    def report(self, step: Step, objective: float) -> list[Step]:
        """Take the objective that a step reached."""
        self.winners[step.k] = Candidate(step.key, step.seed, objective)
        return []


class Tournament(Contest):
    """Recombination, whose polished winner at each k is never worse than that k's best restart.

    The `size` best restarts at each k enter a knockout. In each round the best is crossed with the
    worst, and so on inwards, and each child advances unless its better parent is at least as good.
    The middle candidate of an odd pool advances as it is. The finalists at neighbouring k are then
    merged and crossed, unless `size` is 0, and the best at each k is polished.

    Finally, if some k scores worse than a smaller one, the smaller one's clusters are split. That
    usually repairs the order, and for I(T;Y) it always does. Each repair may call for the next.
    """

    def __init__(self, ks: Iterable[int], objective: Objective, size: int) -> None:
        super().__init__(ks, objective)
        self._size = size
        self._finalists: dict[int, Candidate] = {}
        self._reached: dict[Step, float] = {}
        self._playing: dict[int, Iterator[list[Step]]] = {}

    def enter(self, k: int, restarts: Sequence[Candidate]) -> list[Step]:
        self._playing[k] = self._play(k, restarts)
        return self._advance(k)

    def report(self, step: Step, objective: float) -> list[Step]:
        self._reached[step] = objective
        return self._advance(step.k)

    def _advance(self, k: int) -> list[Step]:
        decided = len(self._finalists) + len(self.winners)
        steps = next(self._playing[k], [])
        if len(self._finalists) + len(self.winners) > decided:  # Other k may be waiting for this.
            steps = steps + [s for _, play in sorted(self._playing.items()) for s in next(play, [])]
        return steps

    def _ranked(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Sort the best first. Exactly equal objectives are taken to be one partition."""
        distinct = {candidate.objective: candidate for candidate in reversed(candidates)}
        return sorted(distinct.values(), key=lambda candidate: self._rank(candidate.objective))

    def _offspring(self, steps: list[Step]) -> Generator[list[Step], None, list[Candidate]]:
        if steps:
            yield steps
        while not all(step in self._reached for step in steps):
            yield []
        return [Candidate(step.key, step.seed, self._reached[step]) for step in steps]

    def _play(self, k: int, restarts: Sequence[Candidate]) -> Iterator[list[Step]]:
        """Decide one k. This yields the steps that it needs next, and no step while it waits."""
        pool = self._ranked(restarts)[: max(self._size, 1)]
        while pairs := [(pool[i], pool[-1 - i]) for i in range(len(pool) // 2)]:
            children = yield from self._offspring([Step("cross", k, pair) for pair in pairs])
            advancing = [self._ranked([p[0], c])[0] for p, c in zip(pairs, children, strict=True)]
            pool = self._ranked(pool[len(pairs) : -len(pairs)] + advancing)
        best = self._finalists[k] = pool[0]

        at = self.ks.index(k)
        lower, higher = self.ks[:at][-1:], self.ks[at + 1 : at + 2]
        merged = [high for high in higher if self._size > 0 and k > 1]
        crossed = [low for low in lower if self._size > 0 and low > 1]
        while not self._finalists.keys() >= {*merged, *crossed}:
            yield []
        steps = [Step("merge", k, (self._finalists[high],)) for high in merged]
        steps += [Step("cross", k, (best, self._finalists[low])) for low in crossed]
        best = self._ranked([best, *(yield from self._offspring(steps))])[0]
        [best] = yield from self._offspring([Step("polish", k, (best,))])

        for low in lower:
            while low not in self.winners:
                yield []
            if self._rank(self.winners[low].objective) < self._rank(best.objective):
                split = yield from self._offspring([Step("split", k, (self.winners[low],))])
                best = self._ranked([best, *split])[0]
        self.winners[k] = best


# A function that takes some independent steps, and returns the objective that each reached.
Perform = Callable[[list[Step]], list[float]]


def recombine(
    restarts: Mapping[int, Sequence[Candidate]], objective: Objective, size: int, perform: Perform
) -> dict[int, Candidate]:
    """Play a whole `Tournament` in rounds, and return its winner at each k."""
    tournament = Tournament(restarts, objective, size)
    steps = [step for k, pool in restarts.items() for step in tournament.enter(k, pool)]
    while steps:
        reached = zip(steps, perform(steps), strict=True)
        steps = [after for step, value in reached for after in tournament.report(step, value)]
    return tournament.winners


def take_step(
    method: Method[Any], problem: Problem[Any], step: Step, parents: Sequence[Labels]
) -> Result:
    """Make a derived run from its parents' labels. `problem` must have the step's k and seed."""
    assert method.refine
    start = parents[0]
    if step.operation == "cross":
        start = common_cells(start, parents[1], overcluster_k(step.k))
    elif step.operation == "split":
        start = halve_largest(start, step.k)
    finish = method.refine.merge_to_k if start.max() >= step.k else method.refine.polish
    return finish(problem, start).canonical()


def common_cells(first: Labels, second: Labels, most: int) -> Labels:
    """Label the rows by the `most` largest cells, or intersections, of two partitions' clusters.

    Each cluster of `first` keeps at least its largest cell, which absorbs its dropped cells.
    """
    assigned, width = first >= 0, int(second.max()) + 2
    codes = first[assigned].astype(np.int64) * width + second[assigned] + 1
    cells, cell_of, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    by_size, owner = np.argsort(-sizes, kind="stable"), cells // width
    main = by_size[np.unique(owner[by_size], return_index=True)[1]]
    kept = np.concatenate([main, by_size[~np.isin(by_size, main)]])[: max(most, len(main))]
    number = np.unique(owner, return_inverse=True)[1]
    number[kept] = np.arange(len(kept))
    labels = first.copy()
    labels[assigned] = number[cell_of]
    return labels


def halve_largest(labels: Labels, k: int) -> Labels:
    """Split the largest cluster in two, repeatedly, until there are k clusters.

    Rows are stored in random order, so every other member makes a random half.
    """
    labels = labels.copy()
    for new in range(int(labels.max()) + 1, k):
        labels[np.flatnonzero(labels == np.bincount(labels + 1)[1:].argmax())[::2]] = new
    return labels

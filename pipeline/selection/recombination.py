"""Recombination of finished restarts into better partitions, for any method that can polish one.

Restarts go wrong in different places. The intersections of two restarts' clusters are nearly pure,
and merging them down to k can correct both. This module decides which steps to take and how to take
one. The caller decides where they run.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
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

    operation: Literal["cross", "merge", "split", "polish", "consensus"]
    k: int
    parents: tuple[Candidate, ...]

    @cached_property
    def key(self) -> str:
        parents = [parent.key for parent in self.parents]
        stage = "consensus" if self.operation == "consensus" else "recombination"
        return content_key(VERSIONS[stage], self.operation, self.k, parents)

    @cached_property
    def seed(self) -> int:
        return derive_seed(self.operation, self.k, [parent.seed for parent in self.parents])


# A function that takes some independent steps, and returns the objective that each reached.
Perform = Callable[[list[Step]], list[float]]


def recombine(
    restarts: Mapping[int, Sequence[Candidate]], objective: Objective, size: int, perform: Perform
) -> dict[int, Candidate]:
    """Return the polished winner at each k, which is never worse than that k's best restart.

    The `size` best restarts at each k enter a knockout tournament. In each round the best is
    crossed with the worst, and so on inwards, and each child advances unless its better parent is
    at least as good. The middle candidate of an odd pool advances as it is. The winners at
    neighbouring k are then merged and crossed, unless `size` is 0, and all are polished.

    Finally, if some k scores worse than a smaller one, the smaller one's clusters are split. That
    usually repairs the order, and for I(T;Y) it always does. Each repair may call for the next.
    """

    def ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
        """Sort the best first. Exactly equal objectives are taken to be one partition."""
        distinct = {candidate.objective: candidate for candidate in reversed(candidates)}
        return sorted(distinct.values(), key=lambda candidate: objective.rank(candidate.objective))

    def offspring(steps: list[Step]) -> list[tuple[Step, Candidate]]:
        reached = zip(steps, perform(steps) if steps else [], strict=True)
        return [(step, Candidate(step.key, step.seed, value)) for step, value in reached]

    pools = {k: ranked(restarts[k])[: max(size, 1)] for k in sorted(restarts)}
    while steps := [
        Step("cross", k, (pool[i], pool[-1 - i]))
        for k, pool in pools.items()
        for i in range(len(pool) // 2)
    ]:
        pools = {k: [pool[len(pool) // 2]] if len(pool) % 2 else [] for k, pool in pools.items()}
        for step, child in offspring(steps):
            pools[step.k].append(ranked([step.parents[0], child])[0])
        pools = {k: ranked(pool) for k, pool in pools.items()}
    best = {k: pool[0] for k, pool in pools.items()}

    neighbours = [(low, high) for low, high in pairwise(best) if size > 0 and low > 1]
    steps = [Step("merge", low, (best[high],)) for low, high in neighbours]
    steps += [Step("cross", high, (best[high], best[low])) for low, high in neighbours]
    for step, child in offspring(steps):
        best[step.k] = ranked([best[step.k], child])[0]

    best = {s.k: child for s, child in offspring([Step("polish", k, (best[k],)) for k in best])}
    for low, high in pairwise(sorted(best)):
        if objective.rank(best[low].objective) < objective.rank(best[high].objective):
            [(_, child)] = offspring([Step("split", high, (best[low],))])
            best[high] = ranked([best[high], child])[0]
    return best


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

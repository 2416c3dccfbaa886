"""The level at which some trees agree best, and the consensus of their cuts there.

Held-out rows support splits long after those stop being the same from one restart to the next. A
level that restarts find again is more likely to be a set of themes than an arbitrary division of
them. The agreement is often about as high over a wide range, where its peak would jump with every
seed. So the level is a weighted mean of all levels, which changes only as much as they do.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_high
from typing import Any

import numpy as np

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.classes import contingency
from narrows.methods.sequential.tree.constrained import with_enough_leaves
from narrows.methods.sequential.tree.method import COSINES, SUPPORTED
from narrows.methods.shared.constraints import is_constrained
from narrows.metrics.agreement import adjusted_rand
from narrows.model.dendrogram import Dendrogram
from narrows.model.keys import derive_seed
from narrows.model.method import Method
from narrows.model.problem import Problem
from narrows.model.result import FINEST, Result
from narrows.selection.consensus import consensus
from narrows.selection.votes import extended, sampled, without_twins

FEWEST = 5  # Restarts easily agree on two or three halves of a corpus, which say little.
# The square of the level is also at least this share of the leaves that held-out rows support.
FEWEST_SQUARED = 0.75
MOST_MERGED = 10  # A theme has at most so many of those leaves on average.
UNRELATED = 0.02  # No two leaves with a lower cosine share a theme.
CERTAIN = 0.97  # No coarser level is taken than one with this agreement.
STEP = 1.12  # the ratio of one level that is tried to the one before
WIDTH = 0.2  # The agreement is smoothed by a Gaussian of this width in ln k.
TEMPERATURE = 0.005  # A level with so much more agreement weighs e times as much.
FINER = 2  # A level also weighs k to this power, since more themes say more.
TRIES = 2  # The restarts agree at this level, so the search for their consensus is easy.
MOST_TREES, MOST_ROWS = 28, 50_000  # These are compared. The rows are in random order.
PARTNERS = 3  # With 7 trees, that makes all pairs.
# The trees of a small corpus vary most and cost least. So there are up to 4 times as many, while
# that factor times the rows is at most the second number.
MOST_TIMES, SMALL_ROWS = 4, 3000


def mean_level(tried: Ints, agreement: Floats) -> int:
    """Return the weighted geometric mean of some ascending levels, given the agreement at each."""
    certain = tried[agreement >= CERTAIN].max(initial=0)
    levels = np.log(np.geomspace(tried[0], tried[-1], 100))
    known = np.interp(levels, np.log(tried), agreement)
    window = np.exp(-(((levels[:, None] - levels) / WIDTH) ** 2) / 2)
    smooth = (window * known).sum(axis=1) / window.sum(axis=1)
    weights = np.exp((smooth - smooth.max()) / TEMPERATURE + FINER * levels)
    mean = round(math.exp(np.average(levels, weights=weights)), 6)
    return max(int(certain), round(mean))


def _unrelated_clusters(restart: Result) -> int:
    """Count the clusters of a tree before it first merges two that have nothing in common."""
    cosines = restart.arrays.get(COSINES, np.zeros(0))
    return 1 + int(np.count_nonzero(cosines < UNRELATED))


def _mean_agreement(partitions: list[Labels]) -> float:
    """Return the mean ARI of each partition with the next few, in a circle."""
    scores = [
        adjusted_rand(contingency(partition, partitions[number - step]))
        for step in range(1, min(PARTNERS, len(partitions) // 2) + 1)
        for number, partition in enumerate(partitions)
    ]
    return math.fsum(scores) / len(scores)


def stable_k(restarts: Sequence[Result]) -> int:
    """Return the level at which some restarts' trees agree about best."""
    trees = [Dendrogram.among(restart.arrays) for restart in restarts[:MOST_TREES]]
    samples = [tree._replace(leaf=tree.leaf[:MOST_ROWS]) for tree in trees]
    finest = median_high(tree.leaves for tree in trees)
    supported = _supported(restarts)
    floors = (
        min(FEWEST, supported),
        math.isqrt(int(FEWEST_SQUARED * supported)),
        supported // MOST_MERGED,
        median_high(map(_unrelated_clusters, restarts)),
    )
    lowest = min(finest, max(floors))
    count = 2 + int(math.log(finest / lowest, STEP))
    tried = np.unique(np.geomspace(lowest, finest, count).round().astype(int))
    agreement = [_mean_agreement([tree.cut(k) for tree in samples]) for k in tried.tolist()]
    return mean_level(tried, np.array(agreement))


def _supported(restarts: Sequence[Result]) -> int:
    """Return the number of leaves that held-out rows support. The trees may have more."""
    return int(median_high(r.metrics.get(SUPPORTED, r.metrics["leaves"]) for r in restarts))


def _further_restarts(method: Method[Any], problem: Problem[Any], count: int) -> list[Result]:
    times = min(MOST_TIMES, SMALL_ROWS // len(problem.matrix.filled_rows()))
    seeds = (derive_seed(problem.seed, "further", n) for n in range(count * (times - 1)))
    return [method.fit(replace(problem, seed=seed, checkpoints=None)) for seed in seeds]


def stable_result(method: Method[Any], problem: Problem[Any], restarts: Sequence[Result]) -> Result:
    """Return the tree whose leaves are the consensus of the restarts' cuts at `stable_k`."""
    assert method.outputs.of_labels
    restarts = [*restarts, *_further_restarts(method, problem, len(restarts))]
    k = stable_k(restarts)
    cuts = [Dendrogram.among(restart.arrays).cut(k) for restart in restarts]
    samples = sampled(cuts)
    labels = consensus(samples, problem.seed, TRIES)
    rows = int(np.count_nonzero(labels >= 0))
    labels = without_twins(labels, samples, problem.params.fewest_rows(rows, k))
    labels = extended(labels, cuts)
    if is_constrained(problem):
        labels = with_enough_leaves(problem, labels)
    leaves = int(labels.max()) + 1
    result = method.outputs.of_labels(replace(problem, k=leaves), labels).canonical()
    return replace(result, metrics=result.metrics | {FINEST: _supported(restarts)})

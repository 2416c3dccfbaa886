"""The level at which some trees agree best, and the consensus of their cuts there.

Held-out rows support splits long after those stop being the same from one restart to the next. A
level that restarts find again is more likely to be a set of themes than an arbitrary division of
them.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.classes import contingency
from narrows.methods.sequential.tree.constrained import with_enough_leaves
from narrows.methods.shared.constraints import is_constrained
from narrows.metrics.agreement import adjusted_rand
from narrows.model.dendrogram import Dendrogram
from narrows.model.method import Method
from narrows.model.problem import Problem
from narrows.model.result import FINEST, Result
from narrows.selection.consensus import consensus

FEWEST = 5  # Restarts easily agree on two or three halves of a corpus, which say little.
FEWEST_SQUARED = 0.75  # The square of the level is also at least this share of the leaves.
STEP = 1.12  # the ratio of one level that is tried to the one before
# The agreement at one level is noisy, so it is averaged with a Gaussian of this width in ln k.
WIDTH = 0.25
GOOD = 0.05  # A peak counts if it is within this of the highest.
FALL = 0.02  # A peak ends once the agreement has fallen by this much.
CLEARLY_BETTER = 0.08  # A level close by is taken instead if its own agreement is so much higher.
TRIES = 2  # The restarts agree at this level, so the search for their consensus is easy.
MOST_TREES, MOST_ROWS = 10, 50_000  # These are compared. The rows are in random order.


def end_of_first_peak(tried: Ints, agreement: Floats) -> int:
    """Return the finest level of the first good peak of the agreement at some ascending levels."""
    levels = np.arange(tried[0], tried[-1] + 1)
    distances = np.log(levels[:, None] / tried) / WIDTH
    weights = np.exp(-(distances**2) / 2)
    smooth = ((weights * agreement).sum(axis=1) / weights.sum(axis=1)).round(9)
    start = int(np.argmax(smooth >= smooth.max() - GOOD))
    has_fallen = np.maximum.accumulate(smooth[start:]) - smooth[start:] > FALL
    end = start + int(np.argmax(np.append(has_fallen, True))) - 1
    # Smoothing blurs a sharp peak, which is the clearest sign of the right level.
    nearby = np.where(np.abs(distances[end]) <= 1, agreement, 0)
    sharpest = np.flatnonzero(nearby == nearby.max())[-1]
    is_clear = nearby[sharpest] > np.interp(levels[end], tried, agreement) + CLEARLY_BETTER
    return int(tried[sharpest] if is_clear else levels[end])


def stable_k(trees: Sequence[Dendrogram]) -> int:
    """Return the finest level of the first stretch in which the trees agree about best."""
    finest = sorted(tree.leaves for tree in trees)[len(trees) // 2]
    lowest = min(finest, max(FEWEST, math.isqrt(int(FEWEST_SQUARED * finest))))
    count = 2 + int(math.log(finest / lowest, STEP))
    tried = np.unique(np.geomspace(lowest, finest, count).round().astype(int))
    samples = [tree._replace(leaf=tree.leaf[:MOST_ROWS]) for tree in trees[:MOST_TREES]]
    agreement = [_mean_agreement([tree.cut(k) for tree in samples]) for k in tried.tolist()]
    return end_of_first_peak(tried, np.array(agreement))


def _mean_agreement(partitions: list[Labels]) -> float:
    pairs = [*combinations(partitions, 2)]
    return math.fsum(adjusted_rand(contingency(*pair)) for pair in pairs) / len(pairs)


def stable_result(
    method: Method[Any], problem: Problem[Any], trees: Sequence[Dendrogram]
) -> Result:
    """Return the tree whose leaves are the consensus of the trees' cuts at `stable_k`."""
    assert method.outputs.of_labels
    k = stable_k(trees)
    labels = consensus([tree.cut(k) for tree in trees], problem.seed, TRIES)
    if is_constrained(problem):
        labels = with_enough_leaves(problem, labels)
        k = int(labels.max()) + 1
    result = method.outputs.of_labels(replace(problem, k=k), labels).canonical()
    finest = sorted(tree.leaves for tree in trees)[len(trees) // 2]
    return replace(result, metrics=result.metrics | {FINEST: finest})

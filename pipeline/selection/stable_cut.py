"""The level at which some trees agree best, and the consensus of their cuts there.

Held-out rows support splits long after those stop being the same from one restart to the next. A
level that restarts find again is more likely to be a set of themes than an arbitrary division of
them.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, dropwhile, takewhile
from typing import Any

import numpy as np

from narrows.kernels.arrays import Labels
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
# A stretch of good levels starts where the mean ARI is within the first of these of the best, and
# ends where it is no longer within the second.
GOOD, STILL_GOOD = 0.03, 0.05
STEP = 1.15  # the ratio of one level that is tried to the one before
TRIES = 2  # The restarts agree at this level, so the search for their consensus is easy.
MOST_TREES, MOST_ROWS = 10, 50_000  # These are compared. The rows are in random order.


def stable_k(trees: Sequence[Dendrogram]) -> int:
    """Return the finest level of the first stretch in which the trees agree about best."""
    finest = sorted(tree.leaves for tree in trees)[len(trees) // 2]
    lowest = min(finest, max(FEWEST, math.isqrt(finest // 2)))
    count = 2 + int(math.log(finest / lowest, STEP))
    ks = np.unique(np.geomspace(lowest, finest, count).round().astype(int)).tolist()
    samples = [tree._replace(leaf=tree.leaf[:MOST_ROWS]) for tree in trees[:MOST_TREES]]
    agreement = [_mean_agreement([tree.cut(k) for tree in samples]) for k in ks]
    smooth = np.convolve(np.pad(agreement, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    gaps = enumerate(smooth.max() - smooth)
    good = takewhile(lambda pair: pair[1] <= STILL_GOOD, dropwhile(lambda p: p[1] > GOOD, gaps))
    stretch = {ks[level]: agreement[level] for level, _ in good}
    return int(max(k for k in stretch if stretch[k] >= max(stretch.values()) - GOOD))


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

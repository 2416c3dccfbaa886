"""The Duda-Hart test, which asks whether a 2-means split leaves a cluster with little scatter.

Its published critical value is for a spherical Gaussian with far more rows than dimensions. Sparse
counts are nothing like that, and it splits all their noise. So the test differs in three ways:

- The split is found on one half of the rows, and the scatter is measured on the other half, along
  the line between the two centres. Then the halves change places.
- The null hypothesis is that the rows are uniform along that line. Of all distributions with one
  mode, that is the easiest to split, and the slices that k-means cuts from noise are close to it.
- Short rows of noise do have two modes, with a common column and without it. For counts, the split
  must therefore be borne out by several columns.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.draws import permutation
from narrows.methods.baselines.space import Space
from narrows.model.problem import Problem

MAX_TESTED_ROWS = 2000  # The test uses at most this many rows of a cluster.
Z = 3.09  # the normal quantile for the test's significance level of 0.001
# A split leaves this share of a uniform distribution's scatter. For n rows, its variance is over n.
UNIFORM_SHARE, UNIFORM_VARIANCE = 1 / 4, 3 / 40


def _remaining_share(along: Floats) -> float:
    """Return the share of the scatter of some numbers that is left by a split at 0."""
    sides = [side for side in (along[along < 0], along[along >= 0]) if len(side)]
    whole = along.var() * len(along)
    return float(sum(side.var() * len(side) for side in sides) / whole) if whole else 1.0


def _agreement(fitted: csr_array, sides: Labels, tested: csr_array) -> float:
    """Return the correlation between the evidence for a side in two random halves of the columns.

    Each half's evidence is centred, so that in noise it has the mean 0 whatever the row's length.
    """
    totals, of_side = tested.sum(axis=0), np.eye(2)[sides].T @ fitted
    overall = of_side.sum(axis=0)
    direction = (of_side[1] - overall * of_side[1].sum() / overall.sum()) / (overall + 1)
    evidence = []
    for half in permutation(len(totals), 0) % 2 == np.arange(2)[:, None]:
        mean = direction[half] @ totals[half] / (totals[half].sum() or 1)
        evidence.append(tested @ ((direction - mean) * half))
    return float(np.corrcoef(evidence)[0, 1]) if np.ptp(evidence, axis=1).all() else 0.0


def _would_split(space: Space, counts: csr_array | None, rows: Ints) -> bool:
    """Test the cluster of some rows, given their counts too if the points stand for counts."""
    error = Z / np.sqrt(len(rows))
    critical_share = UNIFORM_SHARE - error * np.sqrt(UNIFORM_VARIANCE)
    if critical_share <= 0:
        return False
    shares, agreements = [], []
    for fitted, tested in (rows[::2], rows[1::2]), (rows[1::2], rows[::2]):
        splits = (space.among(fitted).k_means(2, seed) for seed in range(3))
        split = min(splits, key=lambda fit: fit.inertia_)
        distances = space.among(tested).squared_distances(split.cluster_centers_)
        shares.append(_remaining_share(distances[:, 0] - distances[:, 1]))
        if counts is not None:
            agreements.append(_agreement(counts[fitted], split.labels_, counts[tested]))
    is_borne_out = counts is None or np.mean(agreements) > error
    return bool(np.mean(shares) < critical_share and is_borne_out)


def duda_hart(problem: Problem[Any], labels: Labels) -> dict[str, Any]:
    """Return the metric that counts the clusters that the test would split."""
    if problem.matrix.kind == "similarities":
        return {}
    space, counts = Space(problem), None
    if problem.matrix.kind == "counts" and problem.params.weighting != "counts":
        counts = problem.matrix.whole()[space.kept]
    labels = labels[space.kept]
    samples = (np.flatnonzero(labels == c)[:MAX_TESTED_ROWS] for c in np.unique(labels))
    return {"duda_hart": sum(_would_split(space, counts, rows) for rows in samples)}

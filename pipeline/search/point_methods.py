"""What the records of the classical methods on points have in common."""

from typing import Any

import numpy as np

from narrows.kernels.arrays import Labels
from narrows.model.kinds import REDUCED
from narrows.model.matrix import Matrix
from narrows.model.method import Figure, Footprint, Method, Problem
from narrows.model.result import Result
from narrows.search.space import Space, labels_of

FOOTPRINT = Footprint(row=100, row_cluster=32, column_cluster=48, entry=48)
TESTED = 2000  # rows of a cluster, in the Duda-Hart test
Z = 3.09  # the normal quantile of its level, 0.001


def nearest_centre(problem: Problem[Any], result: Result, new: Matrix) -> Labels:
    space = Space(problem, new)
    return labels_of(space.kept, space.squared_distances(result.arrays["centres"]).argmin(axis=1))


def _would_split(cluster: Space) -> bool:
    n, d = cluster.count, cluster.dimensions
    if n < 3 or not (whole := cluster.scatter()):
        return False
    bar = 1 - 2 / (np.pi * d) - Z * np.sqrt(2 * (1 - 8 / (np.pi**2 * d)) / (n * d))
    return bool(cluster.k_means(2, 0).inertia_ / whole < bar)


def duda_hart(problem: Problem[Any], labels: Labels) -> dict[str, Any]:
    """How many clusters are too wide to be one spherical Gaussian."""
    if problem.matrix.kind == "similarities":
        return {}
    space = Space(problem)
    labels = labels[space.kept]
    clusters = (space.among(np.flatnonzero(labels == c)[:TESTED]) for c in np.unique(labels))
    return {"duda_hart": sum(map(_would_split, clusters))}


def point_method(**own: Any) -> Method[Any]:
    """`own` are the record's other fields, and those in which it differs."""
    shared: dict[str, Any] = {
        "needs": ("counts", "vectors"),
        "takes_also": (REDUCED,),
        "portable": False,
        "assign": nearest_centre,
        "appraise": duda_hart,
        "figures": {"duda_hart": Figure("Duda-Hart splits", 0)},
        "footprint": FOOTPRINT,
    }
    return Method(**shared | own)

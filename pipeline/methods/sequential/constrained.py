"""Sequential IB under must-link, cannot-link and seed constraints.

Each must-link component is summed into one row, and these rows form an extra, last block of the
matrix. The rows that they replace have the label -1 during the search.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats
from narrows.kernels.criterion import Criterion
from narrows.kernels.joint import weights_of
from narrows.matrix.blocked import Matrix, as_block, as_csr, repeat_per_nonzero
from narrows.matrix.cache import BlockCache
from narrows.matrix.classes import one_hot
from narrows.matrix.joint import Joint
from narrows.methods.sequential.search import COOLING_SCHEDULE, HOT_SCHEDULE, MAX_POLISH
from narrows.methods.shared.constraints import Components, must_link_components
from narrows.methods.shared.hard_clusters import CERTAIN, QUICK, HardClusters, cheapest, merge_costs
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result


def _component_weights(joint: Joint, components: Components) -> csr_array:
    """Return the summed weights of each component's rows, of shape (components, features)."""
    matrix, members = joint.matrix, one_hot(components.of_row, components.count)
    sums = csr_array((components.count, matrix.shape[1]))
    for rows, block in matrix.blocks():
        exact = block._replace(
            data=weights_of(block.data, repeat_per_nonzero(block, joint.scale[rows]))
        )
        sums += members[rows].T.tocsr() @ as_csr(exact, matrix.shape[1])
    return sums.sorted_indices()


def _with_components(joint: Joint, weights: csr_array) -> Joint:
    """Return the joint distribution with the components' weights appended as one more block."""
    matrix, last = joint.matrix, as_block(weights)
    shape = matrix.shape[0] + weights.shape[0], matrix.shape[1]

    def read(b: int) -> Block:
        return matrix.block(b) if b < len(matrix.bounds) - 1 else last

    indptr = np.concatenate([matrix.indptr, matrix.indptr[-1] + last.indptr[1:]])
    bounds = np.append(matrix.bounds, shape[0])
    longer = Matrix("counts", shape, indptr, bounds, read, cache=BlockCache(0))
    scale = np.concatenate([joint.scale, np.ones(weights.shape[0])])
    return Joint(longer, joint.prior, scale, np.concatenate([joint.mass, weights.sum(axis=1)]))


def constrained_fit(
    problem: Problem[Any], joint: Joint, criterion: Criterion, anneals: bool
) -> Result:
    """Fit k clusters that keep the constraints.

    Constrained restarts are not recombined, so each is polished here until no single move gains.
    """
    k, seed, components = problem.k, problem.seed, must_link_components(problem.matrices)
    weights = _component_weights(joint, components)
    free = random_balanced_labels((joint.mass > 0) & (components.of_row < 0), k, seed)
    seeded: Floats = weights[: components.seeded].toarray()
    if is_seeded := bool(seeded.any()):
        # The free rows that were drawn for a seeded cluster go to the one that fits them best.
        nearest = cheapest(joint.matrix, merge_costs(joint.matrix, seeded, joint.prior, criterion))
        free = np.where((free >= 0) & (free < components.seeded), nearest, free)
    start = np.concatenate([free, components.start(k, seed)]).astype(np.int32)
    extended = _with_components(joint, weights)
    checkpoint, apart = problem.checkpoint("constrained", k), as_block(components.apart)
    clusters = HardClusters(extended, start, k, criterion, checkpoint=checkpoint, cannot_link=apart)
    if anneals and k > 1:
        clusters.gibbs_sweeps(() if is_seeded and components.seeded == k else HOT_SCHEDULE, seed)
        clusters.gibbs_sweeps(COOLING_SCHEDULE, seed)
    clusters.descend(QUICK, MAX_POLISH, tol=0.001, focus=True)
    clusters.descend(CERTAIN, MAX_POLISH, tol=0, focus=True)
    labels = components.labels(clusters.labels[: len(free)], clusters.labels[len(free) :])
    return replace(clusters.result(), partitions={ROWS: Partition(labels)})

"""Sequential IB under constraints. The units are one more block of rows, in place of their own."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Floats
from narrows.kernels.criterion import Criterion
from narrows.kernels.joint import weights_of
from narrows.model.blocks import BlockCache
from narrows.model.classes import one_hot
from narrows.model.joint import Joint
from narrows.model.matrix import Matrix, as_block, as_csr, each_entry
from narrows.model.method import Problem, deal
from narrows.model.result import ROWS, Partition, Result
from narrows.search.hard_search import FORMING, MAX_POLISH, SETTLING
from narrows.search.sequential import CERTAIN, QUICK, HardClusters, cheapest, merge_costs
from narrows.search.units import Units, units_of


def _unit_weights(joint: Joint, units: Units) -> csr_array:
    matrix, members = joint.matrix, one_hot(units.of_row, units.count)
    sums = csr_array((units.count, matrix.shape[1]))
    for rows, block in matrix.blocks():
        exact = block._replace(data=weights_of(block.data, each_entry(block, joint.scale[rows])))
        sums += members[rows].T.tocsr() @ as_csr(exact, matrix.shape[1])
    return sums.sorted_indices()


def _with_units(joint: Joint, weights: csr_array) -> Joint:
    matrix, last = joint.matrix, as_block(weights)
    rows = matrix.shape[0] + weights.shape[0]

    def read(b: int) -> Block:
        return matrix.block(b) if b < len(matrix.bounds) - 1 else last

    indptr = np.concatenate([matrix.indptr, matrix.indptr[-1] + last.indptr[1:]])
    longer = Matrix(
        "counts",
        (rows, matrix.shape[1]),
        indptr,
        np.append(matrix.bounds, rows),
        read,
        cache=BlockCache(0),
    )
    scale = np.concatenate([joint.scale, np.ones(weights.shape[0])])
    return Joint(longer, joint.prior, scale, np.concatenate([joint.mass, weights.sum(axis=1)]))


def constrained_fit(problem: Problem[Any], joint: Joint, criterion: Criterion) -> Result:
    """It ends where no move gains, since it is not recombined."""
    k, seed = problem.k, problem.seed
    weights = _unit_weights(joint, units := units_of(problem.matrices))
    free = deal((joint.mass > 0) & (units.of_row < 0), k, seed)
    sown: Floats = weights[: units.seeded].toarray()
    if is_seeded := bool(sown.any()):
        # The seeded clusters get their share of the rows, each row going where it fits best.
        nearest = cheapest(joint.matrix, merge_costs(joint.matrix, sown, joint.prior, criterion))
        free = np.where((free >= 0) & (free < units.seeded), nearest, free)
    start = np.concatenate([free, units.start(k, seed)]).astype(np.int32)
    clusters = HardClusters(
        _with_units(joint, weights),
        start,
        k,
        criterion,
        False,
        problem.checkpoint("constrained", k),
        as_block(units.apart),
    )
    if problem.params.search == "anneal" and k > 1:
        clusters.heat(() if is_seeded and units.seeded == k else FORMING, seed)
        clusters.heat(SETTLING, seed)
    clusters.descend(QUICK, MAX_POLISH, tol=0.001, focus=True)
    clusters.descend(CERTAIN, MAX_POLISH, tol=0, focus=True)
    labels = units.labels(clusters.labels[: len(free)], clusters.labels[len(free) :])
    return replace(clusters.result(), partitions={ROWS: Partition(labels)})

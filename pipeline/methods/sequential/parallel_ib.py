"""Parallel IB, which finds several hard partitions that jointly say most about the features.

A cell is a set of rows that have the same label in each of some partitions. With all but one
partition fixed, each of their cells is a separate sib problem, so the objective cannot tell which
cluster in one cell corresponds to which in another. The clusters are matched by how each differs
from the rest of its cell, so that a label means the same thing in every cell.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import INFORMATION
from narrows.kernels.elementary import LN2, sum_xlogx
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, bits, information, joint_of
from narrows.methods.sequential.search import MEMORY_USE, from_scratch
from narrows.methods.shared.hard_clusters import CERTAIN, HardClusters, merge_costs
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, Method, Objective, Outputs
from narrows.model.problem import Problem, RowWeightParams
from narrows.model.result import ROWS, Partition, Result

MOST_CELLS = 10_000


class Params(RowWeightParams):
    partitions: int = Field(2, ge=2, le=13, description="the number of partitions, each into k")
    max_iter: int = Field(10, ge=1, description="the most rounds of refining each partition")


def check(problem: Problem[Params]) -> None:
    if (cells := problem.k**problem.params.partitions) > MOST_CELLS:
        raise InputError(
            f"{problem.params.partitions} partitions into {problem.k} make {cells:,} cells; the "
            f"limit is {MOST_CELLS:,}. Lower `k` or parallel-ib.partitions."
        )


def _cells(partitions: Labels) -> Iterator[NDArray[np.bool_]]:
    """Yield a mask of the rows in each occupied cell. `partitions` is (partitions, rows)."""
    shape = (int(partitions.max()) + 2,) * len(partitions)
    codes = np.ravel_multi_index(tuple(partitions + 1), shape)
    return (codes == code for code in np.unique(codes[codes > 0]))


def _contrasts(table: Floats) -> Floats:
    """Return the Pearson residuals of a cell's table: how each cluster departs from the cell."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return np.asarray((table - expected) / np.sqrt(np.where(expected > 0, expected, 1)))


def _next_partition(joint: Joint, earlier: Labels, k: int, seed: int) -> Labels:
    """Cluster each cell of the earlier partitions, and match the clusters across the cells."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    labels = np.full(earlier.shape[1], -1, np.int32)
    prototypes = np.zeros((k, joint.matrix.shape[1]))
    for number, cell in enumerate(_cells(earlier)):
        cell_k = min(k, int(cell.sum()))
        found = from_scratch(joint, INFORMATION, cell_k, derive_seed(seed, number), among=cell)
        contrasts = _contrasts(found.table)
        similarity = np.array([(prototypes * contrast).sum(axis=1) for contrast in contrasts])
        match = linear_sum_assignment(similarity, maximize=True)[1]
        labels[cell] = match[found.labels[cell]]
        prototypes[match] += contrasts
    return labels


def _tables(joint: Joint, partitions: Labels, k: int) -> Iterator[tuple[Labels, Floats]]:
    """Yield the labels of each cell of all but the last partition, and the last's table in it."""
    for cell in _cells(partitions[:-1]):
        within = np.where(cell, partitions[-1], -1).astype(np.int32)
        yield partitions[:-1, cell.argmax()], joint.table(within, k)


def _information(joint: Joint, partitions: Labels, k: int) -> float:
    """Return I(C_1, ..., C_m; Y) in bits, without building a table of all the cells."""
    whole, of_features = 0.0, np.zeros(joint.matrix.shape[1])
    for _, table in _tables(joint, partitions, k):
        whole += sum_xlogx(table.ravel()) - sum_xlogx(table.sum(axis=1))
        of_features += table.sum(axis=0)
    return max(0.0, bits(of_features) + whole / (LN2 * float(of_features.sum())))


def fit(problem: Problem[Params]) -> Result:
    params, k, seed = problem.params, problem.k, problem.seed
    joint = joint_of(problem.matrix, params.uniform_prior)
    first = from_scratch(joint, INFORMATION, k, seed, checkpoint=problem.checkpoint(k))
    partitions = first.labels[None]
    for j in range(1, params.partitions):
        added = _next_partition(joint, partitions, k, derive_seed(seed, j))
        partitions = np.vstack([partitions, added])
    for rounds in range(1, params.max_iter + 1):  # noqa: B007
        before = partitions.copy()
        for j, labels in enumerate(partitions):
            for cell in _cells(np.delete(partitions, j, axis=0)):
                within = np.where(cell, labels, -1).astype(np.int32)
                clusters = HardClusters(joint, within, k, INFORMATION)
                clusters.descend(CERTAIN, max_iter=2, tol=0)
                labels[cell] = clusters.labels[cell]
        if (before == partitions).all():
            break
    alone = [information(joint.table(labels, k)) for labels in partitions]
    order = np.argsort(-np.array(alone), kind="stable")
    names = [ROWS, *(f"cluster{n + 1}" for n in range(1, len(order)))]
    named = {name: Partition(partitions[j]) for name, j in zip(names, order, strict=True)}
    metrics = {f"ity{n + 1}": alone[j] for n, j in enumerate(order)} | {"rounds": rounds}
    return Result(_information(joint, partitions, k), named, metrics)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Give each new row the labels of the cell that it costs least to merge with.

    The result has the shape (rows, partitions).
    """
    joint = joint_of(problem.matrix, problem.params.uniform_prior)
    partitions = np.array([partition.labels for partition in result.partitions.values()])
    least = np.full(new.shape[0], np.inf)
    placed = np.full((new.shape[0], len(partitions)), -1, np.int32)
    for others, table in _tables(joint, partitions, problem.k):
        used = np.flatnonzero(table.any(axis=1))
        costs = merge_costs(new, table[used], joint.prior, INFORMATION) * table.sum()
        better = (costs.min(axis=1) < least) & (np.diff(new.indptr) > 0)
        least[better], placed[better, :-1] = costs.min(axis=1)[better], others
        placed[better, -1] = used[costs.argmin(axis=1)[better]]
    return placed


METHOD = Method(
    name="parallel-ib",
    summary="Parallel IB: several complementary partitions of the same rows, the most informative "
    "first.",
    version=1,
    params=Params,
    objective=Objective("I(C1,...,Cm;Y)", "bits", maximise=True),
    fit=fit,
    inputs=Inputs(("counts",), check=check),
    cost=Costs(20, MEMORY_USE._replace(row=130, column_cluster=90)),
    outputs=Outputs(if_dominant=("a larger k",), several_partitions=True),
    portable=True,
    assign=assign,
)

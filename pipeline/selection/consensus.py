"""The partition on which some restarts agree.

The restarts are read as one more co-occurrence matrix, with a column for each cluster of each
restart, and sequential IB clusters its rows. That takes no rows x rows array.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from narrows.kernels.arrays import Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import contingency
from narrows.matrix.joint import joint_of
from narrows.methods.sequential.search import from_scratch
from narrows.methods.sequential.tree.growth import grow
from narrows.methods.sequential.tree.objective import Fit, Params
from narrows.metrics.agreement import adjusted_rand
from narrows.model.checkpoint import NO_CHECKPOINT
from narrows.model.keys import derive_seed
from narrows.model.method import Method
from narrows.model.problem import Problem
from narrows.model.result import NOTE, ROWS, Result
from narrows.selection.votes import extended, sampled, votes_of, without_specks

# Without a weight on H(T), a large cluster on which all restarts agree would be cut up.
INV_BETA = 0.3
TRIES = 6
MOST_DENSE = 200  # More clusters than this are grown as the leaves of a tree.


def _agreement(labels: Labels, others: Sequence[Labels]) -> float:
    return sum(adjusted_rand(contingency(labels, other)) for other in others)


def _clustered(votes: Matrix, k: int, seed: int) -> Labels:
    if k <= MOST_DENSE:
        return from_scratch(joint_of(votes, True), Criterion(INV_BETA), k, seed).labels
    fit = Fit(Params.parse({"inv_beta": INV_BETA}), k, seed)
    return grow(votes, fit, NO_CHECKPOINT)


def consensus(partitions: Sequence[Labels], seed: int, attempts: int = TRIES) -> Labels:
    """Return a partition with the median number of clusters, which agrees with them all."""
    votes = votes_of(partitions)
    is_voted = np.diff(votes.indptr) > 0
    counts = sorted(np.count_nonzero(np.bincount(labels + 1)[1:]) for labels in partitions)
    k = min(int(counts[len(counts) // 2]), int(is_voted.sum()))
    if k < 2:
        return is_voted.astype(np.int32) - 1
    tries = [_clustered(votes, k, derive_seed(seed, n)) for n in range(attempts)]
    found = _clustered(votes_of(tries), k, seed)  # The tries have local optima of their own.
    # A restart is a candidate too, so the result never agrees less with the others than one does.
    return max([*partitions, found], key=lambda labels: _agreement(labels, partitions))


def consensus_result(
    method: Method[Any],
    problem: Problem[Any],
    partitions: Sequence[Labels],
    result_of: Callable[[int], Result],
) -> Result:
    """Return the consensus as a method's result. `result_of` loads the restart at an index.

    If the method cannot describe given labels, the restart that is closest to them lends all else.
    """
    samples = sampled(partitions)
    labels = consensus(samples, problem.seed)
    if method.outputs.cut:
        labels = without_specks(labels, samples, problem.seed)
    labels = extended(labels, partitions)
    if method.outputs.of_labels:
        return method.outputs.of_labels(problem, labels).canonical()
    nearness = [_agreement(labels, [other]) for other in partitions]
    closest = result_of(int(np.argmax(nearness)))
    if labels.max() != closest.labels.max() or max(nearness) == 1:
        return closest
    from scipy.optimize import linear_sum_assignment  # This is slow to import.

    number = linear_sum_assignment(contingency(labels, closest.labels).toarray(), maximize=True)[1]
    rows = replace(closest.partitions[ROWS], labels=np.append(number, -1).astype(np.int32)[labels])
    note = (
        f"The labels of {method.name} are the consensus of its restarts. Its objective and its "
        "other outputs are those of the restart that is closest to them."
    )
    metrics = closest.metrics | {NOTE: f"{note} {closest.metrics.get(NOTE, '')}".strip()}
    return replace(closest, partitions=closest.partitions | {ROWS: rows}, metrics=metrics)

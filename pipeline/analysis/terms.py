"""The features that set a cluster apart."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import rel_entr

from narrows.kernels.arrays import Floats, Labels
from narrows.model.joint import joint_of
from narrows.model.matrix import Matrix, each_entry

TERMS = 10
SEPARATOR = ", "


def describe_clusters(matrix: Matrix, labels: Labels, names: Sequence[str]) -> list[str]:
    """Each cluster's best columns, which for similarities are its most typical rows."""
    k = int(labels.max()) + 1
    if matrix.kind == "counts":
        scores = _divergence_terms(joint_of(matrix, uniform_prior=True).table(labels, k))
    else:
        scores = _excess_means(matrix, labels, k)
    described = []
    for score in scores:
        above = np.flatnonzero(score > 0)
        top = above[np.argsort(-score[above], kind="stable")[:TERMS]]
        described.append(SEPARATOR.join(names[column] for column in top))
    return described


def _divergence_terms(table: Floats) -> Iterator[Floats]:
    """For each cluster of a (k, features) table, the terms of KL(p(y|t) || p(y)).

    That favours features that are both common in the cluster and rare outside it. A single
    cluster has no outside, and gets its commonest features.
    """
    overall = table.sum(axis=0) / table.sum()
    for weights in table:
        yield weights if len(table) == 1 else rel_entr(weights / weights.sum(), overall)


def _excess_means(matrix: Matrix, labels: Labels, k: int) -> Iterator[Floats]:
    """For each cluster, how far its mean lies above that of all rows, in each column."""
    table = np.zeros((k + 1, matrix.shape[1]))  # Label -1 indexes the end.
    for rows, block in matrix.blocks():
        np.add.at(table, (each_entry(block, labels[rows]), block.indices), block.data)
    overall = table.sum(axis=0) / len(labels) * (k > 1)
    for c, size in enumerate(np.bincount(labels[labels >= 0])):
        yield table[c] / size - overall

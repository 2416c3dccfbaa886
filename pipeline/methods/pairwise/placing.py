"""Assignment of new rows to the clusters of a pairwise fit."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.pair_costs import Totals, fill_objectives
from narrows.matrix.blocked import Matrix, as_csr
from narrows.matrix.classes import one_hot
from narrows.matrix.square import with_data
from narrows.methods.pairwise.annealing import PairClusters


def by_gain(clusters: PairClusters, new: Matrix) -> Labels:
    """Return the cluster whose objective gains most from each new row.

    `new` holds vectors, or similarities to the fitted rows. A row that is similar to no cluster
    gets -1.
    """
    pairs, k, members = clusters.pairs, clusters.k, one_hot(clusters.labels, clusters.k)
    sums = members
    if pairs.vectors:
        width = new.shape[1]
        sums = sum(as_csr(b, width).T @ members[span] for span, b in pairs.matrix.blocks())
    own, labels = Totals(*(total[:k] for total in clusters.totals)), []
    for _, block in new.blocks():
        rows = as_csr(block, new.shape[1])
        similarity = (rows @ sums).toarray()
        seen: Floats = np.broadcast_to(own.size, similarity.shape)
        if pairs.missing:
            seen = (with_data(rows, np.ones(rows.nnz)) @ members).toarray()
        degree = similarity.sum(axis=1) * pairs.count / np.maximum(seen.sum(axis=1), 1)
        added: tuple[Any, ...] = 1, 2 * similarity, 2 * seen, 2 * own.size, degree[:, None], 0
        zero = np.zeros_like(similarity)
        joined = Totals(*((a + b + zero).ravel() for a, b in zip(own, added, strict=True)))
        fill_objectives(clusters.cost, joined)
        best = (joined.objective.reshape(-1, k) - own.objective).argmax(axis=1)
        labels.append(np.where(similarity.any(axis=1), best, -1))
    return np.concatenate(labels).astype(np.int32)


def by_neighbours(lists: csr_array, are_distances: bool, labels: Labels) -> Labels:
    """Label new rows by a vote of their nearest fitted rows, where the r-th has weight 1/r.

    `lists` has shape (new rows, fitted rows). A row that receives no vote gets -1.
    """
    row = lists.tocoo().row
    order = np.lexsort((lists.data if are_distances else -lists.data, row))
    weights = np.empty(lists.nnz)
    weights[order] = 1 / (1 + np.arange(lists.nnz) - lists.indptr[row])
    votes = (with_data(lists, weights) @ one_hot(labels, int(labels.max()) + 1)).toarray()
    return np.where(votes.any(axis=1), votes.argmax(axis=1), -1).astype(np.int32)

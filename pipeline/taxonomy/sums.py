"""Adding up rows by theme. The sums of each block are added in block order, so none varies."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix, as_csr
from narrows.matrix.kinds import Kind
from narrows.matrix.square import keep_entries
from narrows.model.taxonomy import Sums
from narrows.taxonomy.mixture import summed


def _to_unit_total(rows: csr_array) -> Floats:
    totals = rows.sum(axis=1)
    return np.asarray(1 / np.where(totals > 0, totals, 1))


def _with_values(rows: csr_array, values: Floats) -> csr_array:
    return csr_array((values, rows.indices, rows.indptr), rows.shape)


def rank_in_cluster(labels: Labels) -> Ints:
    """Return how many earlier rows have the same label as each."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def sums_of(rows: csr_array, labels: Labels, k: int, kind: Kind, landmarks: slice) -> Sums:
    """Sum some rows by cluster. `landmarks` are the columns that are no words."""
    sizes = np.bincount(labels[labels >= 0], minlength=k)
    if kind != "counts":
        totals = summed(rows, labels, k)
        return Sums(sizes, summed(_with_values(rows, rows.data**2), labels, k), totals, totals)
    weights = summed(rows, labels, k, _to_unit_total(rows))
    is_word = np.ones(rows.shape[1], bool)
    is_word[landmarks] = False
    words = rows if is_word.all() else keep_entries(rows, is_word[rows.indices])
    shares = weights if words is rows else summed(words, labels, k, _to_unit_total(words))
    present = summed(_with_values(words, np.ones(words.nnz)), labels, k)
    return Sums(sizes, present, shares, weights)


def total(blocks: Iterator[Sums]) -> Sums:
    """Add up the sums of a data set's blocks, with a second copy of only one table at a time."""
    sizes, *tables = next(blocks)
    if tables[-1] is tables[-2]:
        tables.pop()
    for block in blocks:
        if not (block.sizes.any() or block.weights.nnz):
            continue
        sizes = sizes + block.sizes
        for table in range(len(tables)):
            tables[table] = tables[table] + block[1 + table]
    return Sums(sizes, tables[0], tables[1], tables[-1])


def sums_of_matrix(matrix: Matrix, labels: Labels, landmarks: slice) -> Sums:
    k = int(labels.max()) + 1
    blocks = (
        sums_of(as_csr(block, matrix.shape[1]), labels[span], k, matrix.kind, landmarks)
        for span, block in matrix.blocks()
    )
    return total(blocks)

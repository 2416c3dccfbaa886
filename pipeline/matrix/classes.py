"""A class for each row, as a one-hot matrix. Methods receive labels and groups in this form."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from narrows.kernels.arrays import Block, Labels
from narrows.matrix import blocked
from narrows.matrix.blocked import Matrix, as_block, in_memory, per_matrix
from narrows.matrix.scratch.columns import Column, spans_of


def encode_classes(names: Iterable[str]) -> tuple[Labels, list[str]]:
    """Return each row's class number and the class names, in order of first appearance.

    A row whose name is empty has no class, and gets -1.
    """
    codes = {"": -1}
    classes = np.array([codes.setdefault(name, len(codes) - 1) for name in names], np.int32)
    return classes, list(codes)[1:]


def one_hot(labels: Labels, k: int) -> csr_array:
    """Return the (rows, k) indicator matrix of some labels. A row labelled -1 is empty."""
    members = np.flatnonzero(labels >= 0)
    return csr_array((np.ones(len(members)), (members, labels[members])), shape=(len(labels), k))


def memberships(labels: Labels, clusters: int = 0) -> csr_array:
    """Return the (clusters, rows) indicator matrix of some labels, as 32-bit integers."""
    rows = np.flatnonzero(labels >= 0)
    entries = np.ones(len(rows), np.int32), (labels[rows], rows.astype(np.int32))
    return csr_array(entries, shape=(clusters or labels.max() + 1, len(labels)))


def contingency(first: Labels, second: Labels, among: NDArray[np.bool_] | bool = True) -> coo_array:
    """Return the contingency table of two labellings, with a row for each class of `first`.

    It counts only the rows that both labellings assign and that the mask `among` selects.
    """
    both = (first >= 0) & (second >= 0) & among
    shape = int(first.max()) + 1, int(second.max()) + 1
    if shape[0] * shape[1] > len(first):
        cells = np.ones(np.count_nonzero(both), np.int64), (first[both], second[both])
        return coo_array(cells, shape=shape).tocsr().tocoo()
    counts = np.bincount((first * shape[1] + second)[both], minlength=shape[0] * shape[1])
    return coo_array(counts.reshape(shape))


def class_matrix(classes: Labels, names: Sequence[str] = ()) -> Matrix:
    """Return the one-hot matrix of some classes. Without `names`, they are named by number."""
    count = max(1, int(classes.max()) + 1)
    matrix = in_memory(one_hot(classes, count), "counts")
    return replace(matrix, column_names=names or [str(c) for c in range(count)])


def class_blocks(names: Column) -> tuple[int, Iterator[Block]]:
    """Return the width and the blocks of a column's `class_matrix`, which is never held whole."""
    distinct = dict.fromkeys(names)
    distinct.pop("", None)
    codes = {"": -1} | {name: code for code, name in enumerate(distinct)}
    count = max(1, len(distinct))

    def blocks() -> Iterator[Block]:
        for span in spans_of(len(names), min(blocked.BLOCK_ROWS, blocked.BLOCK_NONZEROS)):
            classes = np.fromiter(map(codes.__getitem__, names[span].tolist()), np.int32)
            yield as_block(one_hot(classes, count))

    return count, blocks()


@per_matrix
def classes_of(matrix: Matrix) -> Labels:
    """Return the class of each row of a one-hot matrix, or -1 for a row that has none."""
    classes = np.full(matrix.shape[0], -1, np.int32)
    classes[matrix.filled_rows()] = np.concatenate([b.indices for _, b in matrix.blocks()])
    return classes

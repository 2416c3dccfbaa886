"""The folds of cross-validation. Rows are stored in random order, so a fold is every fifth row."""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block
from narrows.matrix.blocked import Matrix, as_block, as_csr, per_matrix

FOLDS = 5
ENOUGH = 2_000  # Once this many rows have been held out, no further fold is fitted.


def folds(rows: int) -> range:
    """Return the numbers of the folds to fit. A larger matrix needs fewer of them."""
    return range(min(FOLDS, rows, -(-ENOUGH * FOLDS // rows)))


def held_out(rows: int, fold: int) -> NDArray[np.bool_]:
    """Return a mask of the rows in a fold."""
    return np.asarray(np.arange(rows) % FOLDS == fold)


@per_matrix
def without_fold(matrix: Matrix, fold: int) -> Matrix:
    """Return a view of the matrix without a fold's rows. A square one loses those columns too."""
    kept = ~held_out(matrix.shape[0], fold)
    is_square = matrix.kind == "similarities"
    used = [b for b in range(len(matrix.bounds) - 1) if kept[matrix.span(b)].any()]

    def read(b: int) -> Block:
        rows = as_csr(matrix.block(used[b]), matrix.shape[1])[kept[matrix.span(used[b])]]
        return as_block(rows[:, kept] if is_square else rows)

    lengths = np.diff(matrix.indptr)[kept]
    if is_square:
        lengths = np.concatenate([np.diff(read(b).indptr) for b in range(len(used))])
    shape = len(lengths), len(lengths) if is_square else matrix.shape[1]
    indptr = np.concatenate([[0], np.cumsum(lengths)])
    bounds = np.unique(np.concatenate([[0], np.cumsum(kept)])[matrix.bounds])
    return matrix.view(f"without {fold}", shape=shape, pointers=indptr, bounds=bounds, read=read)

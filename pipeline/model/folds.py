"""Holding rows out of a fit. They are stored in a random order, so every fifth will do."""

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block
from narrows.model.matrix import Matrix, as_block, as_csr

FOLDS = 5
ENOUGH = 2_000  # held-out rows, past which no further fold is fitted


def folds(rows: int) -> range:
    return range(min(FOLDS, rows, -(-ENOUGH * FOLDS // rows)))


def held_out(rows: int, fold: int) -> NDArray[np.bool_]:
    return np.asarray(np.arange(rows) % FOLDS == fold)


def without_fold(matrix: Matrix, fold: int) -> Matrix:
    """The other rows and, among similarities, the other columns. It is read block by block."""
    kept = ~held_out(matrix.shape[0], fold)
    is_square = matrix.kind == "similarities"

    def cut(b: int) -> Block:
        rows = as_csr(matrix.block(b), matrix.shape[1])[kept[matrix.span(b)]]
        return as_block(rows[:, kept] if is_square else rows)

    def build() -> Matrix:
        used = [b for b in range(len(matrix.bounds) - 1) if kept[matrix.span(b)].any()]
        lengths = np.diff(matrix.indptr)[kept]
        if is_square:
            lengths = np.concatenate([np.diff(cut(b).indptr) for b in used])
        shape = len(lengths), len(lengths) if is_square else matrix.shape[1]
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        bounds = np.unique(np.concatenate([[0], np.cumsum(kept)])[matrix.bounds])
        name = f"{matrix.name}/without {fold}"
        return Matrix(
            matrix.kind, shape, indptr, bounds, lambda b: cut(used[b]), name, matrix.cache
        )

    return matrix.derived(("without fold", fold), build)

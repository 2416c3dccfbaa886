"""Rows as points for the geometric methods, and their reduction by truncated SVD or PCA."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, svds
from threadpoolctl import threadpool_limits

from narrows.errors import InputError
from narrows.kernels.arrays import Floats
from narrows.kernels.draws import uniforms
from narrows.matrix.blocked import Matrix, as_csr, in_memory, per_matrix
from narrows.matrix.statistics import column_scaling
from narrows.model.graph import MeasureSpec
from narrows.preprocess.weighting import weighted

_TEXT = MeasureSpec("cosine", "log-tfidf", True, None)


def as_points(matrix: Matrix, new: Matrix | None = None, standardise: bool = False) -> Matrix:
    """Return counts as log-tf-idf rows of length 1, and vectors as they are.

    With `new`, return those rows instead, transformed with the weights and scales of `matrix`.
    """
    points = weighted(matrix, _TEXT, new) if matrix.kind == "counts" else new or matrix
    if not standardise:
        return points
    scale = column_scaling(as_points(matrix))[1]
    return points.with_values("standardised", lambda _, b: b.data * scale[b.indices])


def _centred(matrix: Matrix, standardise: bool, new: Matrix | None = None) -> LinearOperator:
    """Return the points as a linear operator, less the fitted mean if they are vectors.

    Centring makes the SVD of vectors a PCA. Counts are not centred.
    """
    rows, features = as_points(matrix, new, standardise), matrix.shape[1]
    mean = np.zeros(features)
    if matrix.kind == "vectors":
        mean = column_scaling(as_points(matrix, None, standardise))[0]

    def times(right: Floats) -> Any:
        product = np.concatenate([as_csr(b, features) @ right for _, b in rows.blocks()])
        return product - mean @ right

    def transposed_times(left: Floats) -> Any:
        product = sum(as_csr(b, features).T @ left[span] for span, b in rows.blocks())
        return product - np.multiply.outer(mean, left.sum(axis=0))

    return LinearOperator(rows.shape, times, transposed_times, times, float, transposed_times)


@per_matrix
def reduced(matrix: Matrix, rank: int, standardise: bool = False) -> Matrix:
    """Return U S of the truncated SVD, with shape (rows, rank).

    Each component's sign is chosen so that its largest loading is positive.
    """
    if matrix.kind == "similarities":
        raise InputError("`reduce` applies to counts and vectors, not to a square matrix of pairs.")
    if rank == 1 and matrix.kind == "counts":
        raise InputError("`reduce=1` would put all rows of counts at one point. Give 2 or more.")
    if rank >= min(matrix.shape):
        raise InputError(
            f"`reduce={rank}` must be less than the {matrix.shape[0]:,} rows and the "
            f"{matrix.shape[1]:,} columns."
        )
    rows = _centred(matrix, standardise)
    if matrix.kind == "vectors" and not column_scaling(matrix)[1].any():
        raise InputError("Every column is constant, so there is nothing for `reduce` to keep.")
    with threadpool_limits(1):
        _, lengths, axes = svds(rows, rank, v0=uniforms(min(matrix.shape), 0) - 0.5)
        axes = axes[np.argsort(-lengths)]
        axes[np.count_nonzero(lengths > 1e-7 * lengths.max()) :] = 0  # These are rounding error.
        axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
        return in_memory(csr_array(rows @ axes.T), "vectors")


def projected(matrix: Matrix, scores: Matrix, new: Matrix, standardise: bool = False) -> Floats:
    """Project new rows into the space of `scores` = U S, whose axes are V = X^T (U S) / S^2."""
    fitted = scores.whole().toarray()
    axes = _centred(matrix, standardise).T @ fitted / np.maximum((fitted**2).sum(axis=0), 1e-300)
    return np.asarray(_centred(matrix, standardise, new) @ axes)

"""Rows as points for the geometric methods, and their reduction to a few dimensions."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, svds
from threadpoolctl import threadpool_limits

from narrows.kernels.arrays import Floats
from narrows.kernels.draws import uniforms
from narrows.model.errors import InputError
from narrows.model.frame import frame_of
from narrows.model.graph import Proximity
from narrows.model.matrix import Matrix, as_csr, in_memory
from narrows.proximity.weights import weighted

_TEXT = Proximity("cosine", "log-tfidf", True, None)


def as_points(matrix: Matrix, new: Matrix | None = None) -> Matrix:
    """Counts as log-tf-idf rows of length 1, and vectors as they are."""
    return weighted(matrix, _TEXT, new) if matrix.kind == "counts" else new or matrix


def _centred(fitted: Matrix, rows: Matrix) -> LinearOperator:
    """Vectors less the fitted mean, which makes the SVD a PCA. Counts stay sparse."""
    features = rows.shape[1]
    mean = frame_of(fitted)[0] if fitted.kind == "vectors" else np.zeros(features)

    def times(right: Floats) -> Any:
        return (
            np.concatenate([as_csr(b, features) @ right for _, b in rows.blocks()]) - mean @ right
        )

    def transposed_times(left: Floats) -> Any:
        product = sum(as_csr(b, features).T @ left[span] for span, b in rows.blocks())
        return product - np.multiply.outer(mean, left.sum(axis=0))

    return LinearOperator(rows.shape, times, transposed_times, times, float, transposed_times)


def reduced(matrix: Matrix, rank: int) -> Matrix:
    """U S of the truncated SVD, with each component's largest loading positive."""
    if matrix.kind == "similarities":
        raise InputError("--reduce applies to counts and vectors, not to a square matrix of pairs.")
    if rank >= min(matrix.shape):
        raise InputError(
            f"--reduce {rank} must be less than the {matrix.shape[0]:,} rows and the "
            f"{matrix.shape[1]:,} columns."
        )
    rows = _centred(matrix, as_points(matrix))
    with threadpool_limits(1):
        _, lengths, axes = svds(rows, rank, v0=uniforms(min(matrix.shape), 0) - 0.5)
        axes = axes[np.argsort(-lengths)[: np.count_nonzero(lengths > 1e-7 * lengths.max())]]
        axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
        return in_memory(csr_array(rows @ axes.T), "vectors")


def projected(matrix: Matrix, scores: Matrix, new: Matrix) -> Floats:
    """New rows in the space of `scores`, whose axes are V = X^T (U S) / S^2."""
    fitted = scores.whole().toarray()
    axes = _centred(matrix, as_points(matrix)).T @ fitted / (fitted**2).sum(axis=0)
    return np.asarray(_centred(matrix, as_points(matrix, new)) @ axes)
